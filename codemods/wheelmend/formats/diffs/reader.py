"""Read unified diffs, in git's format and the plain one.

Text between the files is skipped, as git and patch do. Text that shows a lost change is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from wheelmend.errors import SpecError
from wheelmend.formats.diffs.damage import REMAKE, known_damage
from wheelmend.formats.diffs.lines import HUNK_HEADER, DiffLines
from wheelmend.formats.diffs.mailbox import Commit, split_mailbox
from wheelmend.formats.diffs.model import FileDiff, has_blob_id
from wheelmend.formats.diffs.names import (
    NO_FILE,
    name_in_header,
    name_pair,
    unquote,
    with_wheel_paths,
)
from wheelmend.formats.litter import is_litter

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


def parse_diff(data: bytes, *, strip: int = 1, prefix: str = "") -> list[FileDiff]:
    """Return the changes to each file in a diff or a mailbox, or raise SpecError.

    A change that cannot be applied, such as one to a binary file, is returned with its `problem`.
    The caller raises that, unless it skips the file.

    Args:
        data: The diff.
        strip: How many leading folders to drop from each path, as in `patch -p`.
        prefix: A folder to put before each path, after `strip`.
    """
    diffs = []
    for number, commit in enumerate(split_mailbox(data)):
        for diff in _read_commit(commit):
            diffs.append(with_wheel_paths(replace(diff, commit=number), strip=strip, prefix=prefix))
    if diffs:
        return diffs
    for number, line in enumerate(data.split(b"\n"), 1):
        if error := known_damage(line, number):
            raise error
    raise SpecError("this holds no unified diff", hint=REMAKE)


def _read_commit(commit: Commit) -> Iterator[FileDiff]:
    """Yield the changes to each file, with the names as the diff spells them."""
    lines = DiffLines(commit.body, first_line=commit.line)
    # Git prints no notices, so in its output a line that looks like one is a commit message.
    may_have_notices = b"\n" + _GIT_START not in b"\n" + commit.body
    while not lines.at_end:
        line = lines.peek()
        if line.startswith(_GIT_START):
            yield _read_git_file(lines)
        elif lines.at_file_names() and not _is_commit_message(lines, commit):
            yield _read_plain_file(lines)
        elif HUNK_HEADER.match(line) or _UNREADABLE.match(line):
            raise lines.error("this hunk does not follow a file's `---` and `+++` lines")
        elif _DAMAGED_HUNK_HEADER.match(line):
            raise lines.error("this `@@` line is damaged")
        else:
            if may_have_notices and (notice := _notice(line, lines.number)):
                yield notice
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
    mode = new_mode or header.get("deleted file mode") or kept_mode
    problem = None
    if mode in _NOT_FILES:
        problem = _cannot_apply(f"changes {_NOT_FILES[mode]}", diff.path, start)
    elif is_binary and diff.new:
        problem = _cannot_apply("changes a binary file", diff.path, start)
    return replace(
        diff,
        executable=new_mode.endswith("755") if new_mode else None,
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
        hint="Take it out of the diff, or `exclude` it in `apply_diff`. `put_file` adds any file.",
    )
