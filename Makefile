# Each target sets up .venv with only what it needs. Pass options as in `make bench ARGS=--quick`.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo studio test wheel lint bench accuracy

demo: .venv/has-core
	$(BIN)/posteriori demo demo --overwrite

studio: .venv/has-core
	$(BIN)/posteriori studio src/posteriori/demo_data/scene.tif -o demo-studio $(ARGS)

test: .venv/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 $(ARGS)

# Run the demo as a user gets it: from the wheel, with no extras, outside the checkout.
wheel: | $(BIN)/pip
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(BIN)/pip wheel --disable-pip-version-check --quiet --no-deps --wheel-dir "$$work" .; \
	$(PYTHON) -m venv --without-pip "$$work/venv"; \
	$(BIN)/pip --python "$$work/venv" install --disable-pip-version-check --quiet --no-compile "$$work"/*.whl; \
	cd "$$work"; venv/bin/posteriori demo demo; test -s demo/report.html

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6 ci --error-on-warnings

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# As in `make accuracy ARGS=path/to/data`.
accuracy: .venv/has-bench
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --no-compile --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --quiet --no-compile --editable '.[$*]'
	@touch $@
