PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-namespaces bench lint proto

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/zerorate simulate digits

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-namespaces: install
	$(BIN)/pytest --namespaces $(addprefix tests/deployment/test_,results.py faults.py live.py)

# Every figure in the docs. DATA is a folder of the public studies that are not built in.
bench: install
	cd benchmarks && ../$(BIN)/python all.py $(abspath $(DATA))

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

proto: install
	$(BIN)/python -m grpc_tools.protoc -Iprotocol --python_out=protocol --pyi_out=protocol \
		protocol/zerorate_protocol/zerorate.proto
