"""Capture changes to METADATA and entry_points.txt by their meaning, ignoring line order."""

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.text import capture_text
from wheelmend.editing.metadata import Metadata
from wheelmend.editing.workspace import Workspace
from wheelmend.formats.entry_points import parse_entry_points
from wheelmend.formats.headers import HeaderFile
from wheelmend.formats.requirements import extras_of

_REQUIREMENTS = (b"requires-dist:", b"requires-python:", b"provides-extra:")
_IDENTITY = (b"name:", b"version:")


def capture_metadata(start: Draft, wanted: bytes) -> Draft | None:
    """Capture METADATA as requirement edits, and the rest as text. Return None if that fails.

    The name and the version stay upstream's, because wheelmend sets the version itself.
    """
    wanted = _with_headers_from(wanted, start.source, _IDENTITY)
    goal = Metadata.of(Workspace({start.path: wanted}))
    draft = start
    for table in _requirement_edits(Metadata.of(start.workspace), goal):
        draft = draft.after(table) or draft
    if _meaning_of(Metadata.of(draft.workspace)) != _meaning_of(goal):
        return capture_text(start, wanted)
    return capture_text(draft, with_requirements_of(wanted, draft.source))


def capture_entry_points(start: Draft, wanted: bytes | None) -> Draft | None:
    """Add an edit for each entry point that differs. `wanted` is None if the file was deleted."""
    old, new = _targets_in(start.source), _targets_in(wanted or b"")
    edits: list[Table] = []
    for group, name in old:
        if (group, name) not in new:
            edits.append({"op": "remove_entry_point", "group": group, "name": name})
    for (group, name), target in new.items():
        if old.get((group, name)) != target:
            edits.append({"op": "set_entry_point", "group": group, "name": name, "value": target})
    return start.after(*edits)


def with_requirements_of(metadata: bytes, other: bytes) -> bytes:
    """Return `metadata` with the requirements and the extras of `other` in place of its own."""
    return _with_headers_from(metadata, other, _REQUIREMENTS)


def _requirement_edits(old: Metadata, new: Metadata) -> Iterator[Table]:
    """Yield the edits that may give `old` the requirements of `new`. Some may change nothing."""
    before, after = _by_project(old), _by_project(new)
    for name, extra in dict.fromkeys([*before, *after]):
        old_lines, new_lines = before.get((name, extra), []), after.get((name, extra), [])
        which = {"name": name}
        if extra:
            which["extra"] = extra
        change = (
            _as_change(old_lines[0], new_lines[0]) if len(old_lines) == len(new_lines) == 1 else ""
        )
        if change:
            yield {"op": "change_requirement", **which, "to": change}
            continue
        kept = old_lines
        if any(requirement not in new_lines for requirement in old_lines):
            yield {"op": "remove_requirement", **which}  # removes all lines of this project
            kept = []
        for requirement in new_lines:
            if requirement not in kept:
                yield {"op": "add_requirement", "requirement": str(requirement)}
    for specifier in new.values("Requires-Python").values():
        yield {"op": "set_requires_python", "specifier": specifier}


def _as_change(old: Requirement, new: Requirement) -> str:
    """Return the `to` of a `change_requirement`, or "" if that edit does not fit.

    It does not fit if extras or a marker must be removed, because it would keep them.
    """
    if old == new or (old.extras and not new.extras) or (old.marker and not new.marker):
        return ""
    return str(new).partition(";")[0].strip() if old.marker == new.marker else str(new)


def _by_project(metadata: Metadata) -> dict[tuple[str, str], list[Requirement]]:
    """Group the requirements by project name and by the extra that asks for them."""
    found: dict[tuple[str, str], list[Requirement]] = {}
    for requirement in metadata.requirements().values():
        extras = extras_of(requirement)
        key = (canonicalize_name(requirement.name), extras[0] if extras else "")
        found.setdefault(key, []).append(requirement)
    return found


def _meaning_of(metadata: Metadata) -> object:
    """Return a value that is equal for two files with the same requirements in any order."""
    requirements = metadata.requirements()
    unparsed = [
        text for at, text in metadata.values("Requires-Dist").items() if at not in requirements
    ]
    python = [
        set(text.replace(" ", "").split(","))
        for text in metadata.values("Requires-Python").values()
    ]
    extras: set[str] = set(map(canonicalize_name, metadata.values("Provides-Extra").values()))
    extras.update(extra for line in requirements.values() for extra in extras_of(line))
    return set(requirements.values()), unparsed, python, extras


def _with_headers_from(document: bytes, other: bytes, names: tuple[bytes, ...]) -> bytes:
    """Return `document` with these headers taken from `other`, at the same places as there."""
    file = HeaderFile.parse(document)
    headers = [header for header in file.headers if not header.lower().startswith(names)]
    above = b""
    for index, header in enumerate(HeaderFile.parse(other).headers):
        if header.lower().startswith(names):
            position = headers.index(above) + 1 if above in headers else index
            headers.insert(position, header)
        above = header
    return b"".join(header.removesuffix(b"\n") + b"\n" for header in headers) + file.body


def _targets_in(document: bytes) -> dict[tuple[str, str], str]:
    """Return the target of each entry point, by its group and name."""
    return {(entry.group, entry.name): entry.target for entry in parse_entry_points(document)}
