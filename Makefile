PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint format bench models

demo: $(VENV)/.core
	$(BIN)/loadstone show demo

test: lint models
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.test
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The pretrained files that tests read. Only the first run goes online.
models: $(VENV)/.test
	$(BIN)/python -m tests.support.models

# `make bench SUITES="reading loading"` runs some of the suites.
bench: models
	$(BIN)/python -m benchmarks $(SUITES)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.test: $(VENV)/.core
	$(BIN)/pip install -q -e ".[all]" --group test
	touch $@
