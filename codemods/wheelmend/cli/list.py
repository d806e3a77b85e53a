"""`wheelmend list`."""

from pathlib import Path

import click

from wheelmend.cli.options import json_option, specs_option
from wheelmend.cli.output import one_line, say, say_json, say_table


@click.command("list")
@specs_option
@json_option
def command(specs: Path | None, as_json: bool) -> None:
    """List the vendors and their patches.

    With --json, also a CI matrix of the wheels that can be built from an index.
    """
    from wheelmend.workflows.vendors import listing
    from wheelmend.workflows.vendors.load import load_vendors, specs_folder

    vendors = load_vendors(specs)
    if as_json:
        say_json(listing.as_json(vendors))
        return
    if not vendors:
        say(f"{specs_folder(specs)} holds no vendor folder; `wheelmend capture` writes one.")
    # Every spec is read first, so that an invalid one gives its error and no half list.
    tables = [
        [(patch.id, patch.range, patch.about.summary) for patch in vendor.patches]
        for vendor in vendors
    ]
    for vendor, table in zip(vendors, tables, strict=True):
        default, hint = vendor.settings.default_version, vendor.settings.source_hint
        if vendor is not vendors[0]:
            say()
        heading = f"{vendor.name} fixes {vendor.package}"
        say(one_line(f"{heading}, by default {default}" if default else heading))
        if hint:
            say(f"  {one_line(hint)}")
        say_table(table or [("no patches yet",)], indent="  ")
