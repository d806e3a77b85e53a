# The steps of the CI job (docs/ci.md). The Makefile includes this file.
#
# A vendor's name reaches the shell as "$$VENDOR", never as a make expansion, so it stays text.

.PHONY: ci-matrix ci-torch ci-wheel ci-survey lint-workflows

export VENDOR
SUMMARY ?= $(or $(GITHUB_STEP_SUMMARY),$(OUT)/summary.md)
OUTPUTS ?= $(or $(GITHUB_OUTPUT),$(OUT)/outputs.txt)
ACTIONLINT ?= $(or $(shell command -v actionlint),$(VENV)/actionlint/bin/actionlint)

require_vendor = @: "$${VENDOR:?name one, as in VENDOR=vllm}"

ci-matrix: $(INSTALLED)  ## The wheels to build and the vendors to survey
	@mkdir -p "$(OUT)"
	$(WHEELMEND) list --json > "$(OUT)/list.json"
	$(VENV)/bin/python scripts/ci_outputs.py < "$(OUT)/list.json" >> "$(OUTPUTS)"

ci-torch:  ## Install torch, if VENDOR's checks need it
	$(require_vendor)
	@if grep -Eqs '(import |from |needs\(.)torch\b' "vendor_specs/$$VENDOR"/*.py; then $(MAKE) torch; fi

# `test` is there because `build` only warns of a check that could not run.
ci-wheel: $(INSTALLED)  ## VENDOR's wheel, proven, with its diff and a summary
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) build $(SOURCE_OPTIONS) --out "$(OUT)" --markdown -- "$$VENDOR" >> "$(SUMMARY)"
	$(WHEELMEND) test $(SOURCE_OPTIONS) -- "$$VENDOR"
	$(WHEELMEND) diff $(SOURCE_OPTIONS) -- "$$VENDOR" > "$(OUT)/$$VENDOR.diff"

ci-survey: $(INSTALLED)  ## VENDOR's patches against every release, or those in VERSIONS
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) survey --versions "$$VERSIONS" --markdown -- "$$VENDOR" >> "$(SUMMARY)"

lint-workflows:  ## Check the GitHub workflows with actionlint
	test -x "$(ACTIONLINT)" || \
	  micromamba create --quiet --yes --prefix "$(abspath $(VENV))/actionlint" --channel conda-forge actionlint
	"$(ACTIONLINT)" .github/workflows/*.yml
