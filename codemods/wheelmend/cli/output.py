"""Prints text, tables and progress.

Results go to standard output. Progress, warnings and errors go to standard error.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import click

from wheelmend.cli.bars import WorkCounter, progress_bar
from wheelmend.progress import Reporter

OUTCOME_COLOURS = {
    "applied": "green",
    "failed": "red",
    "already_applied": "cyan",
    "fixed_upstream": "cyan",
}


def as_text(text: object) -> str:
    """Return text with its control characters escaped.

    This keeps text from a spec or a package from sending commands to the terminal.
    """
    return "".join(map(_escape_control_character, str(text)))


def _escape_control_character(char: str) -> str:
    if char.isprintable() or char in "\n\t":
        return char
    return char.encode("unicode_escape").decode()


def one_line(text: object) -> str:
    """Return text on one line, with its control characters escaped."""
    return as_text(" ".join(str(text).split()))


def say(text: object = "", *, err: bool = False) -> None:
    """Print a line, with its control characters escaped. `err` selects standard error."""
    click.echo(as_text(text), err=err)


def say_table(rows: Sequence[Sequence[object]], *, indent: str = "", err: bool = False) -> None:
    """Print rows in aligned columns, with outcomes in colour."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = map(_padded_cell, row, widths)
        click.echo((indent + "  ".join(padded)).rstrip(), err=err)


def _padded_cell(cell: str, width: int) -> str:
    padding = " " * (width - len(cell))
    if cell in OUTCOME_COLOURS:
        return click.style(cell, fg=OUTCOME_COLOURS[cell]) + padding
    return cell + padding


class Terminal(Reporter):
    """Shows progress on standard error: a bar on a terminal, and a line now and then in a log."""

    def note(self, message: str) -> None:
        say(message, err=True)

    def warn(self, message: str) -> None:
        click.echo(
            f"{click.style('warning:', fg='yellow', bold=True)} {as_text(message)}", err=True
        )

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        with progress_bar(one_line(label), total, counts_bytes=True) as show:
            if show is None:
                self.note(f"{label} ({total / 1e6:.1f} MB)" if total else label)
            yield show or (lambda _size: None)

    @contextmanager
    def counted_work(self, label: str, total: int | None) -> Iterator[Callable[[], None]]:
        with closing(WorkCounter(one_line(label), total, say_line=self.note)) as counter:
            yield counter.advance
