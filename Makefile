BIN := .venv/bin
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
READY := .venv/.ready

.PHONY: lab env test quick pytest lint bench exercises

# Opens a copy in mha-course/, so that nobody's answers end up in lessons/ or in a package.
lab: $(READY)
	$(BIN)/mha lab --self-study $(ARGS)

env: $(READY)

test: lint pytest

# One thread each: two workers whose math libraries both take every core slow each other down.
pytest: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

# Under two minutes: no browser, no download, and none of the tests that start many commands.
quick:
	$(MAKE) pytest ARGS='-m "not (slow or browser or gpt2)" $(ARGS)'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	CONDA="$(CONDA)" scripts/lint_js.sh
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m bench $(ARGS)

# Remake the answer-free notebooks in lessons/ from the masters in solutions/.
exercises: $(READY)
	$(BIN)/python scripts/release_exercises.py

$(READY): pyproject.toml autograder/pyproject.toml
	CONDA="$(CONDA)" PYTHON="$(PYTHON)" scripts/make_env.sh
	touch $@
