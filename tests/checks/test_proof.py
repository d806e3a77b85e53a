"""A patch that changes nothing lets a wheel out only with proof."""

import pytest

import wheelmend
from tests.support.specs import as_files, edit, patch_toml
from tests.support.wheels import make_wheel
from wheelmend import CheckError, NothingToFixError, PatchError, Source
from wheelmend.progress import Reporter

CODE = "def wait():\n    limit = 60\n    print(limit)\n    return limit\n"
ADDS = edit("insert", scope="wait", after="limit = 60", code="print(limit)")
REMOVES = edit("delete", scope="wait", match="sleep($_)")
OTHER = patch_toml(edit("put_file", file="acme/new.py", content="NEW = 1\n"))
FIXED_WHEN = '[[fixed_when]]\nfile = "acme/core.py"\nmatch = "limit = 60"\n'

PROVEN = patch_toml(ADDS)
UNPROVEN = patch_toml(ADDS, REMOVES)
UPSTREAM = patch_toml(REMOVES, head=FIXED_WHEN)
OTHER_SHAPE = patch_toml(REMOVES, head=FIXED_WHEN + "check = false\n")

PASSES = "from acme.core import wait\ndef test_it():\n    assert wait() == 60\n"
FAILS = PASSES.replace("60", "90")
CANNOT_RUN = "import no_such_package\n" + PASSES
SKIPS = "import pytest\ndef test_it():\n    pytest.skip('no device')\n"


class Warnings(Reporter):
    def __init__(self):
        self.text = ""

    def warn(self, message):
        self.text += message + "\n"


def vendor(patch, check=None, *, spec_format=2, other=OTHER):
    settings = f'format = {spec_format}\npackage = "acme"\n'
    files = {"vendor.toml": settings, "fix.toml": patch, "fix_check.py": check, "new.toml": other}
    return wheelmend.Vendor("acme", as_files({name: it for name, it in files.items() if it}))


@pytest.fixture
def source(tmp_path):
    return Source(origin=str(make_wheel(tmp_path, {"acme/__init__.py": "", "acme/core.py": CODE})))


@pytest.fixture
def build(tmp_path, source):
    def run(specs, **options):
        try:
            return wheelmend.build(specs, source, out=tmp_path / "dist", **options)
        except wheelmend.WheelmendError:
            assert not list(tmp_path.glob("dist/*.whl"))
            raise

    return run


@pytest.mark.parametrize(
    ("patch", "check", "outcome"),
    [
        pytest.param(PROVEN, None, "already_applied", id="its edits"),
        pytest.param(PROVEN, CANNOT_RUN, "already_applied", id="its edits, with no check run"),
        pytest.param(UNPROVEN, PASSES, "already_applied", id="its check"),
        pytest.param(OTHER_SHAPE, FAILS, "fixed_upstream", id="a fixed_when without the check"),
    ],
)
def test_what_proves_a_patch(build, patch, check, outcome):
    warnings = Warnings()
    built = build(vendor(patch, check), require_checks=False, reporter=warnings)
    result = built.plan.patches[0]
    assert (result.outcome, result.proven) == (outcome, True)
    assert bool(warnings.text) == (check == CANNOT_RUN)
    assert not any(result.failed for result in built.checks)


@pytest.mark.parametrize(
    ("patch", "spec_format", "other"),
    [
        pytest.param(PROVEN, 2, OTHER, id="its edits"),
        pytest.param(UNPROVEN, 2, OTHER, id="no other proof"),
        pytest.param(UPSTREAM, 2, OTHER, id="fixed_when"),
        pytest.param(UPSTREAM, 1, OTHER, id="fixed_when in format 1"),
        pytest.param(UPSTREAM, 2, None, id="the only patch"),
    ],
)
def test_a_failed_check_overrules_other_proof(build, patch, spec_format, other):
    with pytest.raises(CheckError, match="not fixed"):
        build(vendor(patch, FAILS, spec_format=spec_format, other=other))


@pytest.mark.parametrize(
    ("check", "spec_format", "test"),
    [
        pytest.param(None, 2, True, id="no check"),
        pytest.param(None, 1, True, id="no check in format 1"),
        pytest.param(PASSES, 2, False, id="turned off"),
        pytest.param(CANNOT_RUN, 2, True, id="cannot run"),
        pytest.param(CANNOT_RUN, 1, True, id="cannot run in format 1"),
        pytest.param(SKIPS, 2, True, id="skips"),
    ],
)
def test_an_unproven_patch_fails_unless_its_check_ran(build, check, spec_format, test):
    with pytest.raises(PatchError, match=r"wheelmend rebase acme --from \S+\.whl") as caught:
        build(vendor(UNPROVEN, check, spec_format=spec_format), test=test, require_checks=False)
    result = caught.value.plan.patches[0]
    assert (result.outcome, result.proven, result.problems[0].kind) == ("failed", False, "unproven")


def test_the_check_sees_the_other_patches(build):
    built = build(vendor(UNPROVEN, "def test_it():\n    import acme.new\n"))
    assert built.checks[0].summary == "check passes"


def test_nothing_to_fix_is_said_only_after_the_check_passed(build, source):
    with pytest.raises(NothingToFixError, match="has every fix"):
        build(vendor(UNPROVEN, PASSES, other=None))
    with pytest.raises(PatchError, match="nothing proves"):
        build(vendor(UNPROVEN, PASSES, other=None), test=False)
    trial = wheelmend.check(vendor(UPSTREAM, FAILS, other=None), source)
    assert trial.checks[0].failed
    assert trial.plan.patches[0].outcome == "failed"


@pytest.mark.parametrize(
    "check",
    [CANNOT_RUN, PASSES + SKIPS.replace("test_it", "test_more")],
    ids=["lacks a package", "skips a test"],
)
def test_a_check_that_did_not_run_stops_the_build(build, check):
    with pytest.raises(CheckError, match=r"(?s)not run.*--no-require-checks"):
        build(vendor(PROVEN, check))


def test_plan_leaves_a_patch_with_a_check_undecided():
    files = as_files(CODE)
    without_check = wheelmend.plan(vendor(UNPROVEN), "1.0", files)
    assert (without_check.patches[0].outcome, without_check.changes) == ("failed", {})
    result = wheelmend.plan(vendor(UNPROVEN, PASSES), "1.0", files).patches[0]
    assert (result.outcome, result.proven) == ("already_applied", False)


def test_diff_warns_of_a_patch_that_it_cannot_prove(source):
    warnings = Warnings()
    assert b"+NEW = 1" in wheelmend.diff(vendor(UNPROVEN, PASSES), source, reporter=warnings)
    assert "fix is unproven" in warnings.text
