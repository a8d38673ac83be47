PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint format screenshots prices bench fuzz

run: .venv/.runtime
	@$(BIN)/ctxwatch $(ARGS)

demo: .venv/.runtime
	@$(BIN)/ctxwatch demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@echo 'radon: no function may score over 20'
	@found=$$($(BIN)/radon cc --min D --show-complexity src) && printf '%s' "$$found" && test -z "$$found"
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

screenshots: .venv/.dev
	$(BIN)/python scripts/screenshots.py

prices: .venv/.dev
	$(BIN)/python scripts/generate_prices.py
	rm -rf .venv/litellm
	$(BIN)/pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest .venv/litellm litellm
	$(BIN)/python scripts/compare_prices.py .venv/litellm/*.whl

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: .venv/.dev
	$(BIN)/pip install --quiet --disable-pip-version-check atheris
	$(BIN)/python -m scripts.fuzz -max_total_time=240

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "ctxwatch needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable . >&2
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]' >&2
	@touch $@ .venv/.runtime
