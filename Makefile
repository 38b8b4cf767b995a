PYTHON ?= python3
BIN := .venv/bin
MCP_TESTS := tests/extensions/mcp

.PHONY: demo test

demo: .venv/has-local
	$(BIN)/hames demo

test: .venv/has-dev $(if $(shell command -v npm),$(MCP_TESTS)/node_modules/installed)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadgroup

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[local,$*]"
	touch $@

$(MCP_TESTS)/node_modules/installed: $(MCP_TESTS)/package.json
	npm install --prefix $(MCP_TESTS) --loglevel error --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hames needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
