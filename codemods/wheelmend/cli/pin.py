"""`wheelmend pin`."""

from pathlib import Path

import click

from wheelmend.cli.options import json_option, offline_option, specs_option
from wheelmend.cli.output import Terminal, say, say_json, say_table


@click.command("pin")
@click.argument("vendor")
@specs_option
@click.option(
    "--version",
    metavar="V",
    help="The release to pin.  [default: the vendor's, and those that backports take code from]",
)
@click.option(
    "--from",
    "file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Pin this wheel or sdist instead.",
)
@offline_option
@json_option
def command(
    vendor: str,
    specs: Path | None,
    version: str | None,
    file: Path | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Record the SHA-256 of upstream's files in vendor.toml."""
    from wheelmend.workflows.vendors.pin import pin

    pinning = pin(vendor, specs, version=version, file=file, offline=offline, reporter=Terminal())
    if as_json:
        say_json({"file": str(pinning.path), "added": pinning.added, "kept": pinning.confirmed})
        return
    say_table(
        [("pinned", name) for name in pinning.added]
        + [("already pinned", name) for name in pinning.confirmed]
    )
    say(f"Wrote {pinning.path}" if pinning.added else f"{pinning.path} is up to date")
