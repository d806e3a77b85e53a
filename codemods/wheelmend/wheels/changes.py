"""Work out what a plan changes in a wheel, file by file."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wheelmend.errors import NothingToFixError, PatchError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.formats.protected import check_may_delete, check_may_write
from wheelmend.planner.result import Outcome, Plan
from wheelmend.wheels.provenance import FileState, Reason
from wheelmend.wheels.reader import Wheel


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
