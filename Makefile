# Every target sets up its own virtual environment: only Python 3.10+ and make are needed.

PYTHON ?= python3
VENV ?= .venv
OUT ?= dist

BIN := $(VENV)/bin
WHEELMEND := $(BIN)/wheelmend
INSTALLED := $(VENV)/.installed

quote = '$(subst ','\'',$(1))'
option = $(if $(value $(2)),$(1) $(call quote,$(value $(2))))
SOURCE_OPTIONS = $(strip $(call option,--version,VERSION) $(call option,--from,FROM) \
	$(call option,--python-version,PYTHON_VERSION) $(call option,--platform,PLATFORM))
VENDOR_NAME = $(if $(value VENDOR),$(call quote,$(value VENDOR)),$(error Name a vendor, as in: make $@ VENDOR=vllm_kunlun))

.PHONY: help wheel diff test test-containers test-vendors test-slow lint docs benchmark torch clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

wheel: $(INSTALLED) ## Build a fixed wheel: VENDOR= [VERSION=] [FROM=] [PYTHON_VERSION=] [PLATFORM=] [ARGS=]
	$(WHEELMEND) build $(VENDOR_NAME) $(SOURCE_OPTIONS) --out $(call quote,$(OUT)) $(ARGS)

diff: $(INSTALLED) ## Show what `wheel` would change
	@$(WHEELMEND) diff $(VENDOR_NAME) $(SOURCE_OPTIONS) $(ARGS)

test: $(INSTALLED)-test ## Run the quick suite
	$(BIN)/python -m pytest -n 2 -m "not containers and not slow and not vendors" $(ARGS)

test-containers: $(INSTALLED)-test ## Test images and hotfix, with buildah and podman
	$(BIN)/python -m pytest -m containers $(ARGS)

test-vendors: $(INSTALLED)-test torch ## Check every shipped fix on the releases that it covers
	$(BIN)/python -m pytest -n 2 -m vendors $(ARGS)

test-slow: $(INSTALLED)-test ## Test a wheel past 4 GiB
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(INSTALLED)-lint ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(INSTALLED) ## Regenerate the operation reference and the JSON Schema
	$(BIN)/python scripts/generate_docs.py

benchmark: $(INSTALLED)-benchmark ## Time whole commands beside their peers
	$(BIN)/python scripts/benchmark.py $(ARGS)

TORCH ?= torch==2.13.0
torch: $(INSTALLED) ## Install torch, which some checks need
	$(BIN)/python -m pip install --quiet $(call quote,$(TORCH)) numpy

clean: ## Remove the virtual environment and the built wheels
	rm -rf $(VENV) dist build

$(INSTALLED): pyproject.toml
	@echo "Setting up $(VENV)" >&2
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --editable . >&2
	@$(BIN)/python -m compileall -q codemods
	@touch $@

$(INSTALLED)-%: $(INSTALLED)
	@$(BIN)/python -m pip install --quiet --editable '.[$*]' >&2
	@touch $@

include .ci/jobs.mk
