"""Works out what a plan changes in a wheel, and the version `UPSTREAM+mend.REVISION.hDIGEST`."""

import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.formats.identity import with_import_names, with_version
from wheelmend.formats.protected import (
    check_may_delete,
    check_may_write,
    holds_stand_in,
    is_written_by_wheelmend,
    upstream_sha256,
)
from wheelmend.formats.versions import with_local_suffix
from wheelmend.planner.result import Outcome, Plan
from wheelmend.wheels.provenance import FileState, Reason
from wheelmend.wheels.reader import Wheel, data_folder_of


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
    _require_no_stand_in(upstream, plan)
    if not changes and not plan.source_changes:
        raise NothingToFixError(
            "the patches change nothing, so no wheel is built", where=upstream.filename
        )
    return changes


def _stand_ins(upstream: Wheel) -> set[str]:
    return {path for path, member in upstream.members.items() if member.content}


def _require_no_stand_in(upstream: Wheel, plan: Plan) -> None:
    """Raise if the wheel would need a file that an earlier build deleted."""
    lost = _stand_ins(upstream).difference(paths.bytecode_of(upstream, upstream))
    needed = sorted(path for path in lost if plan.changes.get(path, b"") is not None)
    needed += [
        path for path, content in plan.changes.items() if content and holds_stand_in(content)
    ]
    if needed:
        raise InputError(
            f"an earlier fix deleted what is needed for {needed[0]}, and kept only its hash",
            where=upstream.filename,
            hint="Start from upstream's own wheel.",
        )


def with_consequences(
    upstream: Wheel, changes: Mapping[str, Change], name: WheelName
) -> dict[str, Change]:
    """Return the changes plus those that follow: stale bytecode goes, and the metadata is set."""
    result = dict(changes)
    for path in (*paths.bytecode_of(changes, upstream), *_stand_ins(upstream)):
        result.setdefault(path, Change("bytecode", file_state(upstream, path), None))
    remaining = [path for path in {*upstream, *result} if path not in result or result[path].after]
    for file in ("METADATA", "WHEEL"):
        path = f"{upstream.dist_info}/{file}"
        planned = changes.get(path)
        current = planned.content if planned and planned.content else upstream[path]
        if file == "WHEEL":
            content = headers.with_header(current, "Build", name.build)
        else:
            content = with_version(current, upstream.version, name.version)
            content = with_import_names(content, upstream, remaining)
        if content != current:
            after = _state_of(content, upstream.is_executable(path))
            reason: Reason = "patch" if planned else "version"
            result[path] = Change(reason, file_state(upstream, path), after, content)
    return dict(sorted(result.items()))


def file_state(wheel: Wheel, path: str) -> FileState | None:
    """Return the hash and execute bit of a file, or None if the wheel lacks it."""
    if path not in wheel:
        return None
    content = wheel.members[path].content
    sha256 = wheel.sha256_of(path) if content is None else upstream_sha256(content)
    return FileState(sha256, wheel.is_executable(path))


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


def digest_of_files(upstream: Wheel, changes: Mapping[str, Change]) -> str:
    """Return eight hex digits that depend on every file that the mended wheel installs.

    They do not depend on how upstream was packed, or on whether it was read from an install.
    """
    files = {
        path: (member.crc, member.size, member.executable)
        for path, member in upstream.members.items()
    }
    for path, change in changes.items():
        if change.after is None:
            del files[path]
        elif change.content is None:
            files[path] = (*files[path][:2], change.after.executable)
        else:
            files[path] = (zlib.crc32(change.content), len(change.content), change.after.executable)
    unversioned = {upstream.dist_info: ".dist-info", data_folder_of(upstream): ".data"}
    bytecode = set(paths.bytecode_of(upstream, upstream))  # An install has its own.
    facts = {}
    for path, (crc, size, executable) in files.items():
        if path not in bytecode and not is_written_by_wheelmend(path):
            key = paths.rename_top(paths.installed_path(path), unversioned)
            facts[key] = [crc, size, executable or key.startswith(".data/scripts/")]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]
