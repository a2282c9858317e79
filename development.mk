# The targets that only a checkout has. The Makefile includes this.
PYTHON ?= python3
INSTALLED := .venv/installed
TEST_INSTALLED := .venv/installed-dev
TEST := pytest -n 2 --dist loadgroup

.PHONY: install lint bench

install: $(INSTALLED)

lint: .venv/installed-dev
	ruff check .
	ruff format --check .
	mypy

bench: .venv/installed-bench fairseq
	$(if $(and $(MULTI30K),$(IMAGES)),,$(error usage: make bench MULTI30K=PATH IMAGES=PATH))
	python -m benchmarks.speed "$(MULTI30K)" "$(IMAGES)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
