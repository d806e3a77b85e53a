"""`wheelmend build`: builds the fixed wheel."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli import markdown
from wheelmend.cli.options import check_python_option, source_options, vendor_options
from wheelmend.cli.output import Terminal, say
from wheelmend.cli.printer import Printer
from wheelmend.cli.report import NO_WHEEL, checked_patches_json, say_outcomes
from wheelmend.cli.subcommand import subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.build import Build


@subcommand("build", has_markdown=True, failure_keys=NO_WHEEL)
@vendor_options
@source_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="dist",
    metavar="DIR",
    show_default=True,
    help="Where the wheel goes.",
)
@click.option("--keep-version", is_flag=True, help="Keep upstream's version, and add a build tag.")
@click.option("--no-test", is_flag=True, help="Do not run the patches' checks.")
@click.option("--require-checks", is_flag=True, help="Build no wheel unless every check ran.")
@check_python_option
def command(
    vendor: "Vendor",
    source: Source,
    out: Path,
    keep_version: bool,
    no_test: bool,
    require_checks: bool,
    python: str | None,
    printer: Printer,
) -> None:
    """Build the fixed wheel."""
    from wheelmend.workflows.build import build

    printer.failure_title = f"No wheel for {vendor.name} {source.version or ''}"
    result = build(
        vendor,
        source,
        out=out,
        keep_version=keep_version,
        test=not no_test,
        require_checks=require_checks,
        python=python,
        reporter=Terminal(),
    )
    for old_wheel in result.removed:
        say(f"Removed the older {old_wheel}", err=True)
    printer.show(result, say_text=_say_text, as_json=_as_json, as_markdown=_as_markdown)


def _say_text(result: "Build") -> None:
    say(f"{result.package} {result.upstream_version}")
    say_outcomes(result.plan, result.checks)
    say(f"\nBuilt {result.wheel}\nInstall it with:\n  {result.install_command}")


def _as_json(result: "Build") -> dict[str, object]:
    return {
        "wheel": str(result.wheel),
        "version": str(result.version),
        "patches": checked_patches_json(result.plan, result.checks),
        "package": result.package,
        "upstream_version": str(result.upstream_version),
        "install": result.install_command,
        "constraints": str(result.constraints),
        "verifier": str(result.verifier),
        "removed": [str(path) for path in result.removed],
    }


def _as_markdown(result: "Build") -> Iterator[str]:
    checks = {check.patch_id: check.summary for check in result.checks}
    yield markdown.heading(f"Mended {result.package} {result.upstream_version}", 2)
    yield markdown.table(
        ["patch", "outcome", "check", "defect"],
        [
            [patch.id, patch.outcome, checks.get(patch.id, ""), patch.summary]
            for patch in result.plan.patches
        ],
    )
    yield markdown.heading("Changed files", 3)
    yield markdown.bullets(
        f"{path} (deleted)" if content is None else path
        for path, content in result.plan.changes.items()
    )
    yield markdown.heading("Install", 3)
    yield markdown.code_block(result.install_command)
