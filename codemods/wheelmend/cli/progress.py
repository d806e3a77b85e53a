"""Shows progress and warnings on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from time import monotonic

from wheelmend.cli.output import one_line, say, say_labelled
from wheelmend.formats.wording import file_size
from wheelmend.progress import Reporter

_QUIET_SECONDS = 1  # Work that ends sooner shows no progress.
_SECONDS_BETWEEN_LINES = 10
_COLUMNS_BESIDE_LABEL = 42  # A short bar, the amount and the speed.

_BAR_LOCK = threading.Lock()  # A terminal shows one bar at a time.


class Terminal(Reporter):
    """Shows a bar on a terminal, and a line now and then in a log."""

    def note(self, message: str) -> None:
        say(message, err=True)

    def warn(self, message: str) -> None:
        say_labelled("warning:", message, colour="yellow", err=True)

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        with _progress_bar(one_line(label), total, counts_bytes=True) as show:
            if show is None:
                self.note(f"{label} ({file_size(total)})" if total else label)
            yield show or (lambda _size: None)

    @contextmanager
    def counted_work(self, label: str, total: int | None) -> Iterator[Callable[[], None]]:
        with closing(_WorkCounter(one_line(label), total)) as counter:
            yield counter.advance


@contextmanager
def _progress_bar(
    label: str, total: int | None, *, counts_bytes: bool = False, done: int = 0
) -> Iterator[Callable[[int], None] | None]:
    """Show a bar on one line of the terminal, for the length of a `with` block.

    Yields:
        A function that advances the bar. None if there is no terminal, or it has a bar already.
    """
    if not sys.stderr.isatty() or not _BAR_LOCK.acquire(blocking=False):
        yield None
        return
    try:
        from rich import console, progress, table

        screen = console.Console(stderr=True, soft_wrap=True)
        columns = [
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=None, table_column=table.Column(ratio=1)),
        ]
        if counts_bytes:
            columns += [progress.DownloadColumn(), progress.TransferSpeedColumn()]
        else:
            columns += [progress.MofNCompleteColumn(), progress.TimeElapsedColumn()]
        label = _shortened(label, screen.width - _COLUMNS_BESIDE_LABEL)
        with progress.Progress(*columns, console=screen, expand=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total, completed=done)
            yield lambda amount: bar.advance(task, amount)
    finally:
        _BAR_LOCK.release()


def _shortened(label: str, width: int) -> str:
    if len(label) <= width:
        return label
    return label[: max(width - 3, 0)] + "..."


class _WorkCounter:
    """Counts finished items, and shows the count once the work has taken a while."""

    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._quiet_until = monotonic() + _QUIET_SECONDS
        self._advance_bar: Callable[[int], None] | None = None
        self._cleanup = ExitStack()
        self._lock = threading.Lock()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            if self._advance_bar:
                self._advance_bar(1)
            elif monotonic() >= self._quiet_until and self._done != self._total:
                self._show()

    def close(self) -> None:
        """End the bar, if there is one."""
        self._cleanup.close()

    def _show(self) -> None:
        bar = _progress_bar(self._label, self._total, done=self._done)
        self._advance_bar = self._cleanup.enter_context(bar)
        if self._advance_bar is None:
            count = f"{self._done} of {self._total}" if self._total else self._done
            say(f"{self._label}: {count}", err=True)
            self._quiet_until = monotonic() + _SECONDS_BETWEEN_LINES
