"""Sets up the interpreter for a process of wheelmend's own."""

import dataclasses
import gc
import sys
from functools import cache
from types import CodeType
from typing import Any

_OBJECTS_PER_COLLECTION = 2_000_000  # about 200 MB
_SECONDS_PER_TURN = 0.0005


def tune_interpreter() -> None:
    """Change the settings that cost a command time. None of them changes a result."""
    # Syntax trees are many small objects, and each collection reads them all.
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 50, 100)
    # A thread that feeds another core waits a whole turn for the GIL after each read or write.
    sys.setswitchinterval(_SECONDS_PER_TURN)
    # LibCST has 200 dataclasses. Many have the same fields, and so the same generated methods.
    vars(dataclasses)["exec"] = _exec_compiled_once


def _exec_compiled_once(source: str, *namespaces: Any) -> None:
    exec(_compiled(source), *namespaces)


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<string>", "exec")
