# Needs Python 3.11 to 3.13; choose one with `make setup PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
UV_VERSION := 0.13.15
export DO_NOT_TRACK := 1

# Where Linux has no NVIDIA driver, torch comes without CUDA. `make setup CUDA=yes` takes CUDA all the same.
CUDA ?= $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo no || echo yes)
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --no-deps
TORCH := ^torch(vision)?==
CUDA_LIBRARIES := ^(cuda-|nvidia-|triton==)

.PHONY: setup demo test test-fast lint lock wheels

setup: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info[:2] in ((3, 11), (3, 12), (3, 13)) or sys.exit("drivecap needs Python 3.11 to 3.13; name one, as in: make setup PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)
ifeq ($(CUDA),no)
	grep -E '$(TORCH)' requirements.lock | UV_HTTP_RETRIES=0 $(INSTALL) --torch-backend cpu -r - || { \
		echo "PyTorch's CPU build is out of reach. Taking the usual one, which cannot start without CUDA's libraries."; \
		grep -E '$(TORCH)|$(CUDA_LIBRARIES)' requirements.lock | $(INSTALL) -r -; }
	grep -Ev '$(TORCH)|$(CUDA_LIBRARIES)' requirements.lock | $(INSTALL) -r - -e .
else
	$(INSTALL) -r requirements.lock -e .
endif
	cp conf/venv_defaults.pth "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')"
	touch $@

JUNCTION := data/01_raw/junction
STEP := @printf '\n== %s\n'

demo: setup
	$(STEP) "1. Generate 14 drives, find their events, caption them, fine-tune a model on them, and index them"
	$(BIN)/kedro run --env demo
	@$(BIN)/drivecap tags | grep -qv 'no tags$$' || $(BIN)/drivecap tags conf/demo/tags.csv >/dev/null
	$(STEP) "2. Generate a traffic camera's video, track its cars, and study their movements, speeds and conflicts"
	$(BIN)/drivecap sample $(JUNCTION)
	$(BIN)/drivecap traffic $(JUNCTION) --every 10 --out build/demo/study.html
	$(BIN)/drivecap index $(JUNCTION)
	$(STEP) "3. Search in plain words, with conditions"
	$(BIN)/drivecap search "a vehicle cuts in from the left closer than 30 m while moving faster than 20 km/h"
	$(STEP) "4. Find the dangerous moments, on the road and at the junction"
	$(BIN)/drivecap search "near misses" --sort risk
	$(STEP) "Done. All of this footage is synthetic, and its dates, places and vehicles' names are made up."
	@echo "The traffic study:       build/demo/study.html"
	@echo "The captions and scores: data/08_reporting/report.html"
	@echo "The app:                 $(BIN)/drivecap serve"

# A third worker uses the time in which the others wait for disks, servers and browsers.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test-fast: setup
	OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1 $(BIN)/pytest -n 2 --dist loadfile -m 'not slow and not download'

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

# Fails unless the default install, as locked, needs no compiler on Apple silicon and on Linux.
wheels: setup
	@for platform in aarch64-apple-darwin aarch64-manylinux_2_35 x86_64-manylinux_2_28; do \
		for python in 3.11 3.12 3.13; do \
			echo "$$platform, Python $$python"; \
			MACOSX_DEPLOYMENT_TARGET=15.0 $(BIN)/uv pip compile pyproject.toml --no-config -c requirements.lock \
				--python-platform $$platform --python-version $$python --only-binary :all: --quiet >/dev/null || exit; \
		done; \
	done
