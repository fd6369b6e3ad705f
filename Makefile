PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Without its bytecode, each of the many processes that pip and the tests start would compile the same modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint docs bundle

# Clients are pointed at this environment, so it holds no development tools and `make test` never touches it.
run: .venv-run/installed
	@.venv-run/$(BIN)/keptwell init $(ARGS)

# Many tests wait for a process or the disk, so two cores have room for three workers. `.ci/browser` runs the rest.
test: .venv/installed
	.venv/$(BIN)/python -m pytest -q -n 3 --dist worksteal --ignore tests/web/browser $(ARGS)

lint: .venv/lint-installed
	.venv/$(BIN)/ruff check .
	.venv/$(BIN)/ruff format --check .
	.venv/$(BIN)/mypy
	.venv/$(BIN)/lint-imports

# The manual as a site, in dist/site.
docs: .venv/docs-installed
	.venv/$(BIN)/mkdocs build --strict

# An MCP bundle of the last commit, for Claude Desktop.
bundle:
	mkdir -p dist
	git archive --format=zip --output=dist/keptwell.mcpb --add-file=packaging/manifest.json --add-file=packaging/bundle.py \
		HEAD pyproject.toml README.md LICENSE src

# The tests import a small part of what is installed, and compile that as they go.
.venv/installed: EXTRAS := [test,documents,llm,postgres]
.venv/installed: INSTALL += --no-compile

# These tools are installed only when they are needed, to keep them out of `make test`.
.venv/lint-installed .venv/docs-installed: .venv/%-installed: .venv/installed
	.venv/$(BIN)/python $(INSTALL) --editable ".[$*]"
	@touch $@

%/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Keptwell needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $*
	$*/$(BIN)/python $(INSTALL) --editable ".$(EXTRAS)"
	@touch $@
