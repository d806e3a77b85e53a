"""`wheelmend audit`: reports what cannot work in a package."""

from typing import Any

import click

from wheelmend.cli.documents import say_json
from wheelmend.cli.options import package_option, source_options, specs_option
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source


@subcommand(
    "audit",
    step=HelpSection.FIND,
    examples=["wheelmend audit vllm_kunlun", "wheelmend audit --from image:NAME"],
    has_markdown=True,
    failure_keys={"findings": []},
)
@click.argument("vendor", required=False)
@click.option(
    "--against",
    metavar="NAME==VERSION",
    multiple=True,
    help="A dependency: a release, a range, or a source as --from takes it. May be repeated.",
)
@click.option(
    "--since",
    metavar="NAME==VERSION",
    multiple=True,
    help="An older release of a dependency. Report only what the newer one breaks.",
)
@click.option("--patched", is_flag=True, help="Audit the files as the patches leave them.")
@click.option("--fix", is_flag=True, help="Write a patch for each finding with a certain remedy.")
@click.option("--sarif", is_flag=True, help="Print the result as SARIF, for code scanning.")
@package_option
@specs_option
@source_options
def command(
    vendor: str | None, sarif: bool, source: Source, printer: Printer, **options: Any
) -> None:
    """Find what cannot work in a package, without running it.

    With no VENDOR, audit each package in the environment or image of --from.

    Exit status: 1 if there is an error that vendor.toml does not list as known,
    or a file that could not be read.
    """
    from wheelmend.cli import audit_report as report
    from wheelmend.workflows.audit import audit, audit_environment

    if sarif and (printer.wants_json or printer.wants_markdown):
        raise click.UsageError("--sarif excludes --json and --markdown.")
    if vendor is None:
        specs = options.pop("specs")
        if needs_vendor := [name for name, value in options.items() if value]:
            raise click.UsageError(f"--{needs_vendor[0]} needs a VENDOR.")
        if not source.origin:
            raise click.UsageError("Missing argument 'VENDOR', or --from to audit all packages.")
        everything = audit_environment(source, specs=specs, reporter=Terminal())
        if sarif:
            say_json(report.as_sarif(everything.packages))
        else:
            printer.show(
                everything,
                say_text=report.say_environment,
                document=report.environment_json(everything),
                as_markdown=report.environment_markdown,
            )
        everything.require_no_errors()
        return
    printer.failure_title = f"No audit of {vendor}"
    result = audit(vendor, source, reporter=Terminal(), **options)
    if sarif:
        say_json(report.as_sarif([result]))
    else:
        printer.show(
            result,
            say_text=report.say_audit,
            document=report.as_json(result),
            as_markdown=report.as_markdown,
        )
    result.require_no_errors()
