PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test faults lint format bench browser models docs

demo: $(VENV)/.core
	$(BIN)/loadstone show demo

# Tests start many processes, each of which would otherwise compile the package where writing bytecode is turned off.
test: lint browser models
	$(BIN)/python -m compileall -q loadstone tests/support tests/faults
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.test
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The viewer's tests drive Chromium. It is installed where it is missing and Debian's packages can be had.
browser:
	@if ! command -v chromium >/dev/null && [ -f /etc/debian_version ]; then \
	  root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$root apt-get update -qq && \
	  $$root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium; \
	fi

# Kills, full disks, bad servers and more; see docs/reliability.md. `make faults SEED=7 PARTS="kills fuzz"` runs others.
faults: $(VENV)/.test
	$(BIN)/python -m tests.faults --seed $(or $(SEED),0) $(PARTS)

# The pretrained files that tests read. Only the first run goes online.
models: $(VENV)/.test
	$(BIN)/python -m tests.support.models

# `make bench SUITES="reading loading"` runs some of the suites.
bench: models $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES)

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.test: $(VENV)/.core
	$(BIN)/pip install -q -e ".[all]" --group test
	touch $@

$(VENV)/.docs: $(VENV)/.core
	$(BIN)/pip install -q --group docs
	touch $@

# LitData asks for torchvision, which it does not need here and which would replace torch.
$(VENV)/.bench: $(VENV)/.test
	$(BIN)/pip install -q --no-deps litdata==0.2.78
	$(BIN)/pip install -q boto3 lightning-utilities obstore tifffile
	touch $@
