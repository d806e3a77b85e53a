"""Replace literal text."""

import re
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import (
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
from wheelmend.editing.search import UPSTREAM_CHANGED, quoted
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError
from wheelmend.formats.text import encoding_of, nearest_text, newline_of, numbered


class ReplaceText(Edit, frozen=True, kw_only=True, tag="replace_text"):
    """Replaces literal text, for what has no syntax tree: JSON, C++, templates, comments.

    A line break matches the file's own, whatever that is. Nothing else is special.
    """

    file: Files
    match: Annotated[Text, Meta(description="The exact text.")]
    code: Annotated[str, Meta(description="The text that takes its place.")]
    count: Annotated[Number, Meta(description='How often it must occur; `"all"` is once or more.')]

    def check(self, payloads: Payloads) -> None:
        check_location(self.file, None)
        if self.match == self.code:
            raise SpecError("`code` is the same as `match`", hint="Write the new text in `code`.")

    def apply(self, workspace: Workspace) -> Effect:
        files = [
            self._scan(path, workspace.read(path))
            for path in workspace.select(alternatives(self.file))
        ]
        todo = [(file, found) for file in files for found in file.todo]
        results = sum(len(file.results) for file in files)
        if not todo:
            return self._judge_results(files[0], results)
        done = results if self.match in self.code else 0
        if self.count != "all" and (done or len(todo) != self.count):
            made = f", and {done} already replaced" if done else ""
            raise PatchError(
                f"expected {self.count} of {quoted([self.match])}, and found {len(todo)}{made}",
                kind=ErrorKind.HALF_APPLIED if done else ErrorKind.WRONG_COUNT,
                path=todo[0][0].path,
                details="\n".join(file.line_of(found) for file, found in todo[:8]),
                hint="Add text around it until it is unique, or set `count`.",
            )
        for file in files:
            if file.todo:
                workspace.write(file.path, file.replaced())
        return Effect.CHANGED

    def _judge_results(self, first: "_Scan", results: int) -> Effect:
        is_enough = results >= (1 if self.count == "all" else self.count)
        if is_enough and self.code not in self.match:
            return Effect.PRESENT
        error = PatchError(
            f"expected {quoted([self.match])}, and found no match",
            kind=ErrorKind.NO_MATCH,
            path=first.path,
            details=nearest_text(self.match.encode().splitlines(), first.source.splitlines()),
            hint=UPSTREAM_CHANGED,
        )
        raise UnprovenError.like(error) if is_enough or not self.code else error

    def _scan(self, path: str, source: bytes) -> "_Scan":
        old, new = (_encoded(text, path, source) for text in (self.match, self.code))
        todo, results = _occurrences(old, source), _occurrences(new, source) if new else []
        if self.match in self.code:
            todo = [one for one in todo if not any(one.start in done for done in results)]
        return _Scan(path, source, re.sub(rb"\r?\n", newline_of(source), new), todo, results)

    examples = (
        Example(
            "A value in a JSON file",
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
    """Where one file has the old text, and where the new."""

    path: str
    source: bytes
    new: bytes
    todo: list[range]
    results: list[range]

    def replaced(self) -> bytes:
        starts = [0, *(found.stop for found in self.todo)]
        stops = [*(found.start for found in self.todo), len(self.source)]
        return self.new.join(
            self.source[start:stop] for start, stop in zip(starts, stops, strict=True)
        )

    def line_of(self, found: range) -> str:
        row = len(self.source[: found.start + 1].splitlines()) - 1
        return numbered(self.source.splitlines(), row, 1)


def _occurrences(text: bytes, source: bytes) -> list[range]:
    pattern = rb"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, re.split(rb"\r?\n", text)))
    return [range(*found.span()) for found in re.finditer(pattern, source)]


def _encoded(text: str, path: str, source: bytes) -> bytes:
    encoding = encoding_of(path, source)
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        what = f"{quoted([text])} cannot be written in this file's encoding, {encoding}"
        raise PatchError(what, path=path, hint="Write such characters as escapes.") from None
