"""`wheelmend verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli.options import json_option
from wheelmend.cli.output import say, say_json, say_table
from wheelmend.cli.report import error_json
from wheelmend.errors import WheelmendError

if TYPE_CHECKING:
    from wheelmend.workflows.verify.run import Verified


@click.command("verify")
@click.argument(
    "wheels", metavar="WHEEL...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--python", metavar="EXE", help="Prove that this interpreter would import the wheel.")
@json_option
def command(wheels: tuple[Path, ...], python: str | None, as_json: bool) -> None:
    """Rehash a wheel, and prove that it is what runs."""
    if as_json and len(wheels) > 1:
        raise click.UsageError("--json reports on one wheel: run it once for each.")
    for wheel in wheels:
        _verify(wheel, python, as_json)


def _verify(wheel: Path, python: str | None, as_json: bool) -> None:
    from wheelmend.workflows.verify.run import NotWhatRunsError, verify

    try:
        result = verify(wheel, python=python)
    except WheelmendError as error:
        if as_json:
            problems = error.problems if isinstance(error, NotWhatRunsError) else []
            failure = {"problems": [one._asdict() for one in problems], "error": error_json(error)}
            say_json({"wheel": str(wheel), "verified": False, **failure})
        raise
    if as_json:
        say_json(_as_json(result))
        return
    say(f"{wheel.name} is sound: its {result.audit.file_count:,} files match RECORD.")
    if record := result.audit.record:
        say_table([(patch.outcome, patch.id) for patch in record.patches], indent="  ")
    else:
        say("wheelmend did not build it, so it records no fixes.")
    if result.python:
        say(f"It is what {result.python} would import.")


def _as_json(result: "Verified") -> dict[str, object]:
    record = result.audit.record
    patches = record.patches if record else ()
    return {
        "wheel": str(result.wheel),
        "verified": True,
        "problems": [],
        "sha256": result.audit.sha256,
        "files": result.audit.file_count,
        "mended": record is not None,
        "patches": [{"id": patch.id, "outcome": patch.outcome} for patch in patches],
        "python": result.python,
    }
