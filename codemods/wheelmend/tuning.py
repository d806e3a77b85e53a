"""Sets up the interpreter for wheelmend's work."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_COLLECTION = 2_000_000  # about 200 MB
_SECONDS_PER_TURN = 0.0005


def tune_interpreter() -> None:
    """Change the settings that cost time, in a process of our own. None changes a result."""
    # Syntax trees are many small objects, and each collection reads them all.
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 50, 100)
    # A thread that feeds another core waits a whole turn for the GIL after each read or write.
    sys.setswitchinterval(_SECONDS_PER_TURN)


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Pause the collector. An audit makes millions of objects, and frees most of them itself."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
