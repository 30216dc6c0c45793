PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint package benchmark-setup speed accuracy clean

example: .venv/core  ## Run the main job on an example, and score it.
	$(BIN)/crowdframe aggregate data/pets.csv -o consensus.csv
	@head -n 4 consensus.csv
	$(BIN)/crowdframe evaluate consensus.csv data/pets.gold.csv

test: lint  ## Run ruff, mypy, the layer check and the tests.
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

package: .venv/test  ## Install a wheel and a git URL outside the checkout, and run each.
	bash .ci/check-package $(BIN)/python

speed: benchmark-setup  ## Race crowd-kit.
	$(BIN)/python benchmarks/speed.py

accuracy: .venv/core  ## Score every method on the data sets in DATA.
	$(BIN)/python benchmarks/accuracy.py $(DATA)

benchmark-setup: .venv/test
	$(BIN)/pip install -q --group benchmark

clean:
	rm -rf .venv consensus.csv

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	@touch $@

.venv/test: .venv/core
	$(BIN)/pip install -q -e ".[all]" --group test
	@touch $@
