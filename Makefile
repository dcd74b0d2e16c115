PYTHON ?= python3
BIN := .venv/bin

.PHONY: reproduce test test-slow lint docs paper bench

reproduce: .venv/base.ready
	$(BIN)/uproc reproduce

test: .venv/test.ready
	$(BIN)/pytest -n 2 --dist worksteal
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -n 2 -m uncompiled

test-slow: .venv/test.ready
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: .venv/test.ready .venv/lint.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/docs.ready
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "The site is build/site/index.html"

# Set COVERTYPE to the Forest Covertype file, for the one claim that needs data.
paper: .venv/base.ready
	$(BIN)/uproc reproduce $(if $(COVERTYPE),--covertype "$(COVERTYPE)")
	$(BIN)/python experiments/refresh_paper.py
	$(BIN)/python docs/draw_examples.py

bench: .venv/bench.ready
	set -e; for file in experiments/benchmarks/bench_*.py; do $(BIN)/python $$file; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("uproc needs Python 3.11 or newer: run make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/base.ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
