"""`wheelmend build`: builds the fixed wheels."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli import markdown
from wheelmend.cli.documents import NO_WHEEL, Document, fields_of, patches_json
from wheelmend.cli.options import (
    all_specs_option,
    check_python_option,
    earlier_option,
    no_test_option,
    require_checks_option,
    source_options,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_failure, say_outcomes
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import InputError, NothingToFixError, PatchError, WheelmendError
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.build import Build

_ERROR_CLASSES = {error.exit_status: error for error in (PatchError, InputError, NothingToFixError)}


@subcommand(
    "build",
    step=HelpSection.SHIP,
    examples=["wheelmend build vllm_kunlun", "wheelmend build --from image:NAME"],
    has_markdown=True,
    failure_keys=NO_WHEEL,
)
@click.argument("names", metavar="[VENDOR]...", nargs=-1)
@all_specs_option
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
@earlier_option
@no_test_option
@require_checks_option
@check_python_option
def command(
    names: tuple[str, ...],
    specs: tuple[Path, ...],
    source: Source,
    no_test: bool,
    printer: Printer,
    **options: Any,
) -> None:
    """Build the fixed wheel of each vendor.

    With no VENDOR, build for each package in the environment, image or lock file of --from.
    """
    asked = click.get_current_context().get_parameter_source("require_checks")
    if no_test and options["require_checks"] and asked is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("--require-checks and --no-test exclude each other.")
    if not names and not source.origin:
        raise click.UsageError("Missing argument VENDOR, or a --from that says what to fix.")
    options["test"] = not no_test
    from wheelmend.workflows.vendors import choose_vendors

    vendors, passed_over = choose_vendors(names, specs, source, Terminal())
    if len(names) == 1:
        _build_one(vendors[0], source, options, printer)
        return
    printer.document = {"builds": [], "passed_over": [vendor.name for vendor in passed_over]}
    for vendor in passed_over:
        say(f"Passed over {vendor.name}: the source has no {vendor.package}.", err=True)
    if not vendors:
        hint = "`wheelmend list` shows each vendor's package."
        raise NothingToFixError("no vendor is for a package of this source", hint=hint)
    _build_each(vendors, source, options, printer, named=bool(names))


def _build_one(vendor: "Vendor", source: Source, options: dict[str, Any], printer: Printer) -> None:
    from wheelmend.workflows.build import build

    printer.failure_title = f"No wheel for {vendor.name} {source.version or ''}"
    result = build(vendor, source, reporter=Terminal(), **options)
    for old_wheel in result.removed:
        say(f"Removed the older {old_wheel}", err=True)
    document = fields_of(result, but=["plan", "checks"]) | {
        "patches": patches_json(result.plan, result.checks),
        "install": result.install_command,
    }
    printer.show(result, say_text=_say_text, document=document, as_markdown=_as_markdown)


def _build_each(
    vendors: list["Vendor"],
    source: Source,
    options: dict[str, Any],
    printer: Printer,
    *,
    named: bool,
) -> None:
    """Build and report each vendor's wheel, even if one fails. Then raise if any did.

    A vendor that the user has not `named` may have nothing to fix, unless that goes for all.
    """
    documents: list[Document] = []
    printer.document["builds"] = documents
    failures = {}
    for vendor in vendors:
        part = replace(printer, document=dict(NO_WHEEL))
        try:
            _build_one(vendor, source, options, part)
        except WheelmendError as error:
            part.show_failure(error)
            say_failure(error)
            failures[vendor.name] = error
        documents.append({"vendor": vendor.name, **part.document})
    statuses = [error.exit_status for error in failures.values()]
    if not named and statuses.count(NothingToFixError.exit_status) == len(statuses) < len(vendors):
        return
    if failures:
        # The lowest status is the gravest: "nothing to fix" must not hide a failed patch.
        gravest = min(failures.values(), key=attrgetter("exit_status"))
        error_class = _ERROR_CLASSES[gravest.exit_status]
        raise error_class(f"no wheel was built for {', '.join(failures)}", kind=gravest.kind)


def _say_text(result: "Build") -> None:
    say(f"{result.package} {result.upstream_version}")
    say_outcomes(result.plan, result.checks)
    say(f"\nBuilt {result.wheel}")
    say("Install it with:")
    say(f"  {result.install_command}")


def _as_markdown(result: "Build") -> Iterator[str]:
    checks = {check.patch_id: check.summary for check in result.checks}
    yield markdown.heading(f"Mended {result.package} {result.upstream_version}", 2)
    yield markdown.table(
        ["patch", "outcome", "check", "defect"],
        [
            [patch.id, patch.outcome, checks.get(patch.id, patch.reason or ""), patch.summary]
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
