"""`wheelmend rebase`: moves a vendor's patches to another release."""

from dataclasses import replace
from pathlib import Path

import click

from wheelmend.cli.options import (
    check_python_option,
    require_checks_option,
    source_options,
    specs_option,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source


@subcommand(
    "rebase",
    step=HelpSection.FOLLOW,
    examples=[
        "wheelmend rebase vllm_ascend --version 0.23.0",
        "wheelmend rebase vllm_ascend --continue",
    ],
    has_markdown=True,
    failure_keys={"work": None, "edits": [], "conflicts": []},
)
@click.argument("vendor")
@click.option(
    "--base",
    metavar="V",
    help="The release to move from.  [default: the nearest on which each patch applies]",
)
@click.option("--base-from", metavar="SOURCE", help="The same, as a source that --from takes.")
@click.option(
    "--work",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder in which to resolve conflicts.  [default: rebase-VENDOR]",
)
@click.option("--drop-older", is_flag=True, help="Remove what only older releases need.")
@click.option("--continue", "resume", is_flag=True, help="Go on once the conflicts are resolved.")
@click.option(
    "--accept",
    multiple=True,
    metavar="FILE:LINE",
    help="With --continue, overrule a conflict that has no markers. Repeat it for more.",
)
@click.option("--abort", is_flag=True, help="Give up, and remove the work folder.")
@specs_option
@source_options
@require_checks_option
@check_python_option
def command(
    vendor: str,
    base: str | None,
    base_from: str | None,
    work: Path | None,
    drop_older: bool,
    resume: bool,
    accept: tuple[str, ...],
    abort: bool,
    specs: Path | None,
    source: Source,
    require_checks: bool,
    python: str | None,
    printer: Printer,
) -> None:
    """Move the patches to another release, with a three-way merge.

    Exit status: 1 if there is a conflict, or if a check fails or cannot run on the new release.
    """
    from wheelmend.cli import rebase_report as report
    from wheelmend.workflows.rebase import abort_rebase, continue_rebase, rebase
    from wheelmend.workflows.vendors import load_vendor

    if resume and abort:
        raise click.UsageError("--continue and --abort exclude each other.")
    if accept and not resume:
        raise click.UsageError("--accept needs --continue.")
    if base and base_from:
        raise click.UsageError("--base and --base-from exclude each other.")
    names_releases = base or base_from or drop_older or replace(source, offline=False) != Source()
    if (resume or abort) and names_releases:
        raise click.UsageError(
            "--continue and --abort keep the options that the rebase began with."
        )

    loaded = load_vendor(vendor, specs)
    if abort:
        removed = abort_rebase(loaded, work=work)
        printer.show(
            removed,
            say_text=lambda folder: say(f"Removed {folder}. No spec was changed."),
            document={"work": removed, "edits": [], "conflicts": []},
        )
        return
    if resume:
        result = continue_rebase(
            loaded,
            work=work,
            accept=accept,
            offline=source.offline,
            require_checks=require_checks,
            python=python,
            reporter=Terminal(),
        )
    else:
        result = rebase(
            loaded,
            source,
            base=replace(source, version=base, origin=base_from) if base or base_from else None,
            work=work,
            drop_older=drop_older,
            python=python,
            reporter=Terminal(),
        )
    report.show(printer, result, loaded, specs=specs, python=python, require_checks=require_checks)
