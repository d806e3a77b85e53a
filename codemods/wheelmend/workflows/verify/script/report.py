"""Prints the results. No name from a wheel or from the disk can start a line of its own."""

from __future__ import annotations

import re
from itertools import groupby
from operator import attrgetter

from wheelmend.workflows.verify.script.expected import Problem

PROBLEMS_SHOWN = 20


def describe(problems: list[Problem]) -> str:
    """Return a line for each problem. Consecutive problems with the same hint show it once."""
    lines = []
    for hint, group in groupby(problems[:PROBLEMS_SHOWN], key=attrgetter("hint")):
        lines += [f"{problem.where}: {problem.what}" for problem in group]
        lines.append(f"  {hint}")
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - PROBLEMS_SHOWN:,} more")
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    """Return a line with everything but printable ASCII escaped, so that any terminal can show it.

    A leading `::` is escaped too, because it starts a command in GitHub's logs.
    """
    line = re.sub(r"[^ -~]", lambda match: ascii(match[0])[1:-1], line)
    return re.sub(r"^( *)::", r"\1\\::", line)


def say(line: str) -> None:
    """Print one line."""
    print(printable(line), flush=True)
