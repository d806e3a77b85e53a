"""Read unified diffs, in git's format and the plain one.

Text between the files is skipped, as git and patch do. Text that shows a lost change is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from wheelmend.errors import SpecError
from wheelmend.formats.diffs.damage import ORIGINAL, REMAKE, known_damage
from wheelmend.formats.diffs.mailbox import Commit, split_mailbox
from wheelmend.formats.diffs.model import ADDED, CONTEXT, REMOVED, FileDiff, Hunk, has_blob_id
from wheelmend.formats.litter import is_litter
from wheelmend.formats.paths import check_spec_path
from wheelmend.formats.text import lines_with_endings, to_text

HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@(.*)")

_NO_NEWLINE = b"\\"
_SIGNATURE = b"--"  # what ends a mail, before its space
_MAX_QUOTED_WIDTH = 200
_GIT_START = b"diff --git "
_GIT_HEADER = re.compile(
    rb"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.+)"
)
_INDEX = re.compile(r"([0-9a-f]+)\.\.([0-9a-f]+) ?(\d*)")
_BINARY = (b"GIT binary patch", b"Binary files ")
_NOT_FILES = {"120000": "a symbolic link", "160000": "a submodule"}
# What `diff -r` prints in place of a change that it cannot show.
_ONLY_IN = re.compile(rb"Only in (.+?): (.+)")
_DIFFER = re.compile(rb"(?:Binary files|Files|Symbolic links) (.+ and .+) differ")
_OTHER_TYPE = re.compile(rb"File .+ is a .+ while file (.+) is a .+")
# Changes in a form that is not read here. To skip them would lose them.
_UNREADABLE = re.compile(
    rb"diff --(cc|combined) |\*\*\* \d+(,\d+)? \*\*\*\*|(\x1b\[[\d;]*m)+(diff |@@ )"
)
_DAMAGED_HUNK_HEADER = re.compile(rb"@@\W+\d")
NO_FILE = "/dev/null"
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_CONTROL_CODES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
# A tab starts the date. Where the tab became spaces, the date is known by its form.
_DATE = re.compile(
    rb"""\t.*
      | \ +\d{4}-\d\d-\d\d (\ \d\d:\d\d [\d:.]* (\ [-+]\d\d:?\d\d)? )? \ *$   # GNU
      | \ +\w{3}\ \w{3}\ +\d+\ \d\d:\d\d:\d\d\ \d{4} (\ [-+]\d{4})? \ *$      # BSD
    """,
    re.VERBOSE,
)
# `diff -N` dates an absent file at the start of 1970, in the local time zone.
_ABSENT = re.compile(
    rb"""(1970-01-01|1969-12-31) \ \d\d:\d\d:00 (\.0+)? (\ |$)
      | (Thu\ Jan\ +0?1|Wed\ Dec\ 31) \ \d\d:\d\d:00 \ 19(69|70)
      | \(nonexistent\)   # Subversion
    """,
    re.VERBOSE,
)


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

    def at_file_names(self) -> bool:
        """Return whether a `---` line and a `+++` line come next."""
        return self.peek().startswith(b"--- ") and self.peek(1).startswith(b"+++ ")

    def error(self, what: str, hint: str = REMAKE) -> SpecError:
        """Return the error for the next line. A well-known kind of damage is named instead."""
        error = known_damage(self.peek(), self.number)
        if error is None:
            error = SpecError(f"{what} (line {self.number} of the diff)", hint=hint)
            error.details = to_text(self.peek())[:_MAX_QUOTED_WIDTH]
        return error

    def read_hunks(self, *, saved_with_crlf: bool) -> tuple[Hunk, ...]:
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
        if line.rstrip() == _SIGNATURE or is_rule or self.at_file_names():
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


def parse_diff(data: bytes, *, strip: int = 1, prefix: str = "") -> list[FileDiff]:
    """Return the changes to each file in a diff or a mailbox, or raise SpecError.

    A change that cannot be applied, such as one to a binary file, is returned with its `problem`.
    The caller raises that, unless it skips the file.

    Each path loses `strip` leading folders, as in `patch -p`, and then gets the folder `prefix`.
    """
    return [with_wheel_paths(diff, strip=strip, prefix=prefix) for diff in read_files(data)]


def read_files(data: bytes) -> list[FileDiff]:
    """Return what `parse_diff` does, but with the names as the diff spells them."""
    commits = split_mailbox(data)
    diffs = [
        replace(diff, commit=number)
        for number, commit in enumerate(commits)
        for diff in _read_commit(commit)
    ]
    if diffs:
        return diffs
    if kinds := [commit.passed_over for commit in commits if commit.passed_over]:
        hint = "If you mean that diff, save it as a file of its own, without the mail around it."
        raise SpecError(f"this mail is {kinds[0]}, so the diff in it is no patch", hint=hint)
    for number, line in enumerate(data.split(b"\n"), 1):
        if error := known_damage(line, number):
            raise error
    raise SpecError("this holds no unified diff", hint=REMAKE)


def _read_commit(commit: Commit) -> Iterator[FileDiff]:
    """Yield the changes to each file, with the names as the diff spells them."""
    lines = DiffLines(commit.body, first_line=commit.line)
    # Git prints no notices, so in its output a line that looks like one is a commit message.
    may_have_notices = b"\n" + _GIT_START not in b"\n" + commit.body
    has_hunks = has_prose = False
    while not lines.at_end:
        line = lines.peek()
        if line.startswith(_GIT_START):
            if has_prose:
                raise SpecError(
                    f"the diff above line {lines.number} may be part of the commit message",
                    hint="If it is, delete it. If not, delete the text between the two diffs.",
                )
            diff = _read_git_file(lines)
            has_hunks = bool(diff.hunks)
            yield diff
        elif lines.at_file_names() and not _is_commit_message(lines, commit):
            has_hunks = True
            yield _read_plain_file(lines)
        elif HUNK_HEADER.match(line) or _UNREADABLE.match(line):
            raise lines.error("this hunk does not follow a file's `---` and `+++` lines")
        elif _DAMAGED_HUNK_HEADER.match(line):
            raise lines.error("this `@@` line is damaged")
        else:
            if may_have_notices and (notice := _notice(line, lines.number)):
                yield notice
            has_hunks = has_hunks and line.rstrip() != _SIGNATURE
            has_prose |= bool(commit.subject and has_hunks and line.strip())
            lines.take()


def _is_commit_message(lines: DiffLines, commit: Commit) -> bool:
    """Return whether the coming `---` and `+++` lines are only text in a mail."""
    return bool(commit.subject) and not lines.peek(2).startswith(b"@@")


def _read_plain_file(lines: DiffLines) -> FileDiff:
    """Read a file that has no git header."""
    diff = _read_names_and_hunks(lines)
    first = diff.hunks[0]
    if diff.new and len(diff.hunks) == 1 and not first.old and first.old_row == 0:
        return replace(diff, old=None)  # Not every program marks a new file.
    return diff


def _read_names_and_hunks(lines: DiffLines) -> FileDiff:
    """Read the `---` and `+++` lines, and the hunks below them."""
    start = lines.number
    old_text = lines.peek().removeprefix(b"--- ")
    new_text = lines.peek(1).removeprefix(b"+++ ")
    lines.take()
    # No program ends a header in CRLF. If it does end so, all the diff's lines were converted.
    saved_with_crlf = lines.take().endswith(b"\r\n")
    hunks = lines.read_hunks(saved_with_crlf=saved_with_crlf)
    old = name_in_header(old_text, is_empty=not any(hunk.old for hunk in hunks))
    new = name_in_header(new_text, is_empty=not any(hunk.new for hunk in hunks))
    if not old and not new:
        raise SpecError(f"the file at line {start} of the diff has no name", hint=REMAKE)
    return FileDiff(old=old, new=new, hunks=hunks)


def _read_git_file(lines: DiffLines) -> FileDiff:
    """Read a file that starts with `diff --git`."""
    start = lines.number
    names = lines.take().removeprefix(_GIT_START).strip()
    header: dict[str, str] = {}
    while found := _GIT_HEADER.match(lines.peek()):
        header[found[1].decode()] = unquote(found[2].rstrip())
        lines.take()

    is_binary = lines.peek().startswith(_BINARY)
    if lines.at_file_names():
        diff = _read_names_and_hunks(lines)
    else:
        if not is_binary and _needs_hunks(header):
            raise lines.error("the `---` and `+++` lines are missing")
        diff = _file_without_hunks(names, header, start)

    index = _INDEX.match(header.get("index", ""))
    old_blob, new_blob, kept_mode = index.groups() if index else ("", "", "")
    new_mode = header.get("new mode") or header.get("new file mode")
    old_mode = header.get("old mode") or header.get("deleted file mode")
    mode = new_mode or old_mode or kept_mode
    problem = None
    if mode in _NOT_FILES:
        problem = _cannot_apply(f"changes {_NOT_FILES[mode]}", diff.path, start)
    elif is_binary and diff.new:
        problem = _cannot_apply("changes a binary file", diff.path, start)
    return replace(
        diff,
        executable=new_mode.endswith("755") if new_mode else None,
        was_executable=old_mode.endswith("755") if old_mode else None,
        moves="rename from" in header,
        copies="copy from" in header,
        old_blob=old_blob,
        new_blob=new_blob,
        problem=problem,
    )


def _needs_hunks(header: dict[str, str]) -> bool:
    """Return whether a git header is incomplete without changes to the file's lines."""
    if "deleted file mode" in header:
        return False
    if "new file mode" in header:
        index = _INDEX.match(header.get("index", ""))
        return index is not None and not has_blob_id(b"", index[2])
    if "index" in header:
        return True
    return not header.keys() & {"new mode", "rename to", "copy to"}


