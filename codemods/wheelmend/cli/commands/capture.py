"""`wheelmend capture`: writes a patch from edited files."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import Document
from wheelmend.cli.options import (
    capture_options,
    package_option,
    source_options,
    specs_arguments,
    specs_option,
)
from wheelmend.cli.output import say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.formats.wording import counted
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.workflows.capture import Capture

_PATH = click.Path(path_type=Path)


@subcommand(
    "capture",
    step=HelpSection.WRITE,
    examples=[
        "wheelmend capture vllm_kunlun my_fix --edited work",
        "wheelmend capture vllm_kunlun my_fix --diff fix.patch",
    ],
)
@click.argument("vendor")
@click.argument("patch_id")
@click.option("--edited", type=_PATH, metavar="DIR", help="A folder from `unpack` that you edited.")
@click.option("--diff", type=_PATH, metavar="FILE", help="A .patch file.")
@click.option(
    "--drift", is_flag=True, help="Capture how --from differs from the untouched release."
)
@click.option(
    "--pristine", metavar="SOURCE", help="The untouched release for --drift, if no index has it."
)
@package_option
@click.option("--summary", metavar="TEXT", help="The defect, in one sentence.")
@click.option("--amend", is_flag=True, help="Fold the change into the patch; its header stays.")
@click.option("--force", is_flag=True, help="Overwrite the patch if it exists.")
@capture_options
@specs_option
@source_options
def command(
    vendor: str, patch_id: str, source: Source, specs: Path | None, printer: Printer, **options: Any
) -> None:
    """Write a patch from an edited folder, a diff, or an image's drift."""
    from wheelmend.workflows.capture import capture

    result = capture(vendor, patch_id, source, specs=specs, reporter=Terminal(), **options)
    printer.show(result, say_text=partial(_say_text, specs=specs), document=_as_json(result, specs))


def _say_text(result: "Capture", specs: Path | None) -> None:
    patch = result.patch
    if result.new_folder:
        say(f"Created {result.path.parent}")
    verb, noun = ("Amended", "new edit") if result.amended else ("Wrote", "edit")
    say(f"{verb} {result.path}: {counted(len(patch.edits), noun)}, {patch.structural} structural")
    if result.depends_on:
        say(f"It depends on {', '.join(result.depends_on)}.")
    if patch.fallbacks:
        say("Not structural:")
        say_table(list(patch.fallbacks.items()), indent="  ")
    but = f", but for {counted(len(result.left_out), 'skipped file')}" if result.left_out else ""
    say(f"Replayed on {result.version}, it gives your files again{but}.")
    for path in patch.reworded:
        say(f"  {path} keeps upstream's order, spelling, name and version.")
    say("\nBuild the wheel with:")
    say(f"  {_build_command(result, specs)}")
    say("See which other releases it fits, and widen its `versions`, with:")
    say(f"  {_survey_command(result, specs)}")


def _as_json(result: "Capture", specs: Path | None) -> Document:
    return {
        "patch": result.path,
        "version": result.version,
        "edits": len(result.patch.edits),
        "depends_on": result.depends_on,
        "structural": result.patch.structural,
        "fallbacks": result.patch.fallbacks,
        "undefined": result.patch.undefined,
        "redefined": result.patch.redefined,
        "left_out": result.left_out,
        "whitespace": result.whitespace,
        "build": _build_command(result, specs),
        "survey": _survey_command(result, specs),
    }


def _build_command(result: "Capture", specs: Path | None) -> str:
    """Return the command line that builds the release from which the patch was captured."""
    from wheelmend.workflows.rebase_hint import source_arguments

    source = replace(result.source, include=(), exclude=())  # those chose the patch's files
    words = ["wheelmend", "build", result.vendor, *specs_arguments(specs)]
    return shlex.join([*words, *source_arguments(source, result.version)])


def _survey_command(result: "Capture", specs: Path | None) -> str:
    return shlex.join(["wheelmend", "survey", result.vendor, *specs_arguments(specs)])
