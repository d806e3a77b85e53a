"""Prints text, tables and progress.

Results go to standard output. Progress, warnings and errors go to standard error.
All text is escaped here, so that neither a terminal nor a CI log reads any of it as a command.
"""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import click

from wheelmend.cli.bars import WorkCounter, progress_bar
from wheelmend.cli.lines import disarmed, escaped, wrapped
from wheelmend.formats.wording import file_size
from wheelmend.progress import Reporter

OUTCOME_COLOURS = {
    "applied": "green",
    "failed": "red",
    "already_applied": "cyan",
    "fixed_upstream": "cyan",
}
_GAP = "  "
_NARROWEST_LAST_COLUMN = 24  # With less room, a long last cell goes below its row.


class Cell(NamedTuple):
    """A table's cell that has a colour of its own."""

    text: str
    colour: str | None


def one_line(text: object) -> str:
    """Return text with single spaces for its line breaks, and its control characters escaped."""
    return escaped(" ".join(str(text).split()))


def say_verbatim(line: str, *, colour: str | None = None, err: bool = False) -> None:
    """Print a line without wrapping it. `err` selects standard error."""
    safe = disarmed(escaped(line))
    click.echo(click.style(safe, fg=colour) if colour else safe, err=err)


def say(text: object = "", *, err: bool = False) -> None:
    """Print one line, wrapped on a terminal. `err` selects standard error.

    A line break at either end gives an empty line. Any other is escaped.
    """
    whole = str(text)
    line = whole.strip("\n")
    before = [""] if whole.startswith("\n") else []
    after = [""] if whole.endswith("\n") else []
    indent = len(line) - len(line.lstrip(" "))
    lines = wrapped(escaped(line), _width(err=err), indent=indent + 2 if indent else 0)
    _write([*before, *lines, *after], err=err)


def say_block(text: str, *, indent: str, err: bool = False) -> None:
    """Print text that is meant to have several lines, such as code or a traceback."""
    for line in text.splitlines():
        say(indent + line, err=err)


def say_labelled(label: str, text: str, *, colour: str | None = None, err: bool = False) -> None:
    """Print one line that begins with a bold label, such as `error:`."""
    indent = len(label) - len(label.lstrip(" ")) + 2
    lines = wrapped(escaped(f"{label} {text}"), _width(err=err), indent=indent)
    _write(lines, styles=[(0, len(label), colour)], bold=True, err=err)


def say_table(rows: Sequence[Sequence[object]], *, indent: str = "", err: bool = False) -> None:
    """Print rows in aligned columns, with outcomes in colour. The last column is wrapped."""
    cells = [list(map(_as_cell, row)) for row in rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        line = indent
        styles = []
        for cell, width in zip(row, widths, strict=True):
            start = len(line)
            line += cell.text.ljust(width) + _GAP
            if cell.colour:
                styles.append((start, start + len(cell.text), cell.colour))
        lines = _wrapped_row(line.rstrip(), start, _width(err=err), indent=len(indent))
        _write(lines, styles=styles, err=err)


def _as_cell(value: object) -> Cell:
    if isinstance(value, Cell):
        return Cell(one_line(value.text), value.colour)
    return Cell(one_line(value), OUTCOME_COLOURS.get(str(value)))


def _wrapped_row(row: str, last_column: int, width: int, *, indent: int) -> list[str]:
    """Return a table's row as lines. `last_column` is the position of its last cell."""
    if len(row) <= width:
        return [row]
    start, last_cell = row[:last_column], row[last_column:]
    room = width - last_column
    longest_word = max(map(len, last_cell.split()), default=0)
    if room >= max(_NARROWEST_LAST_COLUMN, longest_word):
        first, *others = wrapped(last_cell, room, indent=0)
        return [start + first, *(" " * last_column + line for line in others)]
    lines = wrapped(start.rstrip(), width, indent=indent + 4)
    if last_cell:
        lines += wrapped(" " * (indent + 4) + last_cell, width, indent=indent + 4)
    return lines


def _width(*, err: bool) -> int:
    """Return the width to wrap to. A log is not wrapped, so that it can be searched."""
    stream = sys.stderr if err else sys.stdout
    return shutil.get_terminal_size().columns if stream.isatty() else sys.maxsize


def _write(
    lines: Sequence[str],
    *,
    styles: Sequence[tuple[int, int, str | None]] = (),
    bold: bool | None = None,
    err: bool,
) -> None:
    """Print escaped lines at once. `styles` has the start, end and colour of parts of the first."""
    first, *others = map(disarmed, lines)
    for start, end, colour in reversed(styles):
        if start < len(first):
            styled = click.style(first[start:end], fg=colour, bold=bold)
            first = first[:start] + styled + first[end:]
    click.echo("\n".join([first, *others]), err=err)


class Terminal(Reporter):
    """Shows progress on standard error: a bar on a terminal, and a line now and then in a log."""

    def note(self, message: str) -> None:
        say(message, err=True)

    def warn(self, message: str) -> None:
        say_labelled("warning:", message, colour="yellow", err=True)

    @contextmanager
    def transfer(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        with progress_bar(one_line(label), total, counts_bytes=True) as show:
            if show is None:
                self.note(f"{label} ({file_size(total)})" if total else label)
            yield show or (lambda _size: None)

    @contextmanager
    def counted_work(self, label: str, total: int | None) -> Iterator[Callable[[], None]]:
        with closing(WorkCounter(one_line(label), total, say_line=self.note)) as counter:
            yield counter.advance
