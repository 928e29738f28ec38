PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint perf install controls lock

demo: .venv/runtime
	@$(BIN)/bench demo

test: .venv/dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal $(TESTS)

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

# Needs uv. The files hold versions and no addresses.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:
	$(LOCK) --output-file requirements.txt
	$(LOCK) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

.venv/runtime: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one with: make PYTHON=python3.12")'
	@echo "Installing the pinned requirements into .venv, which takes about a minute." >&2
	@$(PYTHON) -m venv .venv
	@$(INSTALL) --no-deps --requirement requirements.txt --editable .
	@touch $@

.venv/dev: requirements-dev.txt .venv/runtime
	@echo "Installing the development tools into .venv." >&2
	@$(INSTALL) --no-deps --requirement requirements-dev.txt
	@touch $@
