"""`wheelmend upgrade`: moves vendors to the newest release."""

from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from wheelmend.cli.documents import Document
from wheelmend.cli.options import (
    check_python_option,
    require_checks_option,
    source_options,
    specs_option,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_failure
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import InputError, PatchError, WheelmendError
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
    """Rebase each vendor, and then set its default release and its pins.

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
    documents: list[Document] = []
    printer.document = {"upgrades": documents}
    failures: dict[str, WheelmendError] = {}
    for vendor in vendors:
        part = replace(printer, document={}, failure_title=f"{vendor.name} was not upgraded")
        try:
            if not names and not (vendor.patches and (source.origin or is_on_an_index(vendor))):
                say(f"Nothing to move in {vendor.name}: it has no patches, or no index.", err=True)
                continue
            result = upgrade(vendor, source, base=base, reporter=Terminal(), **options)
            rebase_report.show(part, result, vendor, specs=specs, **options)
        except WheelmendError as error:
            if not names and isinstance(error, NotInstalledError | WrongPackageError):
                say(f"Nothing to move in {vendor.name}: the source lacks its package.", err=True)
                continue
            part.show_failure(error)
            say_failure(error)
            failures[vendor.name] = error
        documents.append({"vendor": vendor.name, **part.document})
    if failures:
        printer.has_summary = True
        gravest = min(failures.values(), key=attrgetter("exit_status"))
        error_class = InputError if gravest.exit_status == InputError.exit_status else PatchError
        raise error_class(f"not upgraded: {', '.join(failures)}", kind=gravest.kind)
