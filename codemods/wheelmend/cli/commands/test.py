"""`wheelmend test`: runs the patches' checks."""

from typing import TYPE_CHECKING

from wheelmend.cli.help import Step
from wheelmend.cli.options import check_python_option, source_options, vendor_options
from wheelmend.cli.output import Terminal, say
from wheelmend.cli.printer import Printer
from wheelmend.cli.report import NO_WHEEL, checked_patches_json, say_outcomes
from wheelmend.cli.subcommand import subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.checks.run import Trial


@subcommand(
    "test",
    step=Step.SHIP,
    examples=["wheelmend test vllm_kunlun", "wheelmend test vllm_kunlun --python /opt/venv"],
    failure_keys=NO_WHEEL,
)
@vendor_options
@source_options
@check_python_option
def command(vendor: "Vendor", source: Source, python: str | None, printer: Printer) -> None:
    """Prove each patch by its check.

    A check must fail on upstream and pass on the fixed wheel. No wheel is kept.
    """
    from wheelmend.workflows.checks.run import check, require_proof

    trial = check(vendor, source, python=python, reporter=Terminal())
    printer.show(trial, say_text=_say_text, as_json=_as_json)
    require_proof(vendor, trial.checks)


def _say_text(trial: "Trial") -> None:
    say(f"{trial.package} {trial.upstream_version}")
    say_outcomes(trial.plan, trial.checks)


def _as_json(trial: "Trial") -> dict[str, object]:
    return {
        "package": trial.package,
        "upstream_version": str(trial.upstream_version),
        "patches": checked_patches_json(trial.plan, trial.checks),
    }
