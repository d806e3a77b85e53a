"""Markdown for CI summaries. Text from a spec or a package stays text in it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from wheelmend.cli.output import as_text, one_line
from wheelmend.errors import WheelmendError

# An underscore inside a word is no markup. `@`, `#`, `://` and `www.` would become links.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~#$@]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE
)
_BLOCK_MARKER = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")

option = click.option(
    "--markdown", "as_markdown", is_flag=True, help="Print the result as Markdown."
)


def refuse_both_formats(as_json: bool, as_markdown: bool) -> None:
    if as_json and as_markdown:
        raise click.UsageError("--json and --markdown exclude each other.")


def text(value: object) -> str:
    """One line that renders as itself, in a paragraph, a heading or a table."""
    return _BLOCK_MARKER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(value)))


def heading(title: object, level: int) -> str:
    return f"{'#' * level} {text(title)}"


def bullets(items: Iterable[object]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)


def code_block(value: object) -> str:
    content = as_text(value)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}text\n{content}\n{fence}"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return "**failed**" if str(value) == "failed" else text(value)

    lines = [map(text, header), ["---"] * len(header), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def say(blocks: Iterable[str]) -> None:
    """Ends with an empty line, so that one summary can be appended to another."""
    click.echo("".join(f"{block}\n\n" for block in blocks if block), nl=False)


@contextmanager
def summarising_errors(enabled: bool, title: str) -> Iterator[None]:
    """A job that asked for a summary gets one also when the command fails."""
    try:
        yield
    except WheelmendError as error:
        if enabled:
            say([heading(title, 2), code_block(error)])
        raise
