"""`wheelmend diff`: prints the changes as a unified diff."""

import sys
from typing import TYPE_CHECKING

from wheelmend.cli.help import Step
from wheelmend.cli.options import source_options, vendor_options
from wheelmend.cli.output import Terminal, say_verbatim
from wheelmend.cli.printer import Printer, say_bytes
from wheelmend.cli.subcommand import subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@subcommand("diff", step=Step.REVIEW, examples=["wheelmend diff vllm_kunlun"])
@vendor_options
@source_options
def command(vendor: "Vendor", source: Source, printer: Printer) -> None:
    """Print the changes as a unified diff."""
    from wheelmend.workflows.diff import diff

    changes = diff(vendor, source, reporter=Terminal())
    printer.show(changes, say_text=_say_text, as_json=_as_json)


def _say_text(changes: bytes) -> None:
    if not sys.stdout.isatty():
        say_bytes(changes)
        return
    for line in changes.decode(errors="replace").splitlines():
        say_verbatim(line, colour=_COLOURS.get(line[:1]))


def _as_json(changes: bytes) -> dict[str, object]:
    return {"diff": changes.decode(errors="surrogateescape")}  # keeps bytes that are not UTF-8