def _file_without_hunks(names: bytes, header: dict[str, str], line: int) -> FileDiff:
    """Return a change that only git's header describes, such as a rename or a new empty file."""
    source = header.get("rename from") or header.get("copy from")
    target = header.get("rename to") or header.get("copy to")
    pair = name_pair(names, b" ", (source, target) if source and target else None)
    if not pair:
        raise SpecError(f"line {line} of the diff does not name two files", hint=REMAKE)
    return FileDiff(
        old=None if "new file mode" in header else pair[0],
        new=None if "deleted file mode" in header else pair[1],
    )


def _notice(text: bytes, line: int) -> FileDiff | None:
    """Return the change that a notice of `diff -r` stands for, or None for any other text."""
    if found := _ONLY_IN.fullmatch(text):
        name = f"{unquote(found[1]).rstrip('/')}/{unquote(found[2])}"
        problem = SpecError(
            f"the diff says that `{name}` is only on one side, and lacks its lines (line {line})",
            hint="Make it again with `diff -ruN`. If the file does not matter, delete that line.",
        )
    elif found := _DIFFER.fullmatch(text):
        names = name_pair(found[1], b" and ") or [unquote(found[1])]
        name = names[0] if names[-1] == NO_FILE else names[-1]
        problem = _cannot_apply("changes a binary file or a link", name, line)
    elif found := _OTHER_TYPE.fullmatch(text):
        name = unquote(found[1])
        problem = _cannot_apply("changes the type of a file", name, line)
    else:
        return None
    if is_litter(name) or name.endswith(".pyc"):
        return None
    return FileDiff(old=name, new=name, problem=problem)


