"""The journal: a file in which a check's process reports events to wheelmend.

Each event is one line of JSON, written at once, so that a crash loses none.
"""

from __future__ import annotations

import json
from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Kind(str, Enum):
    """The kinds of event."""

    STARTED = "started"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # or in another way not run to a verdict
    ERROR = "error"  # outside a test's body: in collection or in a fixture
    MISSING = "missing"  # the check needs a package that is not installed
    DESELECTED = "deselected"  # by -k
    WANTS_PYTEST = "wants_pytest"  # the message is the version of Python
    WANTS_LIBRARIES = "wants_libraries"
    FINISHED = "finished"


class Event(NamedTuple):
    """One thing that happened during a check.

    Attributes:
        test: The name of the test, if it happened in one.
        both_sides: Whether that test is marked `both_sides`.
        message: The error or the reason, in one line.
        details: pytest's report of the error.
        package: What could not be imported, if that is the cause.
        by_package: Whether that import is in the package under test, and not in the check.
    """

    kind: Kind
    test: str = ""
    both_sides: bool = False
    message: str = ""
    details: str = ""
    package: str = ""
    by_package: bool = False


def append(journal: Path, event: Event) -> None:
    with journal.open("a", encoding="ascii") as file:
        file.write(json.dumps(event) + "\n")


def read(journal: Path) -> list[Event]:
    """Return a journal's events. A last line that was only partly written is left out."""
    *lines, _unfinished = journal.read_text(encoding="ascii").split("\n")
    events = []
    for line in lines:
        kind, *other_fields = json.loads(line)
        events.append(Event(Kind(kind), *other_fields))
    return events
