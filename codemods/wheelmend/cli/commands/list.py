"""`wheelmend list`: lists the vendors and their patches."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wheelmend.cli.options import all_specs_option
from wheelmend.cli.output import one_line, say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor


@subcommand("list", step=HelpSection.OTHER, examples=["wheelmend list --specs vendor_specs"])
@all_specs_option
def command(specs: tuple[Path, ...], printer: Printer) -> None:
    """List the vendor folders and their patches.

    With --json, also a CI matrix of the wheels that can be built from an index.
    """
    from wheelmend.workflows import listing
    from wheelmend.workflows.vendors import load_vendors, specs_folder

    vendors = load_vendors(specs)
    say_text = partial(_say_text, folder=specs_folder(specs[0] if specs else None))
    printer.show(vendors, say_text=say_text, document=listing.as_json(vendors))


def _say_text(vendors: Sequence["Vendor"], folder: Path) -> None:
    if not vendors:
        say(f"{folder} holds no vendor folder; `wheelmend capture` writes one.")
    # Read every spec before printing, so that an invalid one does not leave half a list.
    tables = [_patch_rows(vendor) for vendor in vendors]
    for vendor, table in zip(vendors, tables, strict=True):
        if vendor is not vendors[0]:
            say()
        heading = f"{vendor.name}: package {vendor.package}"
        if vendor.settings.default_version:
            heading += f", default version {vendor.settings.default_version}"
        say(one_line(heading))
        if vendor.settings.source_hint:
            say(f"  {one_line(vendor.settings.source_hint)}")
        say_table(table or [("no patches yet",)], indent="  ")


def _patch_rows(vendor: "Vendor") -> list[tuple[str, ...]]:
    return [(patch.id, patch.range, patch.about.summary) for patch in vendor.patches]
