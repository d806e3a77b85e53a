# The targets for working on wheelmend itself. The Makefile includes this file.

.PHONY: test test-releases test-builds test-containers test-vendors test-edges test-slow lint docs templates benchmark

PYTEST = $(BIN)/python -m pytest -n 2 --dist worksteal
NOT_HEAVY := not builds and not containers and not slow and not vendors

test: $(INSTALLED)-test ## Run the quick suite, which needs no network; THOROUGH=1 tries all generated cases
	$(PYTEST) -m "not releases and $(NOT_HEAVY)" $(ARGS)

test-releases: $(INSTALLED)-test ## Test on real releases from the package index
	$(PYTEST) -m "releases and $(NOT_HEAVY)" $(ARGS)

test-builds: $(INSTALLED)-test ## Test building real projects from source
	$(PYTEST) -m builds $(ARGS)

# The tests of one file share a base image.
test-containers: $(INSTALLED)-test ## Test images and hotfix, with buildah and podman
	$(PYTEST) --dist loadfile -m containers $(ARGS)

test-vendors: $(INSTALLED)-test torch ## Check every shipped fix on the releases that it covers
	$(PYTEST) -m vendors $(ARGS)

# Every test that depends on the version of Python, and a few of each library that we depend on.
EDGE_TESTS = $(sort $(shell grep -rl --include='test_*.py' sys.version_info tests) \
	tests/analysis/test_scopes.py tests/checks/test_verdicts.py tests/verifier/test_after.py \
	tests/cli/test_progress.py tests/compatibility/test_commands.py)

# $(call test_under,Python version,uv's resolution)
define test_under
	micromamba create --quiet --yes --prefix "$(abspath $(VENV))/$(1)" --channel conda-forge python=$(1)
	$(BIN)/uv pip install --quiet --python $(VENV)/$(1) --resolution $(2) --editable .
	$(BIN)/uv pip install --quiet --python $(VENV)/$(1) --editable '.[test]'
	$(VENV)/$(1)/bin/python -m pytest -n 2 -m "not releases and $(NOT_HEAVY)" $(EDGE_TESTS) $(ARGS)
	$(VENV)/$(1)/bin/wheelmend build vllm_kunlun --out $(VENV)/$(1)/dist
endef

test-edges: $(INSTALLED)-test ## Test the newest Python, and the oldest with the lowest dependencies
	$(call test_under,3.15,highest)
	$(call test_under,3.10,lowest-direct)

test-slow: $(INSTALLED)-test ## Test a wheel past 4 GiB
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(INSTALLED)-lint ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(INSTALLED) ## Regenerate the operation reference and the JSON Schema
	$(BIN)/python scripts/generate_docs.py

templates: $(INSTALLED) ## Copy the templates of `wheelmend init` over this repository's own files
	$(BIN)/python scripts/copy_templates.py

benchmark: $(INSTALLED)-benchmark ## Time whole commands beside their peers
	$(BIN)/python -m scripts.benchmark $(ARGS)

$(INSTALLED): pyproject.toml

$(INSTALLED)-%: $(INSTALLED)
	@$(BIN)/python -m pip install --quiet --editable '.[$*]' >&2
	@$(BIN)/python -m compileall -q codemods
	@touch $@
