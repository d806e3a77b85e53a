"""Replace literal text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import (
    UPSTREAM_CHANGED,
    Edit,
    Effect,
    Example,
    Files,
    Number,
    Payloads,
    Text,
    UnprovenError,
    alternatives,
)
from wheelmend.editing.search import MOST_LISTED, quoted
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError
from wheelmend.formats.syntax import means_the_same
from wheelmend.formats.text import (
    encoding_of,
    headings_above,
    invisible_difference,
    nearest_text,
    newline_of,
    numbered,
    to_text,
)

_ANY_LINE_ENDING = rb"(?:\r\n|\r(?!\n)|(?<!\r)\n)"  # never just one half of a CRLF
# Also after a byte order mark. The text comes first, which makes the search much faster.
_AT_LINE_START = rb"%(text)s(?:(?<![^\r\n]%(text)s)|(?<=\A\xef\xbb\xbf%(text)s))"
_LINE_END = rb"(?![^\r\n])"


class ReplaceText(Edit, frozen=True, kw_only=True, tag="replace_text"):
    """Replaces literal text. Use it for JSON, C++, templates, and comments in Python code.

    A line break in `match` matches any line ending. No other character has a special meaning.
    """

    file: Files
    match: Annotated[Text, Meta(description="The exact text to find.")]
    code: Annotated[str, Meta(description="The new text.")]
    count: Annotated[
        Number,
        Meta(
            description='How many times `match` must occur. Default: 1. `"all"` means once or more.'
        ),
    ] = 1
    whole_lines: Annotated[
        bool,
        Meta(description="Match only from the start of a line to the end of a line."),
    ] = False
    cosmetic: Annotated[
        bool,
        Meta(
            description="The edit changes only the layout or the comments of whole lines of "
            "Python. It is skipped wherever it does not fit, or would change more."
        ),
    ] = False
    nested_in: Annotated[
        tuple[Text, ...] | None,
        Meta(
            description="Match only under these lines, outermost first: the `[section]`, and each "
            "line that is indented less. The start of each is enough. `[]` means under none."
        ),
    ] = None

    @property
    def files(self) -> Sequence[str]:
        return alternatives(self.file)

    @property
    def is_cosmetic(self) -> bool:
        return self.cosmetic

    def check(self, payloads: Payloads) -> None:
        check_location(self.file)
        if self.match == self.code:
            raise SpecError("`code` is the same as `match`", hint="Write the new text in `code`.")

    def apply(self, workspace: Workspace) -> Effect:
        if self.cosmetic:
            return self._apply_if_cosmetic(workspace)
        paths = workspace.select(self.files)
        scans = [self._scan(path, workspace.read(path)) for path in paths]
        to_change = [scan for scan in scans if scan.todo]
        if not to_change:
            raise self._nothing_to_replace(scans)
        self._check_count(scans)
        for scan in to_change:
            workspace.write(scan.path, scan.replaced())
        return Effect.CHANGED

    def _apply_if_cosmetic(self, workspace: Workspace) -> Effect:
        """Make the edit if it matches its count, and every file still means the same."""
        scans = [self._scan(path, workspace.read(path)) for path in workspace.existing(self.files)]
        to_change = [scan for scan in scans if scan.todo]
        found = sum(len(scan.todo) for scan in to_change)
        if not found or self.count not in ("all", found):
            return Effect.SATISFIED
        if not all(means_the_same(scan.source, scan.replaced()) for scan in to_change):
            return Effect.SATISFIED
        for scan in to_change:
            workspace.write(scan.path, scan.replaced())
        return Effect.CHANGED

    def _check_count(self, scans: list["_Scan"]) -> None:
        """Raise if `match` does not occur `count` times, or is already replaced in some places."""
        todo = [(scan, found) for scan in scans for found in scan.todo]
        done = 0
        if self.match in self.code:  # otherwise, the new text may be there for another reason
            done = sum(len(scan.results) for scan in scans)
        if self.count == "all" or (len(todo) == self.count and not done):
            return
        what = f"expected {self.count} of {quoted([self.match])}, and found {len(todo)}"
        if done:
            what += f", and {done} already replaced"
        first_scan, first_found = todo[0]
        raise PatchError(
            what,
            kind=ErrorKind.HALF_APPLIED if done else ErrorKind.WRONG_COUNT,
            path=first_scan.path,
            line=first_scan.line_number(first_found),
            details="\n".join(scan.excerpt(found) for scan, found in todo[:MOST_LISTED]),
            hint="Add text around it until it is unique, or set `count`.",
        )

    def _nothing_to_replace(self, scans: list["_Scan"]) -> PatchError:
        """Return the error for an edit that has nothing to do. Its result never proves it made."""
        needed = 1 if self.count == "all" else self.count
        has_result = sum(len(scan.results) for scan in scans) >= needed
        where = "" if self.nested_in is None else " at the place that `nested_in` names"
        advice = invisible_difference(self.match, to_text(scans[0].source))
        error = PatchError(
            f"expected {quoted([self.match])}{where}, and found no match",
            kind=ErrorKind.NO_MATCH,
            path=scans[0].path,
            details=nearest_text(self.match.encode().splitlines(), scans[0].source.splitlines()),
            hint=f"{advice} {UPSTREAM_CHANGED}".strip(),
        )
        if has_result:
            seen = "its replacement stands there already"
            return UnprovenError.like(error, seen=seen, is_likely=self.code not in self.match)
        return error if self.code else UnprovenError.like(error)

    def _scan(self, path: str, source: bytes) -> "_Scan":
        """Find the old and the new text in one file."""
        old = _encode_for_file(self.match, path, source)
        new = _encode_for_file(self.code, path, source)
        whole_lines = self.whole_lines or self.cosmetic
        todo = _occurrences(old, source, whole_lines=whole_lines)
        results = _occurrences(new, source, whole_lines=whole_lines) if new else []
        if self.nested_in is not None:
            todo, results = (_under(self.nested_in, found, source) for found in (todo, results))
        if self.match in self.code:  # the old text inside the new text is not replaced again
            todo = [found for found in todo if not any(found.start in done for done in results)]
        new = re.sub(rb"\r?\n", newline_of(source), new)
        return _Scan(path, source, new, todo, results)

    examples = (
        Example(
            "Change a value in a JSON file",
            """
            file = "acme/tuning.json"
            match = '"warps": 8'
            code = '"warps": 4'
            count = 2
            """,
            {"acme/tuning.json": '{"1": {"warps": 8}, "2": {"warps": 8}}\n'},
            {"acme/tuning.json": '{"1": {"warps": 4}, "2": {"warps": 4}}\n'},
        ),
    )


@dataclass(frozen=True)
class _Scan:
    """The occurrences of the old and the new text in one file.

    Attributes:
        new: The new text, in the file's encoding and with its line endings.
        todo: The byte ranges to replace.
        results: The byte ranges that already hold the new text.
    """

    path: str
    source: bytes
    new: bytes
    todo: list[range]
    results: list[range]

    def replaced(self) -> bytes:
        """Return the content with each range in `todo` replaced."""
        pieces = []
        position = 0
        for found in self.todo:
            pieces += [self.source[position : found.start], self.new]
            position = found.stop
        pieces.append(self.source[position:])
        return b"".join(pieces)

    def line_number(self, found: range) -> int:
        """Return the number of the line on which a range starts, from 1."""
        return len(self.source[: found.start + 1].splitlines())

    def excerpt(self, found: range) -> str:
        """Return the line on which a range starts, with its number."""
        return numbered(self.source.splitlines(), self.line_number(found) - 1, 1)


def _occurrences(text: bytes, source: bytes, *, whole_lines: bool) -> list[range]:
    """Return the byte ranges that hold the text. A line break matches any line ending."""
    lines = [re.escape(line) for line in re.split(rb"\r?\n", text)]
    if whole_lines:
        lines[0] = _AT_LINE_START % {b"text": lines[0]}
        lines[-1] += b"" if text.endswith(b"\n") else _LINE_END
    return [range(*found.span()) for found in re.finditer(_ANY_LINE_ENDING.join(lines), source)]


def _under(wanted: Sequence[str], ranges: list[range], source: bytes) -> list[range]:
    """Return the ranges that start under these headings, and under no others."""
    lines = list(map(to_text, source.splitlines()))
    kept = []
    for found in ranges:
        headings = headings_above(lines, len(source[: found.start + 1].splitlines()) - 1)
        if len(headings) == len(wanted) and all(map(str.startswith, headings, wanted)):
            kept.append(found)
    return kept


def _encode_for_file(text: str, path: str, source: bytes) -> bytes:
    """Return the text in the file's encoding, or raise PatchError."""
    encoding = encoding_of(path, source)
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        what = f"{quoted([text])} cannot be written in this file's encoding, {encoding}"
        raise PatchError(what, path=path, hint="Write such characters as escapes.") from None
