PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test lint docs bundle

# Clients are pointed at this environment, so it holds no development tools and `make test` never touches it.
run: .venv-run/installed
	@.venv-run/$(BIN)/keptwell init $(ARGS)

# Many tests wait for a process or the disk, so two cores have room for three workers.
test: .venv/installed
	.venv/$(BIN)/python -m pytest -q -n 3 --dist worksteal $(ARGS)

lint: .venv/installed
	.venv/$(BIN)/ruff check .
	.venv/$(BIN)/ruff format --check .
	.venv/$(BIN)/mypy
	.venv/$(BIN)/lint-imports

# The manual as a site, in dist/site. Its tools are installed only now, to keep them out of `make test`.
docs: .venv/installed
	.venv/$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[docs]"
	.venv/$(BIN)/mkdocs build --strict

# An MCP bundle of the last commit, for Claude Desktop.
bundle:
	mkdir -p dist
	git archive --format=zip --output=dist/keptwell.mcpb --add-file=packaging/manifest.json --add-file=packaging/bundle.py \
		HEAD pyproject.toml README.md LICENSE src

.venv/installed: EXTRAS := [dev,documents,llm,postgres]

%/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Keptwell needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $*
	$*/$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".$(EXTRAS)"
	@touch $@
