"""Read the file names and dates in a diff's headers, and map the names to paths in a wheel."""

import re
from dataclasses import replace

from wheelmend.errors import SpecError
from wheelmend.formats.diffs.model import FileDiff
from wheelmend.formats.paths import check_spec_path
from wheelmend.formats.text import to_text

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
