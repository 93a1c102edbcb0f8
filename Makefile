PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= .venv-floors
TESTS ?=
PYTEST := pytest -n auto --dist loadfile $(TESTS)
BIOME := npm exec --yes --prefer-offline --package @biomejs/biome@2.6.12 -- biome

.PHONY: demo test lint lint-js floors

demo: .venv/.demo
	$(BIN)/fulmen demo

test: .venv/.dev
	$(BIN)/$(PYTEST)

lint: .venv/.dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js:
	$(BIOME) lint --error-on-warnings

# The tests, with every library at the lowest version that pyproject.toml allows.
floors: $(FLOORS)/.installed
	$(FLOORS)/bin/$(PYTEST)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[weather]'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.demo

$(FLOORS)/.installed: pyproject.toml
	$(PYTHON) -m venv $(FLOORS)
	grep -oE '"[][A-Za-z0-9_-]+>=[0-9a-z.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(FLOORS)/floors.txt
	$(FLOORS)/bin/pip install --quiet --constraint $(FLOORS)/floors.txt --editable '.[dev]'
	touch $@
