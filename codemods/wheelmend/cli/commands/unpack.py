"""`wheelmend unpack`: writes upstream's files into a folder."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import fields_of
from wheelmend.cli.options import package_option, source_options, specs_arguments, specs_option
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.workflows.unpack import Unpacked


@subcommand("unpack", step=HelpSection.WRITE, examples=["wheelmend unpack vllm_kunlun --out work"])
@click.argument("vendor")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    required=True,
    help="A new or empty folder.",
)
@click.option("--patched", is_flag=True, help="Apply the patches, to build on them.")
@click.option("--through", metavar="ID", help="Apply the patches up to this one, to amend it.")
@package_option
@specs_option
@source_options
def command(
    vendor: str, out: Path, specs: Path | None, source: Source, printer: Printer, **options: Any
) -> None:
    """Write upstream's files into a folder, to edit by hand."""
    from wheelmend.workflows.unpack import unpack

    result = unpack(vendor, source, out, specs=specs, reporter=Terminal(), **options)
    patch = [options["through"], "--amend"] if options["through"] else ["PATCH_ID"]
    words = ["wheelmend", "capture", result.vendor, *patch, "--edited", str(out)]
    capture_command = shlex.join([*words, *specs_arguments(specs)])
    printer.show(
        result,
        say_text=partial(_say_text, capture_command=capture_command),
        document=fields_of(result) | {"capture": capture_command},
    )


def _say_text(result: "Unpacked", capture_command: str) -> None:
    release = f"{result.package} {result.version}"
    say(f"Unpacked {result.files:,} files of {release} into {result.folder}")
    if result.patches:
        say(f"Applied {', '.join(result.patches)}")
    say("Edit them, and then write the patch with:")
    say(f"  {capture_command}")
