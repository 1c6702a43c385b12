PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: run setup test lint bench lock

run: .venv/core
	$(BIN)/madsim run ring-smoothing

setup: .venv/dev
	-$(BIN)/madsim install torcs  # where it cannot be had, its tests skip

test: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python benchmarks/results.py
	$(BIN)/python benchmarks/traffic.py
	$(BIN)/python benchmarks/server.py
	$(BIN)/python benchmarks/soccer.py
	$(BIN)/python benchmarks/racing.py

# Pins whatever .venv holds now. Torch's own CUDA packages differ by platform, so they stay free.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | grep -viE '^(nvidia|cuda|triton)' \
		| sed 's/+cpu//' > requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/core