def _cannot_apply(what: str, name: str, line: int) -> SpecError:
    return SpecError(
        f"the diff {what}, `{name}` (line {line})",
        hint="Exclude it, or take it out. `put_file` and `capture --edited` add files.",
    )


def unquote(name: bytes) -> str:
    """Return a file name. Git and diff put an unusual one in quotes, with C's escapes."""
    quoted = _QUOTED.fullmatch(name)
    return to_text(_ESCAPE.sub(_unescape, quoted[1]) if quoted else name)


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if len(escape) == 3:
        return bytes([int(escape, 8)])
    return bytes([_CONTROL_CODES.get(escape[0], escape[0])])


def name_in_header(text: bytes, *, is_empty: bool) -> str | None:
    """Return the name that follows `---` or `+++`, or None if the file is absent on that side.

    A real file can be dated 1970 too, so the date counts only if that side `is_empty`.
    """
    date = _DATE.search(text)
    if date and is_empty and _ABSENT.match(date[0].strip()):
        return None
    name = unquote(text[: date.start()] if date else text.rstrip())
    return None if name == NO_FILE else name


def name_pair(text: bytes, separator: bytes, ends: tuple[str, str] | None = None) -> list[str]:
    """Return the two names in a line such as `a/my file b/my file`, or [] if that is unclear.

    Args:
        text: Both names.
        separator: What stands between them. A name may contain it too.
        ends: How the two names end, if the file is renamed or copied.
    """
    pairs = []
    for found in re.finditer(separator, text):
        pairs.append([unquote(text[: found.start()]), unquote(text[found.end() :])])
    if len(pairs) == 1:
        return pairs[0]
    for old, new in pairs:
        if ends:
            fits = old.endswith(ends[0]) and new.endswith(ends[1])
        else:
            same_depth = old.count("/") == new.count("/")
            fits = same_depth and old.rpartition("/")[2] == new.rpartition("/")[2]
        if fits or NO_FILE in (old, new):
            return [old, new]
    return []


def with_wheel_paths(diff: FileDiff, *, strip: int, prefix: str) -> FileDiff:
    """Return the diff with paths in the wheel for its names, or else with a `problem`."""
    try:
        old = _wheel_path(diff.old, strip, prefix)
        new = _wheel_path(diff.new, strip, prefix)
    except SpecError as error:
        # The path in the repository is the one that a user would write in `exclude`.
        path = diff.path.split("/", 1)[-1] if strip else diff.path
        return replace(diff, old=path, new=path, problem=error)
    return replace(diff, old=old, new=new)


def _wheel_path(name: str | None, strip: int, prefix: str) -> str | None:
    """Return the path in the wheel for a name in the diff. None stands for no file."""
    if name is None:
        return None
    parts = re.split("/+", name)[strip:]
    if not parts:
        raise SpecError(
            f"`strip = {strip}` leaves nothing of `{name}`",
            hint="Lower `strip`. If the file is not part of the wheel, add it to `exclude`.",
        )
    path = "/".join(part for part in [prefix.strip("/"), *parts] if part not in ("", "."))
    is_absolute = parts[0] == ""
    check_spec_path(name if is_absolute else path)
    return path
