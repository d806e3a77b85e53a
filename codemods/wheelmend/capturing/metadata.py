"""Edits of METADATA and entry_points.txt, which count by what they say and not by its order."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.text import capture_text
from wheelmend.editing.entry_points import EntryPoints
from wheelmend.editing.metadata import Metadata, extras_of
from wheelmend.editing.workspace import Workspace

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_REQUIREMENTS = (b"requires-dist:", b"requires-python:", b"provides-extra:")
_IDENTITY = (b"name:", b"version:")


def capture_metadata(start: Draft, wanted: bytes) -> Draft | None:
    """The name and the version stay upstream's: wheelmend sets the version itself."""
    goal = _metadata(start.path, _grafted(start.path, wanted, start.source, _IDENTITY))
    draft = start
    for table in _requirement_edits(Metadata.of(start.workspace), goal):
        draft = draft.after(table) or draft
    text = b"".join(goal.headers) + goal.body
    if _demands(Metadata.of(draft.workspace)) == _demands(goal):
        return capture_text(draft, _grafted(start.path, text, draft.source, _REQUIREMENTS))
    return capture_text(start, text)


def capture_entry_points(start: Draft, wanted: bytes | None) -> Draft | None:
    edited = start.workspace.fork()
    edited.write(start.path, wanted or b"")
    old, new = _entry_points(start.workspace), _entry_points(edited)
    gone: list[Table] = [
        {"op": "remove_entry_point", "group": group, "name": name}
        for group, name in old
        if (group, name) not in new
    ]
    changed: list[Table] = [
        {"op": "set_entry_point", "group": group, "name": name, "value": value}
        for (group, name), value in new.items()
        if old.get((group, name)) != value
    ]
    return start.after(*gone, *changed)


def with_requirements_of(path: str, metadata: bytes, donor: bytes) -> bytes:
    """METADATA with another's requirements, and all else its own."""
    return _grafted(path, metadata, donor, _REQUIREMENTS)


def _requirement_edits(old: Metadata, new: Metadata) -> Iterator[Table]:
    before, after = _by_project(old), _by_project(new)
    for name, extra in dict.fromkeys([*before, *after]):
        ours, theirs = before.get((name, extra), []), after.get((name, extra), [])
        which = {"name": name, **({"extra": extra} if extra else {})}
        if len(ours) == len(theirs) == 1 and (change := _as_change(ours[0], theirs[0])):
            yield {"op": "change_requirement", **which, "to": change}
            continue
        if any(one not in theirs for one in ours):
            yield {"op": "remove_requirement", **which}
            ours = []
        yield from (
            {"op": "add_requirement", "requirement": str(one)} for one in theirs if one not in ours
        )
    for specifier in new.values("Requires-Python").values():
        yield {"op": "set_requires_python", "specifier": specifier}


def _as_change(old: "Requirement", new: "Requirement") -> str:
    """What `to` must say; nothing, if it would keep extras or a marker that must go."""
    if old == new or (old.extras and not new.extras) or (old.marker and not new.marker):
        return ""
    return str(new).partition(";")[0].strip() if old.marker == new.marker else str(new)


def _by_project(metadata: Metadata) -> dict[tuple[str, str], list["Requirement"]]:
    found: dict[tuple[str, str], list[Requirement]] = {}
    for one in metadata.requirements().values():
        found.setdefault((canonicalize_name(one.name), "".join(extras_of(one)[:1])), []).append(one)
    return found


def _demands(metadata: Metadata) -> object:
    requirements = metadata.requirements()
    unparsed = [
        text for at, text in metadata.values("Requires-Dist").items() if at not in requirements
    ]
    python = [
        set(text.replace(" ", "").split(","))
        for text in metadata.values("Requires-Python").values()
    ]
    extras: set[str] = set(map(canonicalize_name, metadata.values("Provides-Extra").values()))
    extras.update(extra for one in requirements.values() for extra in extras_of(one))
    return set(requirements.values()), unparsed, python, extras


def _grafted(path: str, base: bytes, donor: bytes, names: tuple[bytes, ...]) -> bytes:
    """`base` with the donor's headers of these names, where the donor has them."""
    ours, theirs = _metadata(path, base), _metadata(path, donor)
    headers = [header for header in ours.headers if not header.lower().startswith(names)]
    for at, header in enumerate(theirs.headers):
        if header.lower().startswith(names):
            above = theirs.headers[at - 1] if at else None
            headers.insert(headers.index(above) + 1 if above in headers else at, header)
    return b"".join(one if one.endswith(b"\n") else one + b"\n" for one in headers) + ours.body


def _metadata(path: str, source: bytes) -> Metadata:
    return Metadata.of(Workspace({path: source}))


def _entry_points(workspace: Workspace) -> dict[tuple[str, str], str]:
    file = EntryPoints.of(workspace)
    groups = [
        line.strip().strip("[]").strip() for line in file.lines if line.lstrip().startswith("[")
    ]
    return {
        (group, name): file.lines[row].partition("=")[2].strip()
        for group in groups
        for name, row in file.rows(group).items()
    }
