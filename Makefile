PYTHON ?= python3.15
SHARED ?= ../shared
JUDGED ?= build/judged
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
# pip does not compile an editable package. Under PYTHONDONTWRITEBYTECODE, every process would do so again.
COMPILE := $(BIN)/python -m compileall -q boxql

.PHONY: demo test lint install benchmarks

demo: install
	$(BIN)/boxql demo

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -ra --numprocesses 2 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The figures of docs/benchmarks.md. It takes some hours, and needs redis-server and a quiet machine.
# Splits, models and scores that are there already are kept: after a change to the model, delete $(JUDGED).
benchmarks: .venv/dev-installed
	for name in quality parts growth curator race; do $(BIN)/python -m benchmarks.$$name $(SHARED) --work $(JUDGED) || exit; done
	$(BIN)/python -m benchmarks.speed $(addprefix $(JUDGED)/,aifb/db fb15k-237/db oewn/db)
	$(BIN)/python -m benchmarks.search $(JUDGED)/oewn/db
	$(BIN)/python -m benchmarks.scale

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
