"""`wheelmend import`: writes a patch for each diff."""  # noqa: N999 (named after its command)

from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import Document, fields_of
from wheelmend.cli.options import capture_options, package_option, source_options, specs_option
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.formats.wording import counted
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.workflows.importing import ImportedSeries


@subcommand(
    "import",
    step=HelpSection.WRITE,
    examples=[
        "wheelmend import sglang first.patch second.patch --version 0.5.13",
        "wheelmend import sglang debian/patches --version 0.5.13",
    ],
)
@click.argument("vendor")
@click.argument("diffs", metavar="DIFF...", nargs=-1, required=True)
@package_option
@capture_options
@specs_option
@source_options
def command(vendor: str, source: Source, printer: Printer, **options: Any) -> None:
    """Write a patch for each of a series of diffs.

    DIFF is a file, a mailbox of commits, a folder with a quilt `series` file, or a URL.
    Each is applied on top of the vendor's patches and the diffs before it. If one does not fit,
    nothing is written.
    """
    from wheelmend.workflows.importing import import_diffs

    result = import_diffs(vendor, source=source, reporter=Terminal(), **options)
    printer.show(result, say_text=_say_text, document=_as_json(result))


def _say_text(result: "ImportedSeries") -> None:
    for imported in result.patches:
        edits = counted(len(imported.patch.edits), "edit")
        say(f"Wrote {imported.path}: {edits}, {imported.patch.structural} structural")
        if imported.depends_on:
            say(f"  It depends on {', '.join(imported.depends_on)}.")
    but = f", but for {counted(len(result.left_out), 'skipped file')}" if result.left_out else ""
    say(f"Replayed on {result.version}, the patches give the same files as the diffs{but}.")


def _as_json(result: "ImportedSeries") -> Document:
    patches = [
        {
            "id": imported.id,
            "patch": imported.path,
            "depends_on": imported.depends_on,
            "edits": len(imported.patch.edits),
            "structural": imported.patch.structural,
            "fallbacks": imported.patch.fallbacks,
        }
        for imported in result.patches
    ]
    return fields_of(result) | {"patches": patches}
