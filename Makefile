# The pinned torch has builds for these. The first Python that is one of them makes .venv.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(SUPPORTED)' 2>/dev/null && echo $$name && exit; done; echo python3)
REQUIRE_SUPPORTED = -c '$(SUPPORTED)' || { echo "twinserve needs Python 3.11 to 3.14." \
	"Install one, remove .venv, and run make again, with PYTHON=PATH if it is not found." >&2; exit 1; }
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
	PYTHONPATH=service:models $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m loadtest.gpu_check $(ARGS)

constraints: .venv/.dev .venv/.benchmark ## pin what is installed, leaving out what depends on torch's build
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9.]*$$//' \
		| grep -v -i -E '^(nvidia|cuda|triton)' > constraints.txt

$(BIN)/pip:
	@$(PYTHON) $(REQUIRE_SUPPORTED)
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/pip
	@$(BIN)/python $(REQUIRE_SUPPORTED)
	$(INSTALL) --editable .
	touch $@

.venv/.dev .venv/.benchmark: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@$(BIN)/python $(REQUIRE_SUPPORTED)
	$(INSTALL) --editable '.[$*]'
	touch $@ .venv/.serve
