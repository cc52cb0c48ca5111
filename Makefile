PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO ?= runs/demo

.PHONY: install demo test lint bundle gpu-check

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/wheatdet train experiment=demo run_dir=$(DEMO) overwrite=true
	$(BIN)/wheatdet evaluate --model $(DEMO) --data data/demo --out $(DEMO)/test --overwrite
	$(BIN)/wheatdet count data/demo/images --model $(DEMO) --gsd-mm 0.3 --overlays --out $(DEMO)/counts --overwrite
	@echo
	@echo "The demo field is synthetic. Open $(DEMO)/test/report.html and $(DEMO)/counts/report.html"

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

lint: install node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome ci --error-on-warnings
	npx tsc
	cmp node_modules/openseadragon/build/openseadragon/openseadragon.min.js wheatdet/app/static/vendor/openseadragon.min.js

bundle: install
	$(BIN)/python -m pip install --quiet "pyinstaller>=6.10"
	$(BIN)/python bundle/build.py $(BUNDLE)

# Needs nvcc. The first line needs only torch, torchvision and pytest in $(PYTHON); the second,
# the rest of wheatdet's dependencies.
gpu-check:
	WHEATDET_REQUIRE_KERNELS=1 $(PYTHON) -m pytest tests/ops tests/layers --no-skips
	WHEATDET_REQUIRE_KERNELS=1 $(PYTHON) -m pytest tests/training tests/counting -m cuda --no-skips
	$(PYTHON) -m benchmarks.roi_pool --device cuda
