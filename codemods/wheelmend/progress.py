"""Passes progress and warnings to the caller, since the library never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Receives progress and warnings.

    This class ignores them: subclass it to show them. Its methods may be called from any thread.
    """

    def note(self, message: str) -> None:
        """Receive a message that a step has begun or ended."""

    def warn(self, message: str) -> None:
        """Receive a warning. The work continues."""

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Follow a transfer, such as a download, for the length of a `with` block.

        Args:
            label: What is being transferred.
            total: Its size in bytes, or None if that is unknown.

        Yields:
            A function that is called with the size of each chunk.
        """
        yield lambda _size: None

    @contextmanager
    def counted_work(self, label: str, total: int | None) -> Iterator[Callable[[], None]]:
        """Follow work that is done item by item, for the length of a `with` block.

        Args:
            label: What is being done, such as "Capturing files".
            total: The number of items, or None if that is unknown.

        Yields:
            A function that is called each time an item is done.
        """
        yield lambda: None


SILENT = Reporter()
