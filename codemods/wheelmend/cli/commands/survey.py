"""`wheelmend survey`: tries every patch on every release."""

from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import NO_WHEEL
from wheelmend.cli.options import offline_option, only_option, vendor_options
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import InputError, PatchError

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor


@subcommand(
    "survey",
    step=HelpSection.FOLLOW,
    examples=["wheelmend survey vllm_kunlun", "wheelmend survey vllm --versions '>=0.20'"],
    has_markdown=True,
    failure_keys=NO_WHEEL,
)
@vendor_options
@click.option(
    "--versions",
    metavar="RELEASES",
    default="",
    help="Only these releases: a range such as '>=2.1,<3', or a list such as 2.1,2.4.  "
    "[default: all]",
)
@click.option("--version", "listed", metavar="V", multiple=True, help="A release. May be repeated.")
@only_option
@click.option("--python-version", metavar="X.Y", help="Prefer the wheels for this Python.")
@click.option("--platform", metavar="TAG", help="Prefer the wheels for this platform.")
@offline_option
def command(
    vendor: "Vendor", versions: str, listed: tuple[str, ...], printer: Printer, **options: Any
) -> None:
    """Try every patch on every release.

    Exit status: 1 if a patch fails inside its range; otherwise 2 if a release in a patch's range
    cannot be read.
    """
    from wheelmend.cli import survey_report as report
    from wheelmend.workflows.survey import survey

    printer.failure_title = f"No survey of {vendor.name}"
    releases = [versions, *listed] if versions else listed
    result = survey(vendor, releases, reporter=Terminal(), **options)
    printer.show(
        result,
        say_text=report.say_survey,
        document=report.as_json(result),
        as_markdown=report.as_markdown,
    )
    if result.failed:
        raise PatchError(
            f"a patch fails inside its range on {report.name_releases(result.failed, result)}",
            where=vendor.name,
            hint="Adapt its edits, give it a `fixed_when`, or narrow its `versions`.",
        )
    if result.unknown:
        raise InputError(
            f"the survey is incomplete: {report.name_releases(result.unknown, result)} "
            "could not be read",
            where=vendor.name,
            hint="Run it again, or leave that out with --versions.",
        )
