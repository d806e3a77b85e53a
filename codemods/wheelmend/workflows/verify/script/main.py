"""The command line."""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import sys
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from wheelmend.workflows.verify.script.after import problems_after
from wheelmend.workflows.verify.script.before import WARNING_KINDS, problems_before
from wheelmend.workflows.verify.script.constraints import (
    CONSTRAINTS,
    keep_constraints,
    release_old_pins,
)
from wheelmend.workflows.verify.script.expected import ExpectedInstall, Problem
from wheelmend.workflows.verify.script.install import install
from wheelmend.workflows.verify.script.report import describe, printable, say

UNREADABLE_WHEEL = (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error)


class Step(NamedTuple):
    """What to do with each wheel, and the words for its two outcomes."""

    run: Callable[[ExpectedInstall], Iterator[Problem]]
    success: str
    failure: str


BEFORE = Step(problems_before, "may replace what {} has", "must NOT replace what {} has")
INSTALL = Step(install, "is installed for {}", "is NOT in place for every user of {}")
AFTER = Step(problems_after, "verified: {} would import it", "is NOT what {} would import")


class Result(NamedTuple):
    """What a step found for one wheel."""

    wheel: ExpectedInstall
    problems: list[Problem]
    warnings: list[Problem]


def run_step(step: Step, wheel: ExpectedInstall) -> Result:
    """Run a step on one wheel."""
    result = Result(wheel, [], [])
    for problem in step.run(wheel):
        (result.warnings if problem.kind in WARNING_KINDS else result.problems).append(problem)
    return result


def one_per_project(results: list[Result]) -> list[Result]:
    """Return the result of one wheel for each project: the one that fits what is installed.

    A folder can hold the same fix for several platforms, and only one of them can be installed.
    """

    def fits(result: Result) -> bool:
        return all(each.kind not in ("other_version", "other_build") for each in result.problems)

    # Wheels that fit sort last, so they replace the others of their project.
    chosen = {result.wheel.name: result for result in sorted(results, key=fits)}
    return list(chosen.values())


def print_json(results: list[Result]) -> None:
    """Print the results as JSON, on a line of their own."""
    problems, warned = {}, {}
    for result in results:
        problems[str(result.wheel.path)] = [each._asdict() for each in result.problems]
        warned[str(result.wheel.path)] = [each._asdict() for each in result.warnings]
    print("\n" + json.dumps({"python": sys.executable, "problems": problems, "warnings": warned}))


def print_text(results: list[Result], step: Step) -> None:
    """Print the results for people to read."""
    for wheel, problems, warned in results:
        for warning in warned:
            say(f"warning: {warning.where}: {warning.what}. {warning.hint}")
        verdict = f"{step.failure}:" if problems else step.success
        say(f"{wheel.name} {wheel.version} {verdict.format(sys.executable)}")
        if problems:
            print(describe(problems), flush=True)


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="*", type=Path, help="default: those beside this script")
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument(
        "--before",
        action="store_true",
        help="before the install: check that the wheels may replace what is installed",
    )
    steps.add_argument(
        "--install", action="store_true", help="install the wheels for every user of an image"
    )
    steps.add_argument(
        "--keep-constraints",
        action="store_true",
        help=f"copy the constraints of this user's pip.conf into the {CONSTRAINTS} beside this "
        "script. --install does that too",
    )
    return parser


def read_wheels(paths: list[Path], parser: argparse.ArgumentParser) -> list[ExpectedInstall]:
    """Return the named wheels, or else the mended ones beside this script. Exit on failure."""
    here = Path(__file__).parent
    wheels = []
    for path in paths or sorted(here.glob("*.whl")):
        try:
            wheels.append(ExpectedInstall(path))
        except UNREADABLE_WHEEL as error:
            what = f"{path} cannot be read as a wheel ({error}): build or copy it again"
            parser.error(printable(what))
    if not paths:
        wheels = [wheel for wheel in wheels if wheel.record]
    if not wheels:
        parser.error(printable(f"{here} holds no wheel that wheelmend built: name one"))
    return wheels


def main() -> int:
    """Run the step that the command line names, and return the exit status."""
    parser = make_parser()
    arguments = parser.parse_args()
    wheels = read_wheels(arguments.wheel, parser)
    warnings.simplefilter("ignore")  # Compiling vendor code gives many.
    if sys.path and os.path.realpath(sys.path[0]) == str(Path(__file__).resolve().parent):
        sys.path[0] = ""  # As under `python -m` and `python -c`.

    if arguments.install or arguments.keep_constraints:
        try:
            keep_constraints(wheels, Path(__file__).with_name(CONSTRAINTS))
        except (OSError, subprocess.CalledProcessError) as error:
            parser.error(printable(f"the image's own constraints cannot be kept: {error}"))
    if arguments.keep_constraints:
        return 0

    step = BEFORE if arguments.before else AFTER
    if arguments.install:
        if len({wheel.name for wheel in wheels}) < len(wheels):
            parser.error("there are several wheels of one project: keep the one for this image")
        step = INSTALL
        release_old_pins(wheels)
    results = [run_step(step, wheel) for wheel in wheels]
    if not arguments.wheel:
        results = one_per_project(results)

    if arguments.json:
        print_json(results)
    else:
        print_text(results, step)
    return 1 if any(result.problems for result in results) else 0
