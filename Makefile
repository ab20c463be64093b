PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
IN_PARALLEL := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-quick test-lowest lint bench verifydoc

demo: .venv/plain.installed
	$(BIN)/vse demo

# The tests with real models take all cores themselves, so they run alone.
test: .venv/dev.installed
	$(IN_PARALLEL) -m "not real_model"
	$(BIN)/pytest -m real_model

test-quick: .venv/dev.installed
	HF_HUB_OFFLINE=1 $(IN_PARALLEL) -m "not real_model and not slow"

# The lowest versions go into a folder of their own, which is found before the usual ones.
test-lowest: .venv/dev.installed
	$(BIN)/python -m tests.support.lowest_versions $(EXCEPT) > .venv/lowest.txt
	$(BIN)/pip install --quiet --upgrade --target .venv/lowest --requirement .venv/lowest.txt
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=$(CURDIR)/.venv/lowest $(BIN)/pytest $(OPTIONS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/plain.installed $(if $(POLYGRAPH),.venv/polygraph/installed)
	$(BIN)/python -m benchmarks.speed.alternatives $(if $(POLYGRAPH),--polygraph .venv/polygraph/bin/python) $(OPTIONS)

.venv/polygraph/installed: | $(BIN)/pip
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet lm-polygraph==0.7.0 torchvision num2words
	touch $@

verifydoc: | $(BIN)/pip
	$(PYTHON) -m venv .venv/verifydoc
	.venv/verifydoc/bin/pip install --quiet 'verifydoc[pdf]==0.10.0'

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/plain.installed
