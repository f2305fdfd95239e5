PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
OTHERS := .platforms

.PHONY: demo test lint docs bench platforms windows arm lowest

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

# The manual as a site, in build/site. See docs/manual.md.
docs: $(VENV)/has-docs
	$(BIN)/python -m scripts.manual

# make bench ONLY="engine" runs the benchmarks whose names contain that word.
bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# Windows under Wine, and Arm under QEMU, side by side. See docs/platforms.md.
platforms:
	$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync windows arm

CROSS_SECTION := tests/same_results.py tests/test_portability.py tests/studies/test_processes.py
arm: TESTS ?= $(CROSS_SECTION)
windows: TESTS ?= $(CROSS_SECTION) tests/native tests/solve/test_methods.py \
	tests/model/test_events.py tests/model/test_switches.py \
	tests/files/test_folders.py::test_a_killed_commands_folder_is_cleared_but_not_a_living_ones

# The output goes through a pipe, since Python under Wine cannot use every kind of stream that it might inherit.
windows arm: SHELL := bash -o pipefail
windows arm: %: $(OTHERS)/%/python $(OTHERS)/reference.npz
	PYTHONDONTWRITEBYTECODE= LINKWORK_REFERENCE=$(OTHERS)/reference.npz timeout 1500 $< -m pytest -q -rs \
		-p no:cacheprovider --basetemp $(OTHERS)/$@/tmp $(TESTS) < /dev/null 2>&1 | cat

.PHONY: $(OTHERS)/reference.npz
$(OTHERS)/reference.npz: $(VENV)/has-test
	mkdir -p $(OTHERS)
	PYTHONPATH=src $(BIN)/python tests/same_results.py $@

.PRECIOUS: $(OTHERS)/%/python
$(OTHERS)/%/python: scripts/platforms/%.sh scripts/platforms/common.sh $(VENV)/has-test
	$< $(@D)

# All the tests, with each dependency at the lowest version that pyproject.toml allows.
lowest: $(OTHERS)/lowest/python
	PYTHONDONTWRITEBYTECODE= $< -m pytest -q -rs -n auto --dist loadgroup $(TESTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# pip would compile on one core. Some packages ship files that are not valid Python, which does no harm.
# heyoka is taken as a wheel: building it needs a C++ toolchain and its libraries.
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --only-binary heyoka --editable ".[$*]"
	$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib src || true
	touch $@
