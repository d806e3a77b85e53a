# The steps of the CI job. The Makefile includes this file.
#
# A vendor's name reaches the shell as "$$VENDOR", never as a make expansion, so it stays text.

.PHONY: ci-matrix ci-torch ci-wheel ci-wheels ci-audit ci-survey ci-upgrade ci-pull-request lint-workflows

export VENDOR
AGAIN = $(MAKE) --no-print-directory -f $(firstword $(MAKEFILE_LIST))
CI_FOLDER := $(dir $(lastword $(MAKEFILE_LIST)))
SUMMARY ?= $(or $(GITHUB_STEP_SUMMARY),$(OUT)/summary.md)
OUTPUTS ?= $(or $(GITHUB_OUTPUT),$(OUT)/outputs.txt)
UPGRADE = $(OUT)/upgrade
DIFF_FILE = "$(OUT)/$$VENDOR.diff"
ACTIONLINT ?= $(or $(shell command -v actionlint),$(VENV)/actionlint/bin/actionlint)

require_vendor = @: "$${VENDOR:?name one, as in VENDOR=vllm}"

ci-matrix: $(INSTALLED)  ## The wheels to build and the vendors to audit, survey and upgrade
	@mkdir -p "$(OUT)"
	$(WHEELMEND) list --json > "$(OUT)/list.json"
	$(VENV)/bin/python "$(CI_FOLDER)outputs.py" < "$(OUT)/list.json" >> "$(OUTPUTS)"

ci-torch:  ## Install torch, if VENDOR's checks need it
	$(require_vendor)
	@if grep -Eqs '(import |from |needs\(.)torch\b' "vendor_specs/$$VENDOR"/*.py; then $(AGAIN) torch; fi

# `build` comes last, so that nothing can fail after a wheel and its summary are written.
# If the patches do not fit, it fails as `diff` did, and puts the reasons into the summary.
ci-wheel: $(INSTALLED)  ## VENDOR's wheel, proven, with its diff and a summary
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) diff $(SOURCE_OPTIONS) -- "$$VENDOR" > $(DIFF_FILE) || rm -f $(DIFF_FILE)
	$(WHEELMEND) build $(SOURCE_OPTIONS) --out "$(OUT)" --markdown -- "$$VENDOR" \
	  >> "$(SUMMARY)" || { rm -f $(DIFF_FILE); exit 1; }

ci-wheels:  ## ci-wheel for each of the BUILDS that ci-matrix gives a job, in folders of their own
	@set -f; status=0; for build in $${BUILDS:?}; do \
	  printf '%s\n' "$$build" | { IFS=, read -r name VERSION PLATFORM PYTHON_VERSION; \
	    export VERSION PLATFORM PYTHON_VERSION; \
	    $(AGAIN) ci-wheel OUT="$(OUT)/$$name" SUMMARY="$(SUMMARY)"; } || status=1; \
	done; exit $$status

ci-audit: $(INSTALLED)  ## What still cannot work in VENDOR's package, once it is patched
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) audit $(SOURCE_OPTIONS) --patched --markdown -- "$$VENDOR" >> "$(SUMMARY)"

ci-survey: $(INSTALLED)  ## VENDOR's patches against every release, or those in VERSIONS
	$(require_vendor)
	@mkdir -p "$(OUT)"
	$(WHEELMEND) survey --versions "$$VERSIONS" --markdown -- "$$VENDOR" >> "$(SUMMARY)"

# A new index keeps the repository's own as it is.
ci-upgrade: $(INSTALLED)  ## Upgrade VENDOR, and leave the changes and the report in dist/upgrade/
	$(require_vendor)
	@mkdir -p "$(UPGRADE)" && rm -f "$(UPGRADE)/changes.patch"
	$(WHEELMEND) upgrade $(SOURCE_OPTIONS) --markdown -- "$$VENDOR" > "$(UPGRADE)/report.md"; \
	  status=$$?; cat "$(UPGRADE)/report.md" >> "$(SUMMARY)"; exit $$status
	@scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && \
	  export GIT_INDEX_FILE="$$scratch/index" GIT_LITERAL_PATHSPECS=1 && \
	  git read-tree HEAD && git add --all -- "vendor_specs/$$VENDOR" && \
	  git diff-index --cached --binary HEAD > "$(UPGRADE)/changes.patch"

# It installs nothing and reads no spec, since it has the right to write.
ci-pull-request:  ## Open or update the pull request for what ci-upgrade left
	$(require_vendor)
	$(PYTHON) -I "$(CI_FOLDER)pull_request.py" "$(UPGRADE)"

lint-workflows:  ## Check the GitHub workflows with actionlint
	test -x "$(ACTIONLINT)" || \
	  micromamba create --quiet --yes --prefix "$(abspath $(VENV))/actionlint" --channel conda-forge actionlint
	"$(ACTIONLINT)" .github/workflows/*.yml
