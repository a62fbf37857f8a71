PYTHON ?= python3
BIN := .venv/bin
UV := build/uv/bin/uv
DEMO_BIN := build/demo/bin

.PHONY: demo test lint docs package test-wheel soak bench bench-everyday bench-scale

$(UV):
	$(PYTHON) -m venv build/uv
	build/uv/bin/python -m pip install --quiet uv

# uv selects the interpreter that .python-version names, and downloads it if necessary.
.venv/installed: pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --python .venv --editable ".[dask]" --group dev
	touch $@

# Only the runtime dependencies, on the user's own interpreter.
build/demo/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) build/demo
	$(UV) pip install --quiet --python build/demo --editable .
	touch $@

demo: build/demo/installed
	$(DEMO_BIN)/python examples/collinear.py
	$(DEMO_BIN)/python examples/star.py
	$(DEMO_BIN)/python examples/diabetes.py
	$(DEMO_BIN)/shrinkage demo

test: .venv/installed
	$(BIN)/python -m pytest -n 2 -q $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build --strict

SOURCES ?= wheel sdist git
LATEST_PYTHON := 3.15
package: | $(UV)
	.ci/package $(LATEST_PYTHON) $(SOURCES)

# The installed wheel on the latest Python, with every test that does not need cvxpy.
test-wheel: | $(UV)
	$(UV) build --quiet --clear --wheel --out-dir build/dist
	$(UV) venv --quiet --clear --python $(LATEST_PYTHON) build/wheel
	$(UV) pip install --quiet --python build/wheel "$$(echo build/dist/*.whl)[dask]" --group test
	build/wheel/bin/python -m pytest -n 2 -q -m "not cvxpy" $(ARGS)

soak: .venv/installed
	$(BIN)/python -m soak $(ARGS)

# Forcing an older BLAS kernel would slow us and the peers unequally.
TIMED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python

# With ARGS, only the rows that they name.
bench: .venv/installed
	$(TIMED) -m benchmarks $(ARGS)
	$(if $(ARGS),,$(TIMED) -m benchmarks.command)
	$(if $(ARGS),,$(TIMED) -m benchmarks.scale)

bench-everyday: .venv/installed
	$(UV) pip install --quiet --python .venv --group bench
	$(TIMED) -m benchmarks.everyday $(ARGS)

bench-scale: .venv/installed
	$(TIMED) -m benchmarks.scale $(ARGS)
