PYTHON ?= python3
BIN := .venv/bin
MCP_TESTS := tests/extensions/mcp
HARBOR := .venv/harbor
PINS := tests/guests/real/pins.txt
ALL_GUESTS := $(filter-out node,$(shell awk '/^[a-z]/ { print $$1 }' $(PINS)))
GUESTS ?= $(ALL_GUESTS)

.PHONY: demo docs peers test test-guests

demo: .venv/has-local
	$(BIN)/hames demo

docs: .venv/has-dev
	$(BIN)/python docs/references.py docs

test: .venv/has-dev $(HARBOR)/installed $(if $(shell command -v npm),$(MCP_TESTS)/node_modules/installed)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadgroup

test-guests: .venv/has-dev $(HARBOR)/installed $(GUESTS:%=.guests/%/installed)
	PYTEST_GUESTS="$(CURDIR)/.guests" $(BIN)/python -m tests.guests.real --guests "$(GUESTS)"

peers: .venv/has-dev $(foreach peer,claude pi grok,.guests/$(peer)/installed)

pin = $(shell awk '$$1 == "$(1)" { print $$$(2) }' $(PINS))
install_pypi = $(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --disable-pip-version-check
# Their install scripts must run, with our Node. Grok's would also set itself up in the user's home.
install_npm = PATH="$(CURDIR)/.guests/node/node_modules/.bin:$$PATH" GROK_HOME="$(CURDIR)/$(@D)/home" \
	npm install --prefix $(@D) --loglevel error --no-package-lock --no-audit --no-fund

$(foreach guest,$(ALL_GUESTS),$(if $(filter npm,$(call pin,$(guest),2)),.guests/$(guest)/installed)): | .guests/node/installed

.guests/%/installed: $(PINS)
	$(if $(call pin,$*,2),,$(error There is no guest '$*'. There are: $(ALL_GUESTS)))
	rm -rf $(@D) && mkdir -p $(@D)
	$(install_$(call pin,$*,2)) '$(call pin,$*,3)'
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[local,$*]"
	touch $@

$(MCP_TESTS)/node_modules/installed: $(MCP_TESTS)/package.json
	npm install --prefix $(MCP_TESTS) --loglevel error --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

# Only its validator is run. That needs nothing but pydantic, and works on 3.11 though the rest of Harbor doesn't.
$(HARBOR)/installed: tests/sessions/harbor.txt | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile --ignore-requires-python \
		--target $(@D) --requirement $<
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hames needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
