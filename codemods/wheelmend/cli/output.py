"""Prints text and tables.

Results go to standard output. Progress, warnings and errors go to standard error.
All text is escaped here, so that neither a terminal nor a CI log reads any of it as a command.
"""

import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import click

# GitHub's log reads `::name::` as a command at the start of a line, and `##[name]` anywhere.
_LOG_COMMAND = re.compile(r"^\s*(?=::)|##(?:vso)?(?=\[)")
# What a user may copy: code in backticks, or an indented command line.
_TO_COPY = re.compile(r"`[^`]*`|^ +(?:wheelmend|pip|uv|python3?|make|git|docker|podman) .*")
_OUTCOME_COLOURS = {
    "applied": "green",
    "failed": "red",
    "already_applied": "cyan",
    "fixed_upstream": "cyan",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_NARROWEST_COLUMN = 24  # With less room, a long last cell goes below its row.


class Cell(NamedTuple):
    """A table's cell that has a colour of its own."""

    text: str
    colour: str | None


def escaped(text: object) -> str:
    """Return text with its line breaks and other control characters escaped.

    Text from a spec or a package then cannot start a line, or send commands to the terminal.
    """
    return "".join(
        char if char.isprintable() or char == "\t" else char.encode("unicode_escape").decode()
        for char in str(text)
    )


def one_line(text: object) -> str:
    """Return text with single spaces for its line breaks, and its control characters escaped."""
    return escaped(" ".join(str(text).split()))


def say(text: object = "", *, err: bool = False) -> None:
    """Print one line, wrapped on a terminal. `err` selects standard error.

    A line break at either end gives an empty line. Any other is escaped.
    """
    whole = str(text)
    line = whole.strip("\n")
    indent = len(line) - len(line.lstrip(" "))
    lines = _wrapped(line, _width(err=err), indent=indent + 2 if indent else 0)
    before = [""] if whole.startswith("\n") else []
    after = [""] if whole.endswith("\n") else []
    click.echo("\n".join([*before, *lines, *after]), err=err)


def say_verbatim(line: str, *, colour: str | None = None, err: bool = False) -> None:
    """Print one line without wrapping it."""
    click.echo(_coloured(_disarmed(escaped(line)), colour), err=err)


def say_block(text: str, *, indent: str, err: bool = False) -> None:
    """Print text that is meant to have several lines, such as code or a traceback."""
    for line in text.splitlines():
        say(indent + line, err=err)


def say_list(title: str, lines: Sequence[object]) -> None:
    """Print a title and its lines, indented. Without lines, print nothing."""
    if lines:
        say(title)
        for line in lines:
            say(f"  {line}")


def say_labelled(label: str, text: str, *, colour: str | None = None, err: bool = False) -> None:
    """Print one line that begins with a bold label, such as `error:`."""
    indent = len(label) - len(label.lstrip(" ")) + 2
    lines = "\n".join(_wrapped(f"{label} {text}", _width(err=err), indent=indent))
    click.echo(lines.replace(label, click.style(label, fg=colour, bold=True), 1), err=err)


def say_table(rows: Sequence[Sequence[object]], *, indent: str = "", err: bool = False) -> None:
    """Print rows in aligned columns, with outcomes in colour. The last column is wrapped."""
    cells = [list(map(_as_cell, row)) for row in rows]
    widths = [max(len(cell.text) for cell in column) + 2 for column in zip(*cells, strict=True)]
    for *others, last in cells:
        start = indent
        for cell, width in zip(others, widths, strict=False):
            start += _coloured(cell.text, cell.colour) + " " * (width - len(cell.text))
        margin = len(click.unstyle(start))
        if _width(err=err) - margin < min(len(last.text), _NARROWEST_COLUMN):
            margin = len(indent) + 4
            start = f"{start.rstrip()}\n{' ' * margin}"
        lines = _wrapped(last.text, _width(err=err) - margin, indent=0)
        column = f"\n{' ' * margin}".join(_coloured(line, last.colour) for line in lines)
        click.echo((start + column).rstrip(), err=err)


def say_diff(diff: bytes) -> None:
    """Print a diff: in colour on a terminal, and else its exact bytes, as for `git apply`."""
    if not sys.stdout.isatty():
        click.echo(diff, nl=False)
        return
    for line in diff.decode(errors="replace").splitlines():
        say_verbatim(line, colour=_DIFF_COLOURS.get(line[:1]))


def _as_cell(value: object) -> Cell:
    text, colour = value if isinstance(value, Cell) else (value, _OUTCOME_COLOURS.get(str(value)))
    return Cell(_disarmed(one_line(text)), colour)


def _coloured(text: str, colour: str | None) -> str:
    return click.style(text, fg=colour) if colour and text else text


def _disarmed(line: str) -> str:
    """Return a line with a backslash in whatever a CI log would read as a command."""
    return _LOG_COMMAND.sub(r"\g<0>\\", line)


def _width(*, err: bool) -> int:
    """Return the width to wrap to. A log is not wrapped, so that it can be searched."""
    stream = sys.stderr if err else sys.stdout
    return shutil.get_terminal_size().columns if stream.isatty() else sys.maxsize


def _wrapped(text: str, width: int, *, indent: int) -> list[str]:
    """Return text as lines that are safe to print. All but the first are indented.

    Words and commands stay whole. The terminal folds a long one, and it can still be copied.
    """
    line = escaped(text)
    if len(line) <= width:
        return [_disarmed(line)]
    glued = _TO_COPY.sub(lambda match: match[0].replace(" ", "\0"), line)
    lines = textwrap.wrap(
        glued,
        max(width, _NARROWEST_COLUMN),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [_disarmed(part.replace("\0", " ")) for part in lines]
