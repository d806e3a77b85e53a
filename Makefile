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

clean: ## Remove the virtual environment, and what these targets put into dist/
	if [ -e $(VENV)/.made-by-make ]; then rm -rf $(VENV); fi
	@cd $(call quote,$(OUT)) 2>/dev/null || exit 0; \
	find . -maxdepth 2 -name wheelmend_verify.py | while IFS= read -r script; do \
	  rm -f "$$script" "$${script%/*}/constraints.txt"; \
	done; \
	find . -maxdepth 2 -name '*.whl' -exec grep -q dist-info/wheelmend/record.json {} \; -delete; \
	for vendor in "$(CURDIR)"/vendor_specs/*/; do vendor=$${vendor%/}; \
	  rm -f "./$${vendor##*/}.diff" ./*/"$${vendor##*/}.diff"; \
	done; \
	rm -f list.json outputs.txt summary.md upgrade/changes.patch upgrade/report.md
	@rmdir $(call quote,$(OUT))/*/ $(call quote,$(OUT)) 2>/dev/null || true

# pip would keep an installed wheelmend that has the same version, even from another commit.
$(INSTALLED): .ci/requirements.txt $(wildcard .ci/*.whl)
	@echo "Setting up $(VENV)" >&2
	@[ -e $(VENV) ] || { mkdir -p $(VENV) && touch $(VENV)/.made-by-make; }
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip uninstall --quiet --quiet --yes wheelmend >&2
	@$(BIN)/python -m pip install --quiet --requirement .ci/requirements.txt >&2
	@touch $@

include .ci/jobs.mk
-include local.mk
