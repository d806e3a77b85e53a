"""`wheelmend init`: sets up a repository for specs."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli.output import say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import WheelmendError

if TYPE_CHECKING:
    from wheelmend.workflows.init import Repository


@subcommand(
    "init", step=HelpSection.SET_UP, examples=["wheelmend init my-fixes --vendor vllm_kunlun"]
)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--vendor",
    "vendors",
    metavar="NAME",
    multiple=True,
    help="Copy this vendor folder from those that come with wheelmend. May be repeated.",
)
def command(folder: Path, vendors: tuple[str, ...], printer: Printer) -> None:
    """Set up a repository: Makefile, Dockerfile, CI job and vendor_specs/.

    Nothing is overwritten. Beside a Makefile or a Dockerfile of yours, wheelmend's get other names.
    """
    from wheelmend.workflows.init import init

    result = init(folder, vendors=vendors, reporter=Terminal())
    printer.show(result, say_text=_say_text)


def _say_text(result: "Repository") -> None:
    from wheelmend.workflows.vendors import LOCAL_SPECS, vendor_names

    rows = [("wrote", path) for path in result.written]
    say_table(rows + [("kept", path) for path in result.kept])
    if result.requirement:
        say(f"\nThe repository installs {result.requirement}")
    say("\nNext:")
    if result.folder != Path():
        say(f"  cd {shlex.quote(str(result.folder))}")
    vendors = vendor_names(result.folder / LOCAL_SPECS)
    if not vendors:
        say("  wheelmend unpack VENDOR --version V --out work   # then edit the files")
        say("  wheelmend capture VENDOR PATCH_ID --edited work")
    has_makefile, has_dockerfile = result.makefile != "Makefile", result.dockerfile != "Dockerfile"
    make = f"make -f {result.makefile}" if has_makefile else "make"
    build = f"docker build -f {result.dockerfile}" if has_dockerfile else "docker build"
    say(f"  {make} wheel {_make_variables(result.folder / LOCAL_SPECS, vendors)}")
    say(f"  {build} --build-arg BASE_IMAGE=... .")
    if has_makefile:
        say("\nFor a plain `make wheel`, add this to the end of your Makefile:")
        say(f"  wheel: ; $(MAKE) -f {result.makefile} $@")
    if has_dockerfile:
        say("\nOr install wheelmend in your own Dockerfile, copy vendor_specs/, and add:")
        say(f"  RUN wheelmend apply {shlex.join(vendors) or 'VENDOR'}")


def _make_variables(specs: Path, vendors: list[str]) -> str:
    """Return what `make wheel` needs to build the first vendor."""
    from wheelmend.workflows.vendors import load_vendor

    if not vendors:
        return "VENDOR=..."
    variables = f"VENDOR={shlex.quote(vendors[0])}"
    with suppress(WheelmendError):  # The build will report it.
        if not load_vendor(vendors[0], specs).settings.default_version:
            variables += " FROM=image:..."
    return variables
