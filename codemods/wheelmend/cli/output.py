"""Printing. Results go to standard output; progress, warnings and errors to standard error."""

import json
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from wheelmend.errors import WheelmendError
from wheelmend.progress import Reporter

_LONG_PLACE = 100
OUTCOME_COLOURS = {
    "applied": "green",
    "failed": "red",
    "already_applied": "cyan",
    "fixed_upstream": "cyan",
}


def as_text(text: object) -> str:
    """With control characters spelled out, so that a spec or a package cannot steer a terminal."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else char.encode("unicode_escape").decode()
        for char in str(text)
    )


def one_line(text: object) -> str:
    return as_text(" ".join(str(text).split()))


def say(text: object = "", *, err: bool = False) -> None:
    click.echo(as_text(text), err=err)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_table(rows: Sequence[Sequence[object]], *, indent: str = "", err: bool = False) -> None:
    """Aligned columns, with outcomes in their colours."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [
            click.style(cell, fg=OUTCOME_COLOURS[cell]) + " " * (width - len(cell))
            if cell in OUTCOME_COLOURS
            else cell.ljust(width)
            for cell, width in zip(row, widths, strict=True)
        ]
        click.echo((indent + "  ".join(padded)).rstrip(), err=err)


def say_error(error: WheelmendError, *, label: str = "error") -> None:
    separator = ":\n  " if len(error.where) > _LONG_PLACE else ": "
    headline = separator.join(filter(None, [error.where, error.what]))
    click.echo(f"{click.style(f'{label}:', fg='red', bold=True)} {as_text(headline)}", err=True)
    for line in error.details.splitlines():
        say(f"  {line}", err=True)
    if error.hint:
        click.echo(f"  {click.style('next:', bold=True)} {as_text(error.hint)}", err=True)


class Terminal(Reporter):
    """Shows progress on standard error: a bar on a terminal, and one line in a log."""

    def __init__(self) -> None:
        self._one_bar = threading.Lock()

    def note(self, message: str) -> None:
        say(message, err=True)

    def warn(self, message: str) -> None:
        click.echo(
            f"{click.style('warning:', fg='yellow', bold=True)} {as_text(message)}", err=True
        )

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty() or not self._one_bar.acquire(blocking=False):
            self.note(f"{label} ({total / 1e6:.1f} MB)" if total else label)
            yield lambda _size: None
            return
        from rich import console, progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
        )
        try:
            with progress.Progress(*columns, console=console.Console(stderr=True)) as bar:
                task = bar.add_task(one_line(label), total=total)
                yield lambda size: bar.advance(task, size)
        finally:
            self._one_bar.release()
