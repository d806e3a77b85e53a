"""`wheelmend apply`: fixes the packages of an environment."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import Document, fields_of, patches_json
from wheelmend.cli.options import (
    all_specs_option,
    earlier_option,
    exclude_option,
    include_option,
    no_test_option,
    offline_option,
    require_checks_option,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_outcomes
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.workflows.apply import Applied
    from wheelmend.workflows.build import Build


@subcommand(
    "apply",
    step=HelpSection.SHIP,
    examples=["wheelmend apply", "wheelmend apply vllm_kunlun --python /opt/venv"],
)
@click.argument("vendors", metavar="[VENDOR]...", nargs=-1)
@click.option(
    "--python",
    metavar="ENV",
    default="python3",
    show_default=True,
    help="The interpreter or virtual environment to fix.",
)
@all_specs_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Keep the wheels and the verifier here.",
)
@earlier_option
@no_test_option
@require_checks_option
@offline_option
@include_option
@exclude_option
def command(vendors: tuple[str, ...], printer: Printer, **options: Any) -> None:
    """Build, install and verify the fixes for an environment.

    With no VENDOR, take every folder whose package is installed. Nothing is installed unless
    every wheel was built and may be installed. A second run changes nothing.
    """
    from wheelmend.workflows.apply import apply

    result = apply(vendors, reporter=Terminal(), **options)
    document = fields_of(result) | {
        "fixed": list(map(_build_json, result.fixed)),
        "unchanged": list(map(_build_json, result.unchanged)),
    }
    printer.show(result, say_text=_say_text, document=document)


def _say_text(result: "Applied") -> None:
    for built in result.fixed:
        say(f"Fixed {built.package} {built.upstream_version}, which is now {built.version}")
        say_outcomes(built.plan, built.checks)
    for built in result.unchanged:
        say(f"{built.package} {built.version} is fixed already")
    for vendor, why in result.passed_over.items():
        say(f"Passed over {vendor}: {why}")
    if result.fixed or result.unchanged:
        say(f"Verified: {result.python} would import the fixed files.")


def _build_json(built: "Build") -> Document:
    return {
        "package": built.package,
        "version": built.version,
        "upstream_version": built.upstream_version,
        "patches": patches_json(built.plan, built.checks),
    }
