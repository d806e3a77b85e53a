"""`wheelmend diff`."""

import sys
from typing import TYPE_CHECKING

import click

from wheelmend.cli.options import source_options, vendor_options
from wheelmend.cli.output import Terminal, as_text
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff")
@vendor_options
@source_options
def command(vendor: "Vendor", source: Source) -> None:
    """Print the changes as a unified diff."""
    from wheelmend.workflows.diff import diff

    changes = diff(vendor, source, reporter=Terminal())
    if not sys.stdout.isatty():
        click.echo(changes, nl=False)  # the very bytes, for `patch` and `git apply`
        return
    for line in changes.decode(errors="replace").splitlines():
        click.secho(as_text(line), fg=_COLOURS.get(line[:1]))
