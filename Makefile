PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# Without bytecode, every task would spend seconds compiling its libraries.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make lock" pyproject.toml
# tests/conftest.py groups and orders the tests.
TWO_PROCESSES := --numprocesses 2 --dist loadgroup --no-loadscope-reorder
# Idle BLAS threads spin, and would take a core from the other test process.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: install demo up test test-lowest lint lock dictionary

install: .venv/compiled

demo: install
	@$(BIN)/python -m hearthline.cli.demo

up: install
	@$(BIN)/python -m hearthline.cli.demo up

test: lint install
	$(ONE_THREAD) $(BIN)/pytest $(TWO_PROCESSES) --durations 10

# On the lowest versions that pyproject.toml allows. TESTS=tests/feeds runs only some tests.
test-lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST)/bin/python \
		--resolution lowest-direct --requirement pyproject.toml --all-extras --editable .
	NUMBA_CACHE_DIR=$(CURDIR)/$(LOWEST)/numba \
		$(ONE_THREAD) $(LOWEST)/bin/pytest $(TWO_PROCESSES) $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: $(BIN)/uv
	$(LOCK) --extra celery --output-file requirements.txt
	$(LOCK) --all-extras --constraint requirements.txt --output-file requirements-dev.txt

dictionary: install
	$(BIN)/python -m hearthline.cli.dictionary docs/tables.md

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("hearthline needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --requirement requirements.txt --editable .
	@touch $@

.venv/compiled: .venv/installed
	$(BIN)/python -m hearthline.local.prepare
	$(BIN)/python -m hearthline.local.warm_up
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	@touch $@
