"""`wheelmend test`: runs the patches' checks."""

from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import NO_WHEEL, fields_of, patches_json
from wheelmend.cli.options import check_python_option, only_option, source_options, vendor_options
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_outcomes
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.check import Trial

_MOST_FAILURES_SHOWN = 3


@subcommand(
    "test",
    step=HelpSection.SHIP,
    examples=[
        "wheelmend test vllm_kunlun",
        "wheelmend test vllm_kunlun --python /opt/venv",
        "wheelmend test vllm_kunlun -k sigmoid --pdb",
    ],
    failure_keys=NO_WHEEL,
)
@vendor_options
@only_option
@source_options
@check_python_option
@click.option(
    "-k", "keyword", default="", metavar="EXPRESSION", help="Run only the tests that match."
)
@click.option("-v", "verbosity", count=True, help="Show pytest's report of each test.")
@click.option("-s", "show_output", is_flag=True, help="Show what the tests print.")
@click.option("--pdb", is_flag=True, help="Start the debugger at each failure, on both sides.")
def command(
    vendor: "Vendor", source: Source, python: str | None, printer: Printer, **for_pytest: Any
) -> None:
    """Prove each patch by its check.

    A check must fail on upstream and pass on the fixed wheel. No wheel is kept.
    """
    from wheelmend.checks.options import PytestOptions
    from wheelmend.checks.result import require_proof
    from wheelmend.workflows.check import check

    options = PytestOptions(**for_pytest)
    trial = check(vendor, source, python=python, pytest_options=options, reporter=Terminal())
    patches = patches_json(trial.plan, trial.checks)
    document = fields_of(trial, but=["plan", "checks"]) | {"patches": patches}
    printer.show(trial, say_text=_say_text, document=document)
    require_proof(vendor, trial.checks)


def _say_text(trial: "Trial") -> None:
    say(f"{trial.package} {trial.upstream_version}")
    say_outcomes(trial.plan, trial.checks)
    for check in trial.checks:
        if check.reproduced:
            _say_reproduced(check)


def _say_reproduced(check: "CheckResult") -> None:
    """Print how a check failed on upstream. Its author can then see that it is the defect."""
    say(f"\nHow {check.patch_id} failed on upstream:")
    for test, message in check.reproduced[:_MOST_FAILURES_SHOWN]:
        say(f"  {test}: {message}")
    if len(check.reproduced) > _MOST_FAILURES_SHOWN:
        say(f"  and {len(check.reproduced) - _MOST_FAILURES_SHOWN} more, which -v shows")
