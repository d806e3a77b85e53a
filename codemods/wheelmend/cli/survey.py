"""`wheelmend survey`."""

from typing import TYPE_CHECKING

import click

from wheelmend.cli import markdown
from wheelmend.cli.options import json_option, offline_option, vendor_options
from wheelmend.cli.output import Terminal, say_json
from wheelmend.errors import InputError, PatchError

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor


@click.command("survey")
@vendor_options
@click.option(
    "--versions",
    metavar="SPECIFIER",
    default="",
    help="Only these releases, such as '>=2.1,<3'.  [default: all]",
)
@click.option("--python-version", metavar="X.Y", help="Prefer the wheels for this Python.")
@click.option("--platform", metavar="TAG", help="Prefer the wheels for this platform.")
@offline_option
@json_option
@markdown.option
def command(
    vendor: "Vendor",
    versions: str,
    python_version: str | None,
    platform: str | None,
    offline: bool,
    as_json: bool,
    as_markdown: bool,
) -> None:
    """Try every patch on every release.

    Exits 1 if a patch fails inside its range, and else 2 if a release there cannot be read.
    """
    from wheelmend.cli import survey_report as report
    from wheelmend.workflows.survey.run import survey

    markdown.refuse_both_formats(as_json, as_markdown)
    with markdown.summarising_errors(as_markdown, f"No survey of {vendor.name}"):
        result = survey(
            vendor,
            versions,
            python_version=python_version,
            platform=platform,
            offline=offline,
            reporter=Terminal(),
        )
    if as_json:
        say_json(report.as_json(result))
    elif as_markdown:
        markdown.say(report.as_markdown(result))
    else:
        report.say_survey(result)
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
