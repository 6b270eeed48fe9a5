PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: run test setup lint

# Options go to `serve`, as in: make run ARGS="--port 8080"
run: setup
	@exec $(BIN)/python manage.py serve $(ARGS)

setup: .venv/installed

# Options go to pytest, as in: make test ARGS="-k readers". ARGS=--all adds the long tests.
test: .venv/installed-dev
	$(BIN)/pytest -q -n 3 --dist worksteal --database sqlite $(ARGS)
	$(BIN)/pytest -q -n 3 --dist worksteal --database postgresql $(ARGS)

# The checks load Hive's settings, which must not touch anyone's real data.
lint: export HIVE_DATA_DIR := $(CURDIR)/.venv/lint-data
lint: export HIVE_DATABASE_URL :=
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo "Hive needs Python 3.14 or later. Name one, as in: make run PYTHON=python3.15"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/pip
	@echo "Installing Hive's libraries into .venv. This takes a minute or two, once."
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement $<
	@touch $@
