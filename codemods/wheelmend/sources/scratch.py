"""Provides temporary folders for intermediate wheels and builds."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelmend.wheels.staging import staging_folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty temporary folder. If the process is killed, the next run removes it."""
    with staging_folder(Path(tempfile.gettempdir())) as folder:
        inner = folder / "scratch"  # `folder` is locked, so a wheel could not be published in it
        inner.mkdir(mode=0o700)
        yield inner
