"""Sets up the interpreter for a process of wheelmend's own."""

import gc
import sys

_OBJECTS_PER_COLLECTION = 2_000_000  # about 200 MB
_SECONDS_PER_TURN = 0.0005


def tune_interpreter() -> None:
    """Make garbage collections rare, and let threads take turns sooner.

    Syntax trees are many small objects, and each collection reads them all.
    A thread that feeds another core waits a whole turn for the GIL after each read or write.
    """
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 50, 100)
    sys.setswitchinterval(_SECONDS_PER_TURN)
