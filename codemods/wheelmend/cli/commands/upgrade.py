"""`wheelmend upgrade`: moves vendors to the newest release."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from wheelmend.cli.options import (
    check_python_option,
    require_checks_option,
    source_options,
    specs_option,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Batch, Printer, raise_gravest
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source, WrongPackageError


@subcommand(
    "upgrade",
    step=HelpSection.FOLLOW,
    examples=["wheelmend upgrade", "wheelmend upgrade vllm_ascend --version 0.23.0 --markdown"],
    has_markdown=True,
    failure_keys={"upgrades": []},
)
@click.argument("names", metavar="[VENDOR]...", nargs=-1)
@click.option(
    "--base-from", metavar="SOURCE", help="The builds to move from, if no index has them."
)
@specs_option
@source_options
@require_checks_option
@check_python_option
def command(
    names: tuple[str, ...],
    base_from: str | None,
    specs: Path | None,
    source: Source,
    printer: Printer,
    **options: Any,
) -> None:
    """Move the patches to a new release, and make it the default.

    The target is the newest final release, unless --version or --from names another.
    Without a VENDOR, all are upgraded. After a conflict, `rebase --continue` finishes the job.

    Exit status: 0 also if there is nothing to move. 1 if there is a conflict or a check fails.
    """
    from wheelmend.cli import rebase_report
    from wheelmend.sources.installed.search import NotInstalledError
    from wheelmend.workflows.rebase import upgrade
    from wheelmend.workflows.vendors import is_on_an_index, load_vendor, load_vendors

    vendors = [load_vendor(name, specs) for name in names] or load_vendors(specs)
    if source.version and len({vendor.package for vendor in vendors}) > 1:
        raise click.UsageError("--version is for one package: name its VENDOR.")
    base = replace(source, version=None, origin=base_from) if base_from else None
    batch = Batch(printer)
    printer.document = {"upgrades": batch.documents}
    for vendor in vendors:
        with batch.part(vendor.name) as part:
            part.failure_title = f"{vendor.name} was not upgraded"
            if not names and not vendor.patches:
                say(f"Nothing to move in {vendor.name}: it has no patches.", err=True)
                continue
            if not (names or source.origin or source.version or is_on_an_index(vendor)):
                why = "it has a `source_hint`. Give --from, or --version if an index has it"
                say(f"Nothing to move in {vendor.name}: {why}.", err=True)
                continue
            try:
                result = upgrade(vendor, source, base=base, reporter=Terminal(), **options)
            except (NotInstalledError, WrongPackageError):
                if names:
                    raise
                say(f"Nothing to move in {vendor.name}: the source lacks its package.", err=True)
            else:
                rebase_report.show(part, result, vendor, specs=specs, **options)
    printer.has_summary = True
    raise_gravest(batch.failures, "not upgraded:")
