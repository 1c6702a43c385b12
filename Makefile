PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
OUT := runs/ring-smoothing-$(shell date +%Y%m%d-%H%M%S)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock

.PHONY: run setup test lint bench pictures lock

run: .venv/core
	$(BIN)/madsim run ring-smoothing --out $(OUT)
	@page=$$($(BIN)/madsim view $(OUT) --no-open) && echo "Open this replay in a browser: $$page"

setup: .venv/dev
	-$(BIN)/madsim install torcs  # where it cannot be had, its tests skip

test: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup .venv/benchmarl .venv/released
	$(INSTALL) --editable '.[bench]'
	BENCHMARL_PYTHON=.venv/benchmarl/bin/python RELEASED_PYTHON=.venv/released/bin/python \
		$(BIN)/python benchmarks/speed.py $(ARGS)

# The README's. The arguments are the file's name, the run's options and the video's.
picture = runs=$$(mktemp -d) && $(BIN)/madsim run $(2) --out $$runs >/dev/null \
	&& $(BIN)/madsim view $$runs --video docs/pictures/$(1).gif --width 320 $(3) && rm -r $$runs
pictures: setup
	$(call picture,traffic,ring-smoothing,--between -60 240 --speed 15)
	$(call picture,racing,race-traffic,--between 8 32 --speed 2 --follow racer_0)
	$(call picture,soccer,soccer-2v2 --seed 1,--speed 1.5)
	$(BIN)/madsim gallery --out docs --episodes 5

# Pins whatever .venv holds now. Torch's own CUDA packages differ by platform, so they stay free.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | grep -viE '^(nvidia|cuda|triton)' \
		| sed 's/+cpu//' > requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv

.venv/core: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/core

# BenchMARL pins an older TorchRL than the tests', so it gets an environment of its own.
.venv/benchmarl: | $(BIN)/uv
	$(PYTHON) -m venv $@-draft
	$(BIN)/uv pip install --quiet --python $@-draft $$(grep ^torch= requirements.lock) benchmarl==1.5.2 mpe2
	mv $@-draft $@

# Release 0.1.0, against which some speeds are measured.
.venv/released: | $(BIN)/uv
	$(PYTHON) -m venv --clear $@-draft
	git archive --prefix=source/ e537951 | tar -x -C $@-draft
	cd $@-draft/source && ../bin/python -m pip install --quiet --constraint requirements.lock '.[learn]'
	mv $@-draft $@
