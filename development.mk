# The targets that only a checkout has. The Makefile includes this.
PYTHON ?= python3
INSTALLED := .venv/installed
TEST_INSTALLED := .venv/installed-dev
TEST := pytest -n 2 --dist loadgroup
# On Linux, PyPI's torch brings 4 GB of CUDA libraries. `make install CPU_ONLY=` takes it all the same.
CPU_ONLY ?= $(if $(shell command -v nvidia-smi),,$(filter Linux,$(shell uname)))
CPU_TORCH ?= https://download.pytorch.org/whl/cpu

.PHONY: install quick lint bench gpu

install: $(INSTALLED)

quick: $(TEST_INSTALLED)
	$(TEST) tests/unit

gpu: $(TEST_INSTALLED)
	python -c 'from pipeline.ops.precision import choose_device; choose_device("cuda")'
	pytest --durations 10 tests/integration/test_cuda.py
	python -m benchmarks.gpu

lint: .venv/installed-dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache

bench: .venv/installed-bench fairseq
	$(if $(and $(MULTI30K),$(IMAGES)),,$(error usage: make bench MULTI30K=PATH IMAGES=PATH))
	python -m benchmarks.speed "$(MULTI30K)" "$(IMAGES)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(if $(CPU_ONLY),.venv/bin/pip install --quiet --constraint constraints.txt --no-deps --retries 0 --timeout 5 \
	  --index-url $(CPU_TORCH) torch torchvision 2>/dev/null || echo "no CPU build of torch was found; taking PyPI's")
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
