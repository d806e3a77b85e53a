"""`wheelmend adopt`: turns the hand edits in an environment or an image into patches."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import fields_of
from wheelmend.cli.options import name_options, source_options, specs_arguments, specs_option
from wheelmend.cli.output import say, say_table, say_verbatim
from wheelmend.cli.printer import Printer, raise_gravest
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_failure
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import NothingToFixError
from wheelmend.formats.wording import counted, list_some
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.workflows.adopt import Adoption

_IDLE_STEPS = "A `sed` that no longer matched changed nothing, and so leaves no patch."


@subcommand(
    "adopt",
    step=HelpSection.WRITE,
    examples=[
        "wheelmend adopt --from image:OLD",
        "wheelmend adopt --from image:OLD --pristine image:BASE",
    ],
)
@click.option(
    "--pristine",
    metavar="SOURCE",
    help="The image or environment before the edits, or one wheel.  [default: the index]",
)
@name_options
@specs_option
@source_options
def command(source: Source, printer: Printer, **options: Any) -> None:
    """Write a vendor folder for each package that was edited by hand in an image."""
    from wheelmend.workflows.adopt import adopt

    result = adopt(source, reporter=Terminal(), **options)
    captured = [
        {
            "package": package,
            "vendor": found.vendor,
            "patch": found.path,
            "left_out": found.left_out,
        }
        for package, found in result.captured.items()
    ]
    say_text = partial(_say_text, specs=options["specs"])
    printer.show(result, say_text=say_text, document=fields_of(result) | {"captured": captured})
    for package, error in result.failed.items():
        say(f"\n{package}:", err=True)
        say_failure(error)
    hint = "Follow the advice above, and run this again. What was captured stays."
    raise_gravest(result.failed, "not captured:", hint=hint)
    if not result.captured and not result.known:
        raise NothingToFixError("no package was found to be edited", hint=_IDLE_STEPS)


def _say_text(result: "Adoption", specs: Path | None) -> None:
    for package, found in result.captured.items():
        edits = counted(len(found.patch.edits), "edit")
        say(f"{package} {found.version}: wrote {found.path}, {edits}")
        say(f"  {', '.join(sorted(found.patch.expected))}")
    for package in result.known:
        say(f"{package}: its patches have these edits already")
    if result.not_captured:
        say("\nNo patch can hold these. Keep them in your Dockerfile:")
        say_table(list(result.not_captured.items()), indent="  ")
    if result.not_compared:
        say(
            f"\nNo index has the wheel of: {list_some(result.not_compared)}. They match their "
            "RECORD, where they have one. To compare their files, give a --pristine that has them."
        )
    if result.captured:
        say(f"\nCompare the patches with your Dockerfile. {_IDLE_STEPS}")
        say(
            "Give each patch a `summary`. To split one that holds several fixes, copy its file, "
            "and keep each `[[edit]]` in one of the copies."
        )
    if result.vendors and not result.failed:
        say("\nRun this in place of the edits, after every step that installs a package:")
        words = ["wheelmend", "apply", *result.vendors, *specs_arguments(specs)]
        say_verbatim(f"  {shlex.join(words)}")
