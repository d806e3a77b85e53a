"""`wheelmend pin`: records the hashes of upstream's files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.options import offline_option, specs_option
from wheelmend.cli.output import say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.workflows.pin import Pinning


@subcommand("pin", step=HelpSection.SHIP, examples=["wheelmend pin vllm_kunlun"])
@click.argument("vendor")
@specs_option
@click.option(
    "--version",
    metavar="V",
    help="The release to pin.  [default: from vendor.toml, and those that backports use]",
)
@click.option(
    "--from",
    "file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Pin this wheel or sdist instead.",
)
@offline_option
def command(vendor: str, specs: Path | None, printer: Printer, **options: Any) -> None:
    """Record the SHA-256 of upstream's files in vendor.toml."""
    from wheelmend.workflows.pin import pin

    pinning = pin(vendor, specs, reporter=Terminal(), **options)
    document = {"file": pinning.path, "added": pinning.added, "kept": pinning.confirmed}
    printer.show(pinning, say_text=_say_text, document=document)


def _say_text(pinning: "Pinning") -> None:
    rows = [("pinned", name) for name in pinning.added]
    rows += [("already pinned", name) for name in pinning.confirmed]
    say_table(rows)
    say(f"Wrote {pinning.path}" if pinning.added else f"{pinning.path} is up to date")
