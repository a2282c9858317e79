VMMT_FAIRSEQ ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vmmt/fairseq
CONDA ?= $(firstword $(shell command -v micromamba; command -v mamba; command -v conda; true))
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export VMMT_FAIRSEQ

.DEFAULT_GOAL := repro
.PHONY: repro test probe fairseq

# A workspace from `vmmt init` uses the vmmt that made it. A checkout installs itself into .venv.
TEST := python -m stages.check
-include development.mk

repro: $(INSTALLED)
	dvc repro

test: $(TEST_INSTALLED)
	$(TEST)

# After `vmmt preset ... probe`: the same experiment with plain and with masked text.
MASKS ?= none colours nouns
probe: $(INSTALLED)
	for mask in $(MASKS); do dvc exp run -S "corpus.mask=$$mask" || exit; done
	vmmt compare corpus.mask

fairseq: $(VMMT_FAIRSEQ)/bin/fairseq-train

$(VMMT_FAIRSEQ)/bin/fairseq-train:
	$(if $(CONDA),,$(error make fairseq needs micromamba, mamba or conda on the PATH))
	"$(CONDA)" create --yes --quiet --prefix "$(VMMT_FAIRSEQ)" --override-channels --channel conda-forge fairseq=0.12.3
