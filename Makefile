PYTHON ?= python3
VMMT_FAIRSEQ ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vmmt/fairseq
CONDA ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true))
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export VMMT_FAIRSEQ

# A checkout installs itself into .venv. A workspace from `vmmt init` uses the vmmt that made it.
INSTALLED := $(if $(wildcard pyproject.toml),.venv/installed)

.PHONY: repro test lint fairseq bench

repro: $(INSTALLED)
	dvc repro

test: .venv/installed-dev
	pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	ruff check .
	ruff format --check .
	mypy

fairseq: $(VMMT_FAIRSEQ)/bin/fairseq-train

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

$(VMMT_FAIRSEQ)/bin/fairseq-train:
	$(if $(CONDA),,$(error make fairseq needs micromamba, mamba or conda on the PATH))
	"$(CONDA)" create --yes --quiet --prefix "$(VMMT_FAIRSEQ)" --override-channels --channel conda-forge fairseq=0.12.3
