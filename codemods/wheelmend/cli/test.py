"""`wheelmend test`."""

from typing import TYPE_CHECKING

import click

from wheelmend.cli.options import json_option, source_options, vendor_options
from wheelmend.cli.output import Terminal, say, say_json
from wheelmend.cli.report import checked_patches_json, refusals_as_json, say_outcomes
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.checks.run import Trial


@click.command("test")
@vendor_options
@source_options
@click.option("--python", metavar="EXE", help="Run the checks under this interpreter.")
@json_option
def command(vendor: "Vendor", source: Source, python: str | None, as_json: bool) -> None:
    """Prove each patch by its check.

    A check must fail on upstream and pass on the fixed wheel. No wheel is kept.
    """
    from wheelmend.workflows.checks.run import check, require_proof

    with refusals_as_json(as_json):
        trial = check(vendor, source, python=python, reporter=Terminal())
    if as_json:
        say_json(_as_json(trial))
    else:
        say(f"{trial.package} {trial.upstream_version}")
        say_outcomes(trial.plan, trial.checks)
    require_proof(vendor, trial.checks)


def _as_json(trial: "Trial") -> dict[str, object]:
    return {
        "package": trial.package,
        "upstream_version": str(trial.upstream_version),
        "patches": checked_patches_json(trial.plan, trial.checks),
    }
