PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/has-mp4
	$(BIN)/linkwork run double-pendulum

# The tests start hundreds of processes, each of which would otherwise compile all that it imports.
test: $(VENV)/has-test
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -rs -n auto --dist loadgroup

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ONLY="engine" runs the benchmarks whose names contain that word.
bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# pip would compile on one core. Some packages ship files that are not valid Python, which does no harm.
# heyoka is taken as a wheel: building it needs a C++ toolchain and its libraries.
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --only-binary heyoka --editable ".[$*]"
	$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib src || true
	touch $@
