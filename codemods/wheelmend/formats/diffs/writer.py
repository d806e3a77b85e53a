"""Write changes as a unified diff that `git apply` and `patch -p1` accept."""

import base64
import re
import string
import zlib
from collections.abc import Callable, Iterator, Mapping
from difflib import diff_bytes, unified_diff

from wheelmend.formats.diffs.model import blob_id
from wheelmend.formats.text import lines_with_endings

_NO_FILE = b"/dev/null"
_NO_FINAL_NEWLINE = b"\n\\ No newline at end of file\n"

# Printable ASCII, except the space, the quote and the backslash.
_PLAIN_NAME = re.compile(rb"[!#-\[\]-~]+")
_NEEDS_ESCAPE = re.compile(rb"[^ !#-\[\]-~]")

# A line of a binary patch starts with a letter that says how many bytes it holds: A is 1, z is 52.
_LENGTH_LETTERS = (string.ascii_uppercase + string.ascii_lowercase).encode()


def write_diff(
    files: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    *,
    was_executable: Callable[[str], bool],
    executable: Mapping[str, bool],
) -> bytes:
    """Return the diff of some changes. Binary files are in git's format, which `patch` rejects.

    Args:
        files: The files before the changes, by path.
        changes: The new contents of each changed path, or None if the file is deleted.
        was_executable: Says whether one of `files` has its execute bit set.
        executable: The new execute bit of each changed path that sets one.
    """
    parts: list[bytes] = []
    for path, new in changes.items():
        old = files.get(path)
        old_bit = old is not None and was_executable(path)
        new_bit = executable.get(path, old_bit)
        parts += _file_diff(path, old, new, old_mode=_mode(old_bit), new_mode=_mode(new_bit))
    return b"".join(parts)


def _file_diff(
    path: str, old: bytes | None, new: bytes | None, *, old_mode: bytes, new_mode: bytes
) -> Iterator[bytes]:
    """Yield the lines of one file's diff. None stands for a file that does not exist."""
    old_name = _quoted(f"a/{path}")
    new_name = _quoted(f"b/{path}")
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if old is None:
        old_name = _NO_FILE
        yield b"new file mode %s\n" % new_mode
    elif new is None:
        new_name = _NO_FILE
        yield b"deleted file mode %s\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %s\nnew mode %s\n" % (old_mode, new_mode)
    if old == new:
        return

    yield b"index %s..%s\n" % (_blob_id(old), _blob_id(new))
    old_content = old or b""
    new_content = new or b""
    if b"\0" in old_content or b"\0" in new_content:
        yield from _binary_patch(new_content)
        return
    old_lines = lines_with_endings(old_content)
    new_lines = lines_with_endings(new_content)
    for line in diff_bytes(unified_diff, old_lines, new_lines, old_name, new_name):
        yield line if line.endswith(b"\n") else line + _NO_FINAL_NEWLINE


def _mode(executable: bool) -> bytes:
    return b"100755" if executable else b"100644"


def _quoted(name: str) -> bytes:
    """Return a file name as git writes it: in quotes and with escapes, unless it is plain."""
    raw = name.encode()
    if _PLAIN_NAME.fullmatch(raw):
        return raw
    return b'"%s"' % _NEEDS_ESCAPE.sub(_octal_escape, raw)


def _octal_escape(match: re.Match[bytes]) -> bytes:
    return b"\\%03o" % ord(match[0])


def _blob_id(content: bytes | None) -> bytes:
    """Return git's id for these contents. Git needs it to apply a binary patch."""
    if content is None:
        return b"0" * 40
    return blob_id(content).encode()


def _binary_patch(content: bytes) -> Iterator[bytes]:
    """Yield the lines of a binary patch that holds the whole new file."""
    yield b"GIT binary patch\nliteral %d\n" % len(content)
    packed = zlib.compress(content)
    line_length = len(_LENGTH_LETTERS)
    for start in range(0, len(packed), line_length):
        chunk = packed[start : start + line_length]
        yield b"%c%s\n" % (_LENGTH_LETTERS[len(chunk) - 1], base64.b85encode(chunk, pad=True))
    yield b"\n"
