PYTHON ?= python3
BIN := .venv/bin
TESTS ?=

.PHONY: demo test lint

demo: .venv/.demo
	$(BIN)/fulmen demo

test: .venv/.dev
	$(BIN)/pytest -n auto --dist loadfile $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[weather]'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.demo
