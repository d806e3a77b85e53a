"""Step through the lines of a diff, and read its hunks."""

import re

from wheelmend.errors import SpecError
from wheelmend.formats.diffs.damage import ORIGINAL, REMAKE, known_damage
from wheelmend.formats.diffs.model import ADDED, CONTEXT, REMOVED, Hunk
from wheelmend.formats.text import lines_with_endings, to_text

HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@(.*)")

_NO_NEWLINE = b"\\"
_SIGNATURES = (b"-- ", b"--")  # what ends a mail, with its space or trimmed
_MAX_QUOTED_WIDTH = 200


class DiffLines:
    """The lines of a diff, and a position in them."""

    def __init__(self, data: bytes, *, first_line: int) -> None:
        if data and not data.endswith(b"\n"):
            saved_with_crlf = data.count(b"\r\n") == data.count(b"\n")
            data = data.removesuffix(b"\r") + (b"\r\n" if saved_with_crlf else b"\n")
        self._lines = lines_with_endings(data)
        self._first_line = first_line
        self._row = 0

    @property
    def at_end(self) -> bool:
        """Whether every line has been taken."""
        return self._row >= len(self._lines)

    @property
    def number(self) -> int:
        """The number of the next line."""
        return self._first_line + self._row

    def peek(self, ahead: int = 0) -> bytes:
        """Return a coming line without its ending. Past the end, return an empty line."""
        row = self._row + ahead
        return self._lines[row].rstrip(b"\r\n") if row < len(self._lines) else b""

    def take(self) -> bytes:
        """Return the next line with its ending, and move past it."""
        self._row += 1
        return self._lines[self._row - 1]

    def at_file_names(self, ahead: int = 0) -> bool:
        """Return whether a `---` line and a `+++` line come next."""
        return self.peek(ahead).startswith(b"--- ") and self.peek(ahead + 1).startswith(b"+++ ")

    def error(self, what: str, hint: str = REMAKE) -> SpecError:
        """Return the error for the next line. A well-known kind of damage is named instead."""
        error = known_damage(self.peek(), self.number)
        if error is None:
            error = SpecError(f"{what} (line {self.number} of the diff)", hint=hint)
            error.details = to_text(self.peek())[:_MAX_QUOTED_WIDTH]
        return error

    def read_hunks(self, *, saved_with_crlf: bool) -> tuple[Hunk, ...]:
        """Read all the hunks of one file."""
        hunks = []
        while header := HUNK_HEADER.match(self.peek()):
            hunks.append(self._read_hunk(header, saved_with_crlf=saved_with_crlf))
            self._skip_to_next_part(hunks[-1])
        if not hunks:
            raise self.error("a line such as `@@ -1,3 +1,4 @@` must follow the file's names")
        return tuple(hunks)

    def _read_hunk(self, header: re.Match[bytes], *, saved_with_crlf: bool) -> Hunk:
        """Read an `@@` line and as many lines as it counts."""
        start = self.number
        self.take()
        old_start, old_left, new_start, new_left = (int(it or 1) for it in header.groups()[:4])
        old_row = _row(old_start, old_left)
        new_row = _row(new_start, new_left)
        lines = []
        while old_left or new_left:
            # Editors and mail programs trim the space that marks an empty line of context.
            mark = self.peek()[:1] or CONTEXT
            if self.at_end or mark not in (CONTEXT, REMOVED, ADDED):
                raise self._short_hunk(start, only_context_missing=old_left == new_left)
            old_left -= mark != ADDED
            new_left -= mark != REMOVED
            if old_left < 0 or new_left < 0:
                raise self._long_hunk(start)
            text = self.take().removeprefix(mark)
            if saved_with_crlf and text.endswith(b"\r\n"):
                text = text.removesuffix(b"\r\n") + b"\n"
            if self.peek().startswith(_NO_NEWLINE):
                self.take()
                text = text.removesuffix(b"\n")
            lines.append((mark, text))
        hunk = Hunk(tuple(lines), old_row, new_row, header[5].strip(), start)
        if hunk.old == hunk.new:
            raise SpecError(
                f"the hunk at line {start} of the diff changes nothing",
                hint=f"A change to spaces or line endings may have been lost. {ORIGINAL}",
            )
        return hunk

    def _skip_to_next_part(self, hunk: Hunk) -> None:
        """Move past blank lines and spare context. Raise if changes follow that no hunk counts."""
        after_empty_line = False
        while not self.at_end and self.peek()[:1] in (b"", CONTEXT):
            if HUNK_HEADER.match(self.peek().lstrip()):
                raise self.error("this hunk is indented")
            after_empty_line = not self.peek()
            self.take()
        line = self.peek()
        is_rule = after_empty_line and line.startswith(b"---")
        if line in _SIGNATURES or is_rule or self.at_file_names():
            return
        if line.startswith((ADDED, REMOVED)):
            raise self._long_hunk(hunk.line)

    def _long_hunk(self, start: int) -> SpecError:
        return self.error(
            f"the hunk at line {start} has more lines than its `@@` line counts",
            hint="Correct the counts in that `@@` line, or make the diff again.",
        )

    def _short_hunk(self, start: int, *, only_context_missing: bool) -> SpecError:
        if self.at_end:
            cause = "The file may have been cut short."
            if only_context_missing:
                cause = "An editor may have trimmed blank lines from the end of the file."
            return SpecError(
                f"the diff ends before the last line of the hunk at line {start}",
                hint=f"{cause} {ORIGINAL}",
            )
        return self.error(
            f"the hunk at line {start} needs another line that starts with a space, `-` or `+`",
            hint=f"Its counts are wrong, or a line was wrapped or lost its first space. {ORIGINAL}",
        )


def _row(start: int, length: int) -> int:
    """Return the index for a range in an `@@` line. An empty range names the line above it."""
    return max(start - 1, 0) if length else start
