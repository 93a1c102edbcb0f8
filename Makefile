PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= .venv-floors
TESTS ?=
PYTEST := pytest -n auto --dist loadfile --no-loadscope-reorder $(TESTS)
NPM := npm exec --yes --prefer-offline
BIOME := $(NPM) --package @biomejs/biome@2.6.12 -- biome
TYPES := hub/script_types
TYPESCRIPT := $(NPM) --package typescript@7.1.2 --package vue@3.5.22 --package @types/leaflet@1.9.23

.PHONY: demo test lint lint-js format-js floors

demo: .venv/.demo
	$(BIN)/fulmen demo

test: .venv/.dev
	$(BIN)/$(PYTEST)

lint: .venv/.dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# tsc finds the libraries' types through a link to the folder that npm installed them in.
lint-js: .types/openapi.d.ts
	$(BIOME) check --error-on-warnings
	$(TYPESCRIPT) --call 'ln -sfn "$$(dirname "$$(command -v tsc)")/.." .types/node_modules \
		&& tsc --project $(TYPES) --checkJs --strict --noEmit \
		&& tsc --project $(TYPES)/tsconfig.worker.json --checkJs --strict --noEmit'

format-js:
	$(BIOME) check --write

# The API's types are made from the hub's routes, so the scripts cannot drift from them.
.types/openapi.d.ts: $(shell find core hub -name '*.py')
	mkdir -p .types
	PATH="$(BIN):$$PATH" python $(TYPES)/openapi.py > .types/openapi.json
	$(NPM) --package openapi-typescript@7.13.0 -- openapi-typescript .types/openapi.json -o $@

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
