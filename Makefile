# Every target sets up its own virtual environment: only Python 3.10+ and make are needed.
# .ci/requirements.txt says which wheelmend goes into it. Put targets of your own into local.mk.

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
VENDOR_NAME = $(if $(value VENDOR),$(call quote,$(value VENDOR)),$(error Name a folder of vendor_specs, as in: make $@ VENDOR=NAME))
VENDOR_NAMES = $(or $(foreach name,$(value VENDOR),$(call quote,$(name))),$(VENDOR_NAME))

.PHONY: help wheel diff torch clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

wheel: $(INSTALLED) ## Build fixed wheels: VENDOR= [VERSION=] [FROM=] [PYTHON_VERSION=] [PLATFORM=] [ARGS=]
	$(WHEELMEND) build $(VENDOR_NAMES) $(SOURCE_OPTIONS) --out $(call quote,$(OUT)) $(ARGS)

diff: $(INSTALLED) ## Show what `wheel` would change
	@$(WHEELMEND) diff $(VENDOR_NAME) $(SOURCE_OPTIONS) $(ARGS)

TORCH ?= torch==2.13.0
torch: $(INSTALLED) ## Install torch, which some checks need
	$(BIN)/python -m pip install --quiet $(call quote,$(TORCH)) numpy

clean: ## Remove the virtual environment and the built wheels
	rm -rf $(VENV) dist build

# pip would keep an installed wheelmend that has the same version, even from another commit.
$(INSTALLED): .ci/requirements.txt $(wildcard .ci/*.whl)
	@echo "Setting up $(VENV)" >&2
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip uninstall --quiet --quiet --yes wheelmend >&2
	@$(BIN)/python -m pip install --quiet --requirement .ci/requirements.txt >&2
	@touch $@

include .ci/jobs.mk
-include local.mk
