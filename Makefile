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

$(BIN)/python:
ifneq ($(CONDA),)
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.venv" --file environment.yml
else
	$(PYTHON) -m venv .venv
endif

# On Linux, pip's default torch brings several GB of CUDA, so the CPU build is tried first.
$(READY): pyproject.toml autograder/pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip show --quiet torch 2>/dev/null \
	  || $(BIN)/python -m pip install --quiet --retries 1 --no-deps torch==2.13.0 \
	       --extra-index-url https://download.pytorch.org/whl/cpu \
	  || echo "No CPU build of torch was found, so pip takes its default one."
	$(BIN)/python -m pip install --quiet --editable ".[dev]" --editable autograder
	touch $@
