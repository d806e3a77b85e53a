"""Writes Markdown for CI summaries. Text from a spec or a package is always escaped."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wheelmend.cli.output import escaped, one_line, say_verbatim

# An underscore inside a word is no markup. `@`, `#`, `://` and `www.` would become links.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~#$@]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE
)
# What would start a list, or underline a heading, at the beginning of a line.
_BLOCK_MARKER = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


def text(value: object) -> str:
    """Return a value as one line with all markup escaped, for a paragraph, heading or table."""
    plain = _MARKUP.sub(r"\\\g<0>", one_line(value))
    return _BLOCK_MARKER.sub(r"\1\\\2", plain)


def heading(title: object, level: int) -> str:
    """Return a heading. Level 1 is the largest."""
    return f"{'#' * level} {text(title)}"


def bullets(items: Iterable[object]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)


def code_block(value: object, language: str = "text") -> str:
    """Return a code block whose fence is longer than any run of backticks inside it."""
    content = "\n".join(map(escaped, str(value).split("\n")))
    fence = "```"
    while fence in content:
        fence += "`"
    return f"{fence}{language}\n{content}\n{fence}"


def side_by_side(diffs: Mapping[str, str]) -> str:
    """Return diffs in columns, below their titles. Only a table in HTML can hold code blocks."""
    titles = "".join(f"<th>{text(title)}</th>" for title in diffs)
    cells = "".join(
        f'<td valign="top">\n\n{code_block(diff, "diff")}\n\n</td>' for diff in diffs.values()
    )
    return f"<table><tr>{titles}</tr><tr>{cells}</tr></table>"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return a table, with the outcome `failed` in bold."""
    lines: list[Iterable[str]] = [
        map(text, header),
        ["---"] * len(header),
        *(map(_cell, row) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(value: object) -> str:
    return "**failed**" if str(value) == "failed" else text(value)


def say(blocks: Iterable[str]) -> None:
    """Print blocks, each followed by an empty line, so that another summary can be appended."""
    for block in list(filter(None, blocks)):
        for line in f"{block}\n".split("\n"):
            say_verbatim(line)
