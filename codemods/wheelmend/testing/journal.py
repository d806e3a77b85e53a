"""What a check's process tells wheelmend: one JSON line per event, so that a crash loses none."""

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
    SKIPPED = "skipped"
    ERROR = "error"  # outside a test's body: in collection or in a fixture
    MISSING = "missing"  # the check needs a package that is not installed
    WANTS_LIBRARIES = "wants_libraries"
    FINISHED = "finished"


class Event(NamedTuple):
    """`package` names what could not be imported, if that is why it happened."""

    kind: Kind
    test: str = ""
    both_sides: bool = False
    message: str = ""
    details: str = ""
    package: str = ""


def append(journal: Path, event: Event) -> None:
    with journal.open("a", encoding="ascii") as file:
        file.write(json.dumps(event) + "\n")


def read(journal: Path) -> list[Event]:
    """The events, without one that a kill cut short."""
    *lines, _unfinished = journal.read_text(encoding="ascii").split("\n")
    return [Event(Kind(kind), *rest) for kind, *rest in map(json.loads, lines)]
