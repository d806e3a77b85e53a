"""Runs a check against two small wheels, with no spec in between."""

from textwrap import dedent

from tests.support.specs import VENDOR_TOML
from tests.support.wheels import make_wheel
from wheelmend.checks.options import CheckPolicy
from wheelmend.checks.trial import run_checks
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.progress import SILENT
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import open_wheel

BROKEN = {"acme/__init__.py": "ANSWER = 41\n"}
FIXED = {"acme/__init__.py": "ANSWER = 42\n"}
PROOF = """
import acme

def test_answer():
    assert acme.ANSWER == 42
"""


def result_of(
    folder,
    check,
    broken=BROKEN,
    fixed=FIXED,
    *,
    beside=(),
    run=run_checks,
    reporter=SILENT,
    **policy,
):
    """What becomes of one check. `beside` holds the vendor folder's other files."""
    files = {"fix_check.py": dedent(check), **dict(beside)}
    files["vendor.toml"] = VENDOR_TOML
    vendor = Vendor("acme", {path: text.encode() for path, text in files.items()})
    plan = Plan((PatchResult("fix", "It is wrong.", Outcome.APPLIED),), {})
    mended = make_wheel(folder / "fixed", fixed, version="1.0+mend")
    with open_wheel(make_wheel(folder / "upstream", broken)) as upstream:
        (result,) = run(vendor, plan, upstream, CheckPolicy(**policy), reporter, mended)
    return result
