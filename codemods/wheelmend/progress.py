"""How the library tells its caller what is going on, without printing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Receives progress and warnings, from any thread. This one ignores them: subclass it."""

    def note(self, message: str) -> None:
        """A step has begun or ended."""

    def warn(self, message: str) -> None:
        """Something deserves a look, but the work goes on."""

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """A transfer of `total` bytes. Yields a function to call with each chunk's size."""
        yield lambda _size: None


SILENT = Reporter()
