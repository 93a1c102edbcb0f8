PYTHON ?= python3
BIN := .venv/bin
TESTS ?=

.PHONY: demo test lint

demo: .venv/.plain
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

.venv/.plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.plain
