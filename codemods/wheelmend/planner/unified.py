"""A plan's changes as a unified diff that `git apply` and `patch -p1` take."""

import base64
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from difflib import diff_bytes, unified_diff
from hashlib import sha1

from wheelmend.formats.text import lines_with_endings
from wheelmend.planner.result import Plan

_BASE85_LINE = 52


def unified(plan: Plan, files: Mapping[str, bytes], is_executable: Callable[[str], bool]) -> bytes:
    """Binary files are in git's format, which `patch` does not read."""
    parts: list[bytes] = []
    for path, new in plan.changes.items():
        old = files.get(path)
        was_executable = old is not None and is_executable(path)
        modes = [_mode(was_executable), _mode(plan.executable.get(path, was_executable))]
        parts += _file_diff(path, old, new, *modes)
    return b"".join(parts)


def _file_diff(
    path: str, old: bytes | None, new: bytes | None, old_mode: bytes, new_mode: bytes
) -> Iterator[bytes]:
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield b"diff --git %s %s\n" % (a, b)
    if old is None:
        yield b"new file mode %s\n" % new_mode
    elif new is None:
        yield b"deleted file mode %s\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %s\nnew mode %s\n" % (old_mode, new_mode)
    if old == new:
        return
    yield b"index %s..%s\n" % (_blob_id(old), _blob_id(new))
    if b"\0" in (old or b"") or b"\0" in (new or b""):
        yield from _binary(new or b"")
        return
    names = (b"/dev/null" if old is None else a, b"/dev/null" if new is None else b)
    old_lines, new_lines = lines_with_endings(old or b""), lines_with_endings(new or b"")
    for line in diff_bytes(unified_diff, old_lines, new_lines, *names):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _mode(executable: bool) -> bytes:
    return b"100755" if executable else b"100644"


def _quoted(name: str) -> bytes:
    if re.fullmatch(r"[!#-\[\]-~]+", name):
        return name.encode()
    return b'"%s"' % re.sub(rb"[^ !#-\[\]-~]", lambda found: b"\\%03o" % found[0][0], name.encode())


def _blob_id(content: bytes | None) -> bytes:
    if content is None:
        return b"0" * 40
    return sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest().encode()


def _binary(content: bytes) -> Iterator[bytes]:
    yield b"GIT binary patch\nliteral %d\n" % len(content)
    packed = zlib.compress(content)
    for start in range(0, len(packed), _BASE85_LINE):
        chunk = packed[start : start + _BASE85_LINE]
        length = ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27
        yield bytes([length]) + base64.b85encode(chunk, pad=True) + b"\n"
    yield b"\n"
