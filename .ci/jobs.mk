# The steps of the CI job. The Makefile includes this file.
#
# A vendor's name reaches the shell as "$$VENDOR", never as a make expansion, so it stays text.

.PHONY: ci-matrix ci-torch ci-wheel ci-audit ci-survey lint-workflows

export VENDOR
CI_FOLDER := $(dir $(lastword $(MAKEFILE_LIST)))
SUMMARY ?= $(or $(GITHUB_STEP_SUMMARY),$(OUT)/summary.md)
OUTPUTS ?= $(or $(GITHUB_OUTPUT),$(OUT)/outputs.txt)
DIFF_FILE = "$(OUT)/$$VENDOR.diff"
ACTIONLINT ?= $(or $(shell command -v actionlint),$(VENV)/actionlint/bin/actionlint)

require_vendor = @: "$${VENDOR:?name one, as in VENDOR=vllm}"

ci-matrix: $(INSTALLED)  ## The wheels to build and the vendors to audit and to survey
	@mkdir -p "$(OUT)"
	$(WHEELMEND) list --json > "$(OUT)/list.json"
	$(VENV)/bin/python "$(CI_FOLDER)outputs.py" < "$(OUT)/list.json" >> "$(OUTPUTS)"

ci-torch:  ## Install torch, if VENDOR's checks need it
	$(require_vendor)
	@if grep -Eqs '(import |from |needs\(.)torch\b' "vendor_specs/$$VENDOR"/*.py; then $(MAKE) torch; fi

# `build` comes last, so that nothing can fail after a wheel and its summary are written.
# If the patches do not fit, it fails as `diff` did, and puts the reasons into the summary.
ci-wheel: $(INSTALLED)  ## VENDOR's wheel, proven, with its diff and a summary
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) diff $(SOURCE_OPTIONS) -- "$$VENDOR" > $(DIFF_FILE) || rm -f $(DIFF_FILE)
	$(WHEELMEND) build $(SOURCE_OPTIONS) --out "$(OUT)" --markdown -- "$$VENDOR" \
	  >> "$(SUMMARY)" || { rm -f $(DIFF_FILE); exit 1; }

ci-audit: $(INSTALLED)  ## What still cannot work in VENDOR's package, once it is patched
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) audit $(SOURCE_OPTIONS) --patched --markdown -- "$$VENDOR" >> "$(SUMMARY)"

ci-survey: $(INSTALLED)  ## VENDOR's patches against every release, or those in VERSIONS
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) survey --versions "$$VERSIONS" --markdown -- "$$VENDOR" >> "$(SUMMARY)"

lint-workflows:  ## Check the GitHub workflows with actionlint
	test -x "$(ACTIONLINT)" || \
	  micromamba create --quiet --yes --prefix "$(abspath $(VENV))/actionlint" --channel conda-forge actionlint
	"$(ACTIONLINT)" .github/workflows/*.yml
