# Every target sets up .venv on first use. PYTHON=… uses that interpreter as it is instead.
TASK ?= simple
STUDY ?= fig2
DIR ?= runs/simple-dual-stream-quick
CUDA := $(shell nvidia-smi -L >/dev/null 2>&1 && echo ,cuda)

ifdef PYTHON
  USER_SETUP :=
  DEV_SETUP :=
else
  PYTHON := .venv/bin/python
  USER_SETUP := .venv/.user
  DEV_SETUP := .venv/.dev
endif

# A value as one word of shell text, whatever it holds; and `--flag value` if the value is set.
quote = '$(subst ','\'',$(value $1))'
flag = $(if $(value $2),--$1 $(call quote,$2))
ZSC = "$(PYTHON)" -m zsc
SHARED = $(call flag,recipe,RECIPE) $(call flag,out,OUT_DIR)

.PHONY: help sweep study zero report test lint bench gpu-check

help:
	@echo 'make sweep TASK=simple [MODEL=…] [RECIPE=…] [SEEDS=…] [OUT_DIR=…] [ARGS="--set …"]'
	@echo 'make study STUDY=fig2 | zero [NETWORK=…] | report DIR=runs/…'
	@echo 'make test | lint | bench [PARTS=training] | gpu-check'

sweep: $(USER_SETUP)
	@$(ZSC) sweep $(call quote,TASK) $(call flag,model,MODEL) $(call flag,seeds,SEEDS) $(SHARED) $(ARGS)

study: $(USER_SETUP)
	@$(ZSC) study $(call quote,STUDY) $(call flag,seeds,SEEDS) $(SHARED) $(ARGS)

zero: $(USER_SETUP)
	@$(ZSC) zero $(call flag,network,NETWORK) $(SHARED) $(ARGS)

report: $(USER_SETUP)
	@$(ZSC) report $(call quote,DIR) $(ARGS)

test: $(DEV_SETUP)
	"$(PYTHON)" -m pytest -n 2 --dist loadfile $(ARGS)

lint: $(DEV_SETUP)
	"$(PYTHON)" -m ruff check .
	"$(PYTHON)" -m ruff format --check .
	"$(PYTHON)" -m mypy

bench: $(DEV_SETUP)
	"$(PYTHON)" -m benchmarks $(PARTS)
	"$(PYTHON)" -m benchmarks.compare

gpu-check: $(USER_SETUP)
	"$(PYTHON)" -m benchmarks.gpu_check

.venv/bin/python:
	python3 -m venv .venv

.venv/.user: pyproject.toml | .venv/bin/python
	@echo 'Setting up .venv, once.' >&2
	@.venv/bin/python -m pip install --quiet --editable '.[notebook$(CUDA)]' >&2
	@touch $@

# The baselines in the docs were measured with this version of PyTorch.
.venv/.dev: .venv/.user
	@.venv/bin/python -m pip install --quiet --editable '.[dev]' torch==2.13.0 >&2
	@touch $@
