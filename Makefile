# Every target sets up .venv on first use. PYTHON=… uses that interpreter as it is instead.
TASK ?= simple
STUDY ?= fig2
DIR ?= runs/simple-dual-stream-quick

ifdef PYTHON
  INSTALL := true
else
  PYTHON := .venv/bin/python
  INSTALL := sh scripts/install.sh
endif

# A value as one word of shell text, whatever it holds; and `--flag value` if the value is set.
quote = '$(subst ','\'',$(value $1))'
flag = $(if $(value $2),--$1 $(call quote,$2))
ZSC = "$(PYTHON)" -m zsc
SHARED = $(call flag,recipe,RECIPE) $(call flag,out,OUT_DIR) $(call flag,time-limit,MINUTES)

.PHONY: help sweep study zero report test lint bench gpu-check gpu-results
.PHONY: install install-dev install-torch install-hub lock

help:
	@echo 'make sweep TASK=simple [MODEL=…] [RECIPE=…] [SEEDS=…] [OUT_DIR=…] [MINUTES=…] [ARGS="--set …"]'
	@echo 'make study STUDY=fig2 | zero [NETWORK=…] | report DIR=runs/…'
	@echo 'make test | lint | bench [PARTS=training] | gpu-check | gpu-results [MINUTES=9]'
	@echo 'make install [CUDA_WHEELS=13|12|none] | install-dev | install-torch | install-hub | lock'

sweep: install
	@$(ZSC) sweep $(call quote,TASK) $(call flag,model,MODEL) $(call flag,seeds,SEEDS) $(SHARED) $(ARGS)

study: install
	@$(ZSC) study $(call quote,STUDY) $(call flag,seeds,SEEDS) $(SHARED) $(ARGS)

zero: install
	@$(ZSC) zero $(call flag,network,NETWORK) $(SHARED) $(ARGS)

report: install
	@$(ZSC) report $(call quote,DIR) $(ARGS)

test: install-dev
	OMP_NUM_THREADS=1 "$(PYTHON)" -m pytest -n 2 --dist loadfile $(ARGS)

lint: install-dev
	"$(PYTHON)" -m ruff check .
	"$(PYTHON)" -m ruff format --check .
	"$(PYTHON)" -m mypy

bench: install-torch
	"$(PYTHON)" -m benchmarks $(PARTS)
	"$(PYTHON)" -m benchmarks.compare

gpu-check: install
	"$(PYTHON)" -m benchmarks.agreement

gpu-results: MINUTES ?= 9
gpu-results: install
	"$(PYTHON)" -m benchmarks.gpu_results $(call quote,MINUTES)

install:
	@$(INSTALL)

install-dev:
	@$(INSTALL) dev

install-torch:
	@$(INSTALL) dev torch hub

install-hub:
	@$(INSTALL) hub

# Pins the latest release of every library.
lock:
	@sh scripts/uv.sh pip compile pyproject.toml --output-file requirements.lock --upgrade --quiet \
	  --all-extras --universal --python-version "$$(cat .python-version)" --no-annotate \
	  --custom-compile-command 'make lock'
