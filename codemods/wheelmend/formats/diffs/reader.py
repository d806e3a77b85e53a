"""Reading unified diffs, in git's format and the plain one."""

import codecs
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wheelmend.errors import SpecError
from wheelmend.formats.paths import check_spec_path

if TYPE_CHECKING:
    import unidiff.patch

_REMAKE = "Make it again with `git diff` or `diff -u`."
_NO_FILE = "/dev/null"
_EPOCH = re.compile(r"1970-01-01 |1969-12-31 ")  # how `diff -N` marks an absent file


@dataclass(frozen=True)
class Hunk:
    """Lines without their endings, each with its mark: a space, `-` or `+`."""

    lines: tuple[tuple[str, bytes], ...]
    old_row: int
    new_row: int
    heading: str
    final_newline: bool | None  # None: the hunk says nothing of the file's last line ending

    @property
    def old(self) -> list[bytes]:
        return [line for mark, line in self.lines if mark != "+"]

    @property
    def new(self) -> list[bytes]:
        return [line for mark, line in self.lines if mark != "-"]


@dataclass(frozen=True)
class FileDiff:
    """The changes to one file. `old` is None for a new file, and `new` for a deleted one."""

    old: str | None
    new: str | None
    hunks: tuple[Hunk, ...]
    executable: bool | None
    moves: bool  # git renamed it; in a plain diff, two names are only two guesses
    copies: bool


def parse_diff(data: bytes, *, strip: int = 1, prefix: str = "") -> list[FileDiff]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    text = data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape").replace("\r\n", "\n")
    try:
        files = PatchSet(text if text.endswith("\n") else f"{text}\n")
    except (UnidiffParseError, ValueError, AttributeError, UnboundLocalError) as error:
        # The last three are how unidiff meets some headers out of order.
        raise SpecError(
            f"this is not a valid unified diff: {error}".strip(), hint=_REMAKE
        ) from None
    if not files:
        raise SpecError("this holds no unified diff", hint=_REMAKE)
    diffs = []
    for file in files:
        info = str(file.patch_info or "")
        if file.is_binary_file or "120000" in (file.source_mode, file.target_mode):
            raise SpecError(
                f"the diff changes a binary file or a link, `{file.path}`",
                hint="Take it out of the diff, and use `put_file`.",
            )
        is_git = bool(re.search(r"(?m)^diff --git ", info))
        old, new = (
            None
            if name == _NO_FILE or _EPOCH.match(stamp or "")
            else _wheel_path(name, strip, prefix)
            for name, stamp in (
                (file.source_file, file.source_timestamp),
                (file.target_file, file.target_timestamp),
            )
        )
        if old is None and new is None:
            raise SpecError("a file in the diff has no name", hint=_REMAKE)
        mode_changes = file.target_mode not in (None, file.source_mode)
        executable = str(file.target_mode).endswith("755") if mode_changes else None
        copies = bool(re.search(r"(?m)^copy from ", info))
        hunks = tuple(map(_hunk, file))
        diffs.append(FileDiff(old, new, hunks, executable, is_git and not copies, copies))
    return diffs


def _wheel_path(name: str, strip: int, prefix: str) -> str:
    if name.startswith('"'):  # git quotes unusual names, with C's escapes
        escaped = name.strip('"').encode(errors="surrogateescape")
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, escaped).decode(errors="replace")
    steps = re.split("/+", name)[strip:]
    if not steps:
        raise SpecError(f"`strip = {strip}` leaves nothing of `{name}`", hint="Lower `strip`.")
    path = "/".join(step for step in [prefix.strip("/"), *steps] if step not in ("", "."))
    check_spec_path(path if steps[0] else name)
    return path


def _unescape(found: re.Match[bytes]) -> bytes:
    return bytes([int(found[1], 8)]) if len(found[1]) == 3 else found[1]


def _hunk(hunk: "unidiff.patch.Hunk") -> Hunk:
    lines: list[tuple[str, bytes]] = []
    final_newline = None
    for line in hunk:
        if line.line_type == "\\":  # "No newline at end of file", of the line above
            final_newline = bool(lines) and lines[-1][0] == "-"
        elif line.line_type in (" ", "-", "+"):
            lines.append(
                (line.line_type, line.value.removesuffix("\n").encode(errors="surrogateescape"))
            )
    # A row counts from 1, but names the line above when its side of the hunk is empty.
    old_row = hunk.source_start - bool(hunk.source_length)
    new_row = hunk.target_start - bool(hunk.target_length)
    return Hunk(tuple(lines), old_row, new_row, hunk.section_header, final_newline)
