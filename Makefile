PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt \
	$(if $(TORCH_INDEX_URL),--extra-index-url $(TORCH_INDEX_URL))

.PHONY: serve test lint format loadtest benchmark constraints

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

benchmark: .venv/.serve ## a running server's tokens a second, with 1 client and with 16
	$(BIN)/python loadtest/benchmark.py $(ARGS)

constraints: .venv/.dev ## pin what is installed, leaving out what depends on torch's build
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9.]*$$//' \
		| grep -v -i -E '^(nvidia|cuda|triton)' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "twinserve needs Python 3.11 or newer: set PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.serve
