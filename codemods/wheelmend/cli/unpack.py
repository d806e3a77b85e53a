"""`wheelmend unpack`."""

import shlex
from pathlib import Path

import click

from wheelmend.cli.options import source_options, specs_option
from wheelmend.cli.output import Terminal, say
from wheelmend.sources.request import Source

package_option = click.option(
    "--package",
    metavar="NAME",
    help="The package of a new vendor.  [default: the source's, or VENDOR]",
)


@click.command("unpack")
@click.argument("vendor")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    required=True,
    help="A new or empty folder.",
)
@package_option
@specs_option
@source_options
def command(
    vendor: str, out: Path, package: str | None, specs: Path | None, source: Source
) -> None:
    """Write upstream's files into a folder, to edit by hand."""
    from wheelmend.workflows.capture.unpack import unpack

    result = unpack(vendor, source, out, specs=specs, package=package, reporter=Terminal())
    words = ["wheelmend", "capture", result.vendor, "PATCH_ID", "--edited", str(out)]
    say(f"Unpacked {result.files:,} files of {result.package} {result.version} into {out}")
    say(f"Edit them, and then write the patch with:\n  {shlex.join([*words, *specs_words(specs)])}")


def specs_words(specs: Path | None) -> list[str]:
    return ["--specs", str(specs)] if specs else []
