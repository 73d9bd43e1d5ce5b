PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/ready

.PHONY: install demo test test-cluster lint benchmark

install: $(READY)

$(READY): pyproject.toml envs/pins.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/pins.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/wtalc demo

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadgroup -m 'not cluster'

test-cluster: $(READY)
	$(BIN)/pytest -m cluster

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile pipeline/rules

benchmark: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)
