PYTHON ?= python3
BIN := .venv/bin
# Wheels only: compiling one needs Rust or a C compiler, and fails late. `make COMPILE=1 ...` allows it.
# No bytecode, since few of the installed modules are ever imported.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile $(if $(COMPILE),,--only-binary=:all:)
EXPLAIN := || { echo "Nothing was installed. If pip found no matching distribution above, that package has no wheel \
for $$($(BIN)/python -c 'import platform as p; print("Python", p.python_version(), "on", p.system(), p.machine())'), \
or the index cannot be reached. Name another Python, as in: rm -r .venv && make PYTHON=python3.13 $(MAKECMDGOALS). \
Or, with Rust and a C compiler installed: make COMPILE=1 $(MAKECMDGOALS)" >&2; exit 1; }
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint perf install controls docs lock

demo: .venv/runtime
	@$(BIN)/bench demo

PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

test: .venv/dev
	$(PYTEST) -m "not (slow or docker or browser)" $(TESTS)

test-all: .venv/dev
	$(PYTEST) $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: .venv/dev
	@$(BIN)/python -m tests.perf

install: .venv/runtime
	@echo "Run 'source .venv/bin/activate', and then 'bench --help'."

controls: .venv/runtime
	@mkdir -p build
	$(BIN)/bench demo --controls --json >build/controls.json
	mv build/controls.json data/controls.json

docs: .venv/runtime
	$(BIN)/python -m bench.cli.manual

# Needs uv. The files hold versions and no addresses.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:
	$(LOCK) --output-file requirements.txt
	$(LOCK) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

.venv/runtime: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one with: make PYTHON=python3.12")'
	@echo "Installing the pinned requirements into .venv, which takes about a minute." >&2
	@$(PYTHON) -m venv .venv
	@$(INSTALL) --requirement requirements.txt --editable . $(EXPLAIN)
	@touch $@

.venv/dev: requirements-dev.txt .venv/runtime
	@echo "Installing the development tools into .venv." >&2
	@$(INSTALL) --requirement requirements-dev.txt $(EXPLAIN)
	@touch $@
