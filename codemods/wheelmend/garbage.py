"""Sets the garbage collector for a process of wheelmend's own."""

import gc

_OBJECTS_PER_COLLECTION = 2_000_000  # about 200 MB


def collect_garbage_seldom() -> None:
    """Make collections rare. Syntax trees are many small objects, and each pass reads them all."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 50, 100)
