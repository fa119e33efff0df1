PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
# pip does not compile an editable package. Under PYTHONDONTWRITEBYTECODE, every process would do so again.
COMPILE := $(BIN)/python -m compileall -q boxql

.PHONY: demo test lint install

demo: install
	$(BIN)/boxql demo

test: .venv/dev-installed
	$(BIN)/pytest -ra

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	$(COMPILE)
	touch $@ .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv
