"""Works out what a plan changes in a wheel, and the version `UPSTREAM+mend.REVISION.hDIGEST`."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from wheelmend.errors import NothingToFixError, PatchError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.formats.paths import installed_path, rename_top
from wheelmend.formats.protected import check_may_delete, check_may_write
from wheelmend.formats.versions import with_local_suffix
from wheelmend.planner.result import Outcome, Plan
from wheelmend.wheels.provenance import FileState, Reason
from wheelmend.wheels.reader import Wheel, data_folder_of

_GENERATED_FILES = (".dist-info/METADATA", ".dist-info/entry_points.txt")


@dataclass(frozen=True)
class Change:
    """One file's states. `content` is None if the file goes, or if only its mode changes."""

    reason: Reason
    before: FileState | None
    after: FileState | None
    content: bytes | None = None


def planned_changes(upstream: Wheel, plan: Plan) -> dict[str, Change]:
    """Return the plan's changes by upstream's path, without those that change nothing."""
    if failed := plan.having(Outcome.FAILED):
        raise PatchError("the patch failed, so no wheel is built", patch=failed[0].id)
    changes = {}
    for path in sorted({*plan.changes, *plan.executable}):
        before = file_state(upstream, path)
        executable = plan.executable.get(path, bool(before and before.executable))
        content, after = plan.changes.get(path), None
        if content is not None:
            after = _state_of(content, executable)
        elif before and path not in plan.changes:
            after = FileState(before.sha256, executable)
        if after != before:
            _check_may_change(upstream, path, deleted=after is None)
            changes[path] = Change("patch", before, after, content)
    if not changes and not plan.source_changes:
        raise NothingToFixError(
            "the patches change nothing, so no wheel is built", where=upstream.filename
        )
    return changes


def with_consequences(
    upstream: Wheel, changes: Mapping[str, Change], name: WheelName
) -> dict[str, Change]:
    """Return the changes plus two that follow: stale bytecode goes, and the version is set."""
    result = dict(changes)
    for path in paths.bytecode_of(changes, upstream):
        result.setdefault(path, Change("bytecode", file_state(upstream, path), None))
    for file, header, value in _identity_headers(name):
        path = f"{upstream.dist_info}/{file}"
        planned = changes.get(path)
        current = planned.content if planned and planned.content else upstream[path]
        content = headers.with_header(current, header, value)
        if content != current:
            after = _state_of(content, upstream.is_executable(path))
            reason: Reason = "patch" if planned else "version"
            result[path] = Change(reason, file_state(upstream, path), after, content)
    return dict(sorted(result.items()))


def _identity_headers(name: WheelName) -> Iterator[tuple[str, str, str]]:
    yield "METADATA", "Version", str(name.version)
    yield "WHEEL", "Build", name.build


def file_state(wheel: Wheel, path: str) -> FileState | None:
    """Return the hash and execute bit of a file, or None if the wheel lacks it."""
    return FileState(wheel.sha256_of(path), wheel.is_executable(path)) if path in wheel else None


def _state_of(content: bytes, executable: bool) -> FileState:
    return FileState(hashlib.sha256(content).hexdigest(), executable)


def _check_may_change(upstream: Wheel, path: str, *, deleted: bool) -> None:
    """Raise unless a patch may make this change. The planner checks too, but is not trusted."""
    paths.check_path(path, where=upstream.filename)
    if deleted:
        check_may_delete(path)
    else:
        check_may_write(path, upstream)


def mended_name(name: WheelName, digest: str, *, revision: int, keep_version: bool) -> WheelName:
    """Return the mended wheel's name, which installers sort above upstream's."""
    if keep_version:
        number = int(re.split(r"\D", name.build, maxsplit=1)[0] or 0)
        return replace(name, build=f"{number + revision}mend.h{digest}")
    # Without the `h`, a digest of digits alone would lose its leading zeros.
    return replace(name, version=with_local_suffix(name.version, f"mend.{revision}.h{digest}"))


def digest_of_changes(
    upstream: Wheel, changes: Mapping[str, Change], source_changes: Mapping[str, bytes | None]
) -> str:
    """Return eight hex digits that depend on the changes, and not on how upstream was built."""
    unversioned = {upstream.dist_info: ".dist-info", data_folder_of(upstream): ".data"}
    facts: dict[str, object] = {}
    for path, content in source_changes.items():
        # No path in a wheel starts with `..`.
        facts[f"../{path}"] = None if content is None else hashlib.sha256(content).hexdigest()
    for path, change in changes.items():
        key = rename_top(installed_path(path), unversioned)
        new_content: object = change.after.sha256 if change.after else None
        if key in _GENERATED_FILES and change.content is not None:
            # Each build backend lays these out in its own way, so only the edited lines count.
            new_content = _edited_lines(upstream.get(path, b""), change.content)
        facts[key] = [new_content, _new_mode(change)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]


def _new_mode(change: Change) -> bool | None:
    """Return the file's execute bit if the change sets or clears it, and None otherwise."""
    was_executable = change.before is not None and change.before.executable
    if change.after is None or change.after.executable == was_executable:
        return None
    return change.after.executable


def _edited_lines(old: bytes, new: bytes) -> list[list[str]]:
    """Return the removed lines and the added lines, each sorted."""
    removed = _lines(old) - _lines(new)
    added = _lines(new) - _lines(old)
    return [sorted(removed.elements()), sorted(added.elements())]


def _lines(document: bytes) -> Counter[str]:
    """Count the lines, each without white space and prefixed with its `[section]`, if any."""
    lines: Counter[str] = Counter()
    section = ""
    for raw in document.splitlines():
        line = b"".join(raw.split()).decode("latin-1")
        if line.startswith("[") and line.endswith("]"):
            section = line
        elif line:
            lines[section + line] += 1
    return lines
