"""Read unified diffs, in git's format and the plain one."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wheelmend.errors import SpecError
from wheelmend.formats.paths import check_spec_path
from wheelmend.formats.text import to_text

if TYPE_CHECKING:
    import unidiff.patch

# The marks that start the lines of a hunk.
CONTEXT, REMOVED, ADDED = " ", "-", "+"
_NO_NEWLINE = "\\"

_REMAKE = "Make it again with `git diff` or `diff -u`."
_NO_FILE = "/dev/null"
_EPOCH = re.compile(r"1970-01-01 |1969-12-31 ")  # the date that `diff -N` gives an absent file
_LINK_MODE = "120000"


@dataclass(frozen=True)
class Hunk:
    """One run of changed lines, with its context.

    Attributes:
        lines: Each line's mark, and its text without the line ending.
        old_row: The index of the hunk's first line in the old file, from 0.
        new_row: The same in the new file.
        heading: What follows the second `@@`, usually the enclosing definition.
        final_newline: Whether the new file ends in a newline, or None if the hunk does not say.
    """

    lines: tuple[tuple[str, bytes], ...]
    old_row: int
    new_row: int
    heading: str
    final_newline: bool | None

    @property
    def old(self) -> list[bytes]:
        """The lines before the change."""
        return [line for mark, line in self.lines if mark != ADDED]

    @property
    def new(self) -> list[bytes]:
        """The lines after the change."""
        return [line for mark, line in self.lines if mark != REMOVED]


@dataclass(frozen=True)
class FileDiff:
    """The changes to one file.

    Attributes:
        old: The path before the change, or None for a new file.
        new: The path after the change, or None for a deleted file.
        hunks: The changes to the contents.
        executable: The new execute bit, or None if it stays as it is.
        moves: Whether two different paths mean a rename. In a plain diff they do not: there,
            either of them may be the file to patch.
        copies: Whether the new file is a copy of the old one, which stays.
    """

    old: str | None
    new: str | None
    hunks: tuple[Hunk, ...]
    executable: bool | None
    moves: bool
    copies: bool

    @property
    def path(self) -> str:
        """The path after the change, or the old path of a deleted file."""
        return self.new or self.old or ""


def parse_diff(data: bytes, *, strip: int = 1, prefix: str = "") -> list[FileDiff]:
    """Return the changes to each file in a diff, or raise SpecError.

    Args:
        data: The diff.
        strip: How many leading folders to drop from each path, as in `patch -p`.
        prefix: A folder to put before each path, after `strip`.
    """
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    # The patched files may have any encoding, so every byte must survive the decoding.
    text = data.removeprefix(BOM_UTF8).decode(errors="surrogateescape").replace("\r\n", "\n")
    if not text.endswith("\n"):
        text += "\n"
    try:
        files = PatchSet(text)
    except (UnidiffParseError, ValueError, AttributeError, UnboundLocalError) as error:
        # unidiff raises the last three for some headers that are out of order.
        what = f"this is not a valid unified diff: {error}".strip()
        raise SpecError(what, hint=_REMAKE) from None
    if not files:
        raise SpecError("this holds no unified diff", hint=_REMAKE)
    return [_file_diff(file, strip, prefix) for file in files]


def _file_diff(file: "unidiff.patch.PatchedFile", strip: int, prefix: str) -> FileDiff:
    """Convert unidiff's file. Raise SpecError for a change that cannot be applied to a wheel."""
    if file.is_binary_file or _LINK_MODE in (file.source_mode, file.target_mode):
        raise SpecError(
            f"the diff changes a binary file or a link, `{file.path}`",
            hint="Take it out of the diff, and use `put_file`.",
        )
    old = _wheel_path(file.source_file, file.source_timestamp, strip, prefix)
    new = _wheel_path(file.target_file, file.target_timestamp, strip, prefix)
    if old is None and new is None:
        raise SpecError("a file in the diff has no name", hint=_REMAKE)

    executable = None
    if file.target_mode not in (None, file.source_mode):
        executable = str(file.target_mode).endswith("755")
    header = str(file.patch_info or "")
    is_git = bool(re.search(r"(?m)^diff --git ", header))
    copies = bool(re.search(r"(?m)^copy from ", header))
    hunks = tuple(_hunk(hunk) for hunk in file)
    return FileDiff(old, new, hunks, executable, moves=is_git and not copies, copies=copies)


def _wheel_path(name: str, timestamp: str | None, strip: int, prefix: str) -> str | None:
    """Return the path in the wheel for a name in the diff, or None if it stands for no file."""
    if name == _NO_FILE or _EPOCH.match(timestamp or ""):
        return None
    if name.startswith('"'):  # Git quotes unusual names, with C's escapes.
        escaped = name.strip('"').encode(errors="surrogateescape")
        name = to_text(re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, escaped))
    parts = re.split("/+", name)[strip:]
    if not parts:
        raise SpecError(f"`strip = {strip}` leaves nothing of `{name}`", hint="Lower `strip`.")
    path = "/".join(part for part in [prefix.strip("/"), *parts] if part not in ("", "."))
    is_absolute = parts[0] == ""
    check_spec_path(name if is_absolute else path)
    return path


def _unescape(match: re.Match[bytes]) -> bytes:
    """Return the byte for an escape: three octal digits, or a character that stands for itself."""
    escape = match[1]
    return bytes([int(escape, 8)]) if len(escape) == 3 else escape


def _hunk(hunk: "unidiff.patch.Hunk") -> Hunk:
    """Convert unidiff's hunk."""
    lines: list[tuple[str, bytes]] = []
    final_newline = None
    previous_mark = None
    for line in hunk:
        if line.line_type == _NO_NEWLINE:
            # This is about the line above. If only the old side lacks the newline, the new has it.
            final_newline = previous_mark == REMOVED
        elif line.line_type in (CONTEXT, REMOVED, ADDED):
            text = line.value.removesuffix("\n").encode(errors="surrogateescape")
            lines.append((line.line_type, text))
            previous_mark = line.line_type
    old_row = _row(hunk.source_start, hunk.source_length)
    new_row = _row(hunk.target_start, hunk.target_length)
    return Hunk(tuple(lines), old_row, new_row, hunk.section_header, final_newline)


def _row(start: int, length: int) -> int:
    """Return the index for a range in an `@@` line. An empty range names the line above it."""
    return start - 1 if length else start
