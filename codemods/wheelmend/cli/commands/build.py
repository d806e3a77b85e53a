"""`wheelmend build`: builds the fixed wheels."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli import markdown
from wheelmend.cli.documents import NO_WHEEL, fields_of, patches_json
from wheelmend.cli.options import (
    all_specs_option,
    check_python_option,
    earlier_option,
    no_test_option,
    require_checks_option,
    source_options,
)
from wheelmend.cli.output import say
from wheelmend.cli.printer import Batch, Printer, raise_gravest
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_outcomes
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.errors import NothingToFixError
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.build import Build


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
    printer: Printer,
    **options: Any,
) -> None:
    """Build the fixed wheel of each vendor folder.

    With no VENDOR, build for each package in the environment, image or lock file of --from.
    """
    asked = click.get_current_context().get_parameter_source("require_checks")
    is_required = options["require_checks"] and asked is click.core.ParameterSource.COMMANDLINE
    if is_required and not options["test"]:
        raise click.UsageError("--require-checks and --no-test exclude each other.")
    if not names and not source.origin:
        raise click.UsageError("Missing argument VENDOR, or a --from that says what to fix.")
    from wheelmend.planner.verdict import EmptyPlanError, require_accounted_for
    from wheelmend.workflows.vendors import choose_vendors

    vendors, absent = choose_vendors(names, specs, source, Terminal())
    if len(names) == 1:
        _build_one(vendors[0], source, options, printer)
        return
    batch = Batch(printer)
    printer.document = {
        "builds": batch.documents,
        "passed_over": [vendor.name for vendor in absent],
    }
    for vendor in absent:
        say(f"Passed over {vendor.name}: the source has no {vendor.package}.", err=True)
    if not vendors:
        hint = "`wheelmend list` shows each vendor's package."
        raise NothingToFixError("no vendor is for a package of this source", hint=hint)
    for vendor in vendors:
        with batch.part(vendor.name) as part:
            part.document |= NO_WHEEL
            try:
                _build_one(vendor, source, options, part)
            except EmptyPlanError as error:
                if not names:
                    require_accounted_for(error)
                raise
    # A vendor that the user has not named may need no fix, unless that goes for all.
    needless = sum(isinstance(error, NothingToFixError) for error in batch.failures.values())
    if names or not needless == len(batch.failures) < len(vendors):
        raise_gravest(batch.failures, "no wheel was built for")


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
