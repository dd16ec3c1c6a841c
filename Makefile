PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint wheel generated

install: .venv/installed

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m pipeline train demo --overwrite
	@cat configs/demo/questions.jsonl
	$(BIN)/python -m pipeline predict demo --input configs/demo/questions.jsonl

# Tiny models gain nothing from threads, so each core takes files of its own.
test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	.ci/check-wheel $(BIN)/python

# The files that are made from the components' signatures. A test fails while they are out of date.
generated: install
	$(BIN)/python -m pipeline components --markdown > docs/reference.md
	$(BIN)/python -m pipeline components --schema > configs/schema/config.json
