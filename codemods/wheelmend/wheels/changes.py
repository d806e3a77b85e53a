"""What a plan really changes in a distribution, file by file."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.planner.result import Outcome, Plan
from wheelmend.wheels.provenance import FileState, Reason, is_reserved
from wheelmend.wheels.reader import Wheel


@dataclass(frozen=True)
class Change:
    """One file's states. `content` is None if the file goes, or if only its mode changes."""

    reason: Reason
    before: FileState | None
    after: FileState | None
    content: bytes | None = None


def planned_changes(upstream: Wheel, plan: Plan) -> dict[str, Change]:
    """The plan's changes by upstream's path, without those that change nothing."""
    if failed := plan.having(Outcome.FAILED):
        raise PatchError("the patch failed, so no wheel is built", where=failed[0].id)
    changes = {}
    for path in sorted({*plan.changes, *plan.executable}):
        before = _state(upstream, path)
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
    """The changes, and what must follow from them: stale bytecode goes, and the version is set."""
    result = dict(changes)
    for path in paths.bytecode_of(changes, upstream):
        result.setdefault(path, Change("bytecode", _state(upstream, path), None))
    for file, header, value in _identity_headers(name):
        path = f"{upstream.dist_info}/{file}"
        planned = changes.get(path)
        current = planned.content if planned and planned.content else upstream[path]
        content = headers.with_header(current, header, value)
        if content != current:
            after = _state_of(content, upstream.is_executable(path))
            reason: Reason = "patch" if planned else "version"
            result[path] = Change(reason, _state(upstream, path), after, content)
    return dict(sorted(result.items()))


def _identity_headers(name: WheelName) -> Iterator[tuple[str, str, str]]:
    yield "METADATA", "Version", str(name.version)
    yield "WHEEL", "Build", name.build


def _state(wheel: Wheel, path: str) -> FileState | None:
    return FileState(wheel.sha256_of(path), wheel.is_executable(path)) if path in wheel else None


def _state_of(content: bytes, executable: bool) -> FileState:
    return FileState(hashlib.sha256(content).hexdigest(), executable)


def _check_may_change(upstream: Wheel, path: str, *, deleted: bool) -> None:
    paths.check_path(path, where=upstream.filename)
    top, _, rest = path.partition("/")
    if top == upstream.dist_info:
        if rest in paths.RECORD_FILES or is_reserved(path, top):
            raise _forbidden(path, "wheelmend writes this file itself")
        if deleted and rest in ("METADATA", "WHEEL"):
            raise _forbidden(path, "every wheel needs this file")
    elif top.endswith(".dist-info"):
        raise _forbidden(path, f"this wheel's metadata is in {upstream.dist_info}")
    elif top.endswith(".data") and path not in upstream and top != data_folder_of(upstream):
        raise _forbidden(path, f"this wheel's data belongs in {data_folder_of(upstream)}")


def data_folder_of(wheel: Wheel) -> str:
    """The name that the wheel's `.data` folder has, or would have."""
    return wheel.data_folder or wheel.dist_info.removesuffix(".dist-info") + ".data"


def _forbidden(path: str, why: str) -> InputError:
    return InputError(
        f"a patch cannot make this change: {why}", where=path, hint="Correct or remove that edit."
    )
