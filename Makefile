PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt \
	$(if $(TORCH_INDEX_URL),--extra-index-url $(TORCH_INDEX_URL))

.PHONY: serve test lint format loadtest benchmark gpu-check constraints

serve: .venv/.serve ## start the server; flags go in ARGS
	$(BIN)/twinserve serve $(ARGS)

test: .venv/.dev ## run the tests
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev ## check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

loadtest: .venv/.dev ## load a running server for a minute; locust's flags go in ARGS
	$(BIN)/locust --locustfile loadtest/locustfile.py --headless --only-summary $(ARGS)

benchmark: .venv/.benchmark ## twinserve beside transformers and CTranslate2
	$(BIN)/python -m loadtest.benchmark $(ARGS)

gpu-check: ## parity and speed on a GPU, with the packages that are already there
	PYTHONPATH=models $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m loadtest.gpu_check $(ARGS)

constraints: .venv/.dev .venv/.benchmark ## pin what is installed, leaving out what depends on torch's build
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9.]*$$//' \
		| grep -v -i -E '^(nvidia|cuda|triton)' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "twinserve needs Python 3.11 or newer: set PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.dev .venv/.benchmark: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	touch $@ .venv/.serve
