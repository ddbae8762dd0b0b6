# Needs Python 3.11 to 3.13; choose one with `make setup PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
UV_VERSION := 0.13.15
export DO_NOT_TRACK := 1

.PHONY: setup demo test lint lock

setup: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info[:2] in ((3, 11), (3, 12), (3, 13)) or sys.exit("drivecap needs Python 3.11 to 3.13; name one, as in: make setup PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --no-deps -r requirements.lock -e .
	cp conf/venv_defaults.pth "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')"
	touch $@

demo: setup
	$(BIN)/kedro run
	$(BIN)/drivecap search "a vehicle cuts in from the left closer than 30 m while moving faster than 20 km/h"
	rm -rf build/demo
	$(BIN)/drivecap export --source synthetic-0-0004 --format mp4 --out build/demo/plain
	$(BIN)/drivecap tracks build/demo/plain --out build/demo/tracks.csv --video build/demo/tracked.mp4

# A third worker uses the time in which the others wait for disks, servers and browsers.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
