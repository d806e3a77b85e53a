"""`wheelmend verify`: checks a wheel's hashes, and that an interpreter imports it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli.documents import Document
from wheelmend.cli.output import say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.workflows.verify import Verified


@subcommand(
    "verify",
    step=HelpSection.SHIP,
    examples=["wheelmend verify dist/*.whl --python /opt/venv"],
    failure_keys={"wheel": None, "verified": False, "problems": []},
)
@click.argument(
    "wheels", metavar="WHEEL...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--python", metavar="EXE", help="Prove that this interpreter would import the wheel.")
def command(wheels: tuple[Path, ...], python: str | None, printer: Printer) -> None:
    """Check a wheel's hashes, and that it is what Python imports."""
    from wheelmend.workflows.verify import NotWhatRunsError, verify

    if printer.wants_json and len(wheels) > 1:
        raise click.UsageError("--json reports on one wheel: run it once for each.")
    for wheel in wheels:
        printer.document["wheel"] = str(wheel)
        try:
            result = verify(wheel, python=python)
        except NotWhatRunsError as error:
            printer.document["problems"] = [problem._asdict() for problem in error.problems]
            raise
        printer.show(result, say_text=_say_text, document=_as_json(result))


def _say_text(result: "Verified") -> None:
    say(f"{result.wheel.name} is sound: its {result.audit.file_count:,} files match RECORD.")
    record = result.audit.record
    if record:
        say_table([(patch.outcome, patch.id) for patch in record.patches], indent="  ")
    else:
        say("wheelmend did not build it, so it records no fixes.")
    if result.audit.note:
        say(f"Note: {result.audit.note}")
    for warning in result.audit.warnings:
        say(f"Warning: {warning}")
    if result.python:
        say(f"It is what {result.python} would import.")


def _as_json(result: "Verified") -> Document:
    record = result.audit.record
    patches = record.patches if record else ()
    return {
        "wheel": result.wheel,
        "verified": True,
        "problems": [],
        "sha256": result.audit.sha256,
        "files": result.audit.file_count,
        "mended": record is not None,
        "patches": [{"id": patch.id, "outcome": patch.outcome} for patch in patches],
        "python": result.python,
        "note": result.audit.note,
        "warnings": result.audit.warnings,
    }
