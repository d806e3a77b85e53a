"""Sets up the interpreter for a process of wheelmend's own."""

import gc
import sys

_OBJECTS_PER_COLLECTION = 2_000_000  # about 200 MB
_SECONDS_PER_TURN = 0.0005


def tune_interpreter() -> None:
    """Change the settings that cost a command time. None of them changes a result."""
    # Syntax trees are many small objects, and each collection reads them all.
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 50, 100)
    # A thread that feeds another core waits a whole turn for the GIL after each read or write.
    sys.setswitchinterval(_SECONDS_PER_TURN)
