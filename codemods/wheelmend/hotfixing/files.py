"""What copying can do: plans a hotfix, refuses what takes an installer, and lists the files."""

import hashlib
import posixpath
import time
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from wheelmend.auditing.regressions import finish_whole
from wheelmend.errors import InputError
from wheelmend.formats.entry_points import SCRIPT_GROUPS, EntryPoint, parse_entry_points
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.series import Series
from wheelmend.planner.steps import PatchStep
from wheelmend.sources.containers.container import python_path
from wheelmend.sources.containers.engine import Payload, ProcessConfig
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import Installation
from wheelmend.sources.installed.locate import LocatedInstall, shadowing_copies
from wheelmend.sources.installed.recorded import Scheme
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.record import Row, format_hash, parse_record_file, render_record_file

_UNCHECKED_HASH = b"\x01\0\0\0"  # PEP 552's flags for bytecode that ignores its source


def plan_copies(
    vendor: Vendor, release: Release[Wheel], known_applied: Collection[str]
) -> tuple[Plan, tuple[str, ...]]:
    """Return the plan for a hotfix, and the ids of the patches that it leaves out.

    Those only remove requirements or commands, which running code cannot notice.
    """
    vendor.require_no_ignored_file()
    series = Series.start(vendor, release)
    left_out = []
    for patch in vendor.patches:
        after, step = series.apply(patch, known_applied=patch.id in known_applied)
        paths = step.result.paths
        if paths and all(_only_removes(step, path, release.files.dist_info) for path in paths):
            left_out.append(patch.id)
        else:
            series = after
    return finish_whole(series), tuple(left_out)


def _only_removes(step: PatchStep, path: str, dist_info: str) -> bool:
    """Return whether a step's change to a file only removes lines of METADATA, or commands."""
    old, new = step.before.get(path, b""), step.after.get(path, b"")
    if path == f"{dist_info}/METADATA":
        return set(new.splitlines()) <= set(old.splitlines())
    if path == f"{dist_info}/entry_points.txt":
        before, after = _entry_points(old), _entry_points(new)
        return after <= before and all(entry.group in SCRIPT_GROUPS for entry in before - after)
    return False


def require_unshadowed(found: LocatedInstall, settings: ProcessConfig) -> None:
    """Raise if an import could find another copy of the package first."""
    site = found.installation.marker.site
    earlier = takewhile(lambda folder: folder != site, python_path(settings))
    others = shadowing_copies(found.fs, found.installation, [settings.working_dir or "/", *earlier])
    if shadows := dict.fromkeys([*found.shadows(), *others]):
        raise InputError(
            f"a hotfix would have no effect: another copy of {found.package} is imported first",
            where=found.fs.label,
            details="\n".join(shadows),
            hint="Take that copy off PYTHONPATH, or out of the working directory. "
            "If the service does not import it, pass `--allow shadow`.",
        )


def require_copyable(plan: Plan, fs: FileSystem, installation: Installation, vendor: str) -> None:
    """Raise InputError if the plan has a change that copying files cannot make."""
    obstacles = []
    patch_ids = []
    for patch in plan.having(Outcome.APPLIED):
        for path in patch.paths:
            if path not in plan.changes:
                continue
            reason = _why_not_copyable(path, plan.changes[path], fs, installation)
            if reason:
                obstacles.append(f"{patch.id}, {path}: {reason}")
                patch_ids.append(patch.id)
    if obstacles:
        skips = " ".join(f"--skip {patch_id}" for patch_id in dict.fromkeys(patch_ids))
        raise InputError(
            "copying cannot make these changes, so nothing was changed",
            where=fs.label,
            details="\n".join(obstacles),
            hint=f"Install the wheel from `wheelmend build {vendor} --from {fs.label}`, "
            f"or hotfix the other patches alone with `{skips}`.",
        )


def payloads_for(plan: Plan, fs: FileSystem, installation: Installation) -> list[Payload]:
    """Return the files to write: the changed ones, their emptied bytecode, and last RECORD."""
    payloads = []
    for path, content in plan.changes.items():
        location, nearest = _locate(path, installation)
        mode = nearest.mode if location == nearest.location else 0o644
        if path in plan.executable:
            mode = _set_execute_bits(mode, executable=plan.executable[path])
        # Bytecode is trusted if it has its source's size and time, so the time must differ.
        mtime = max(int(time.time()), nearest.mtime + 1)
        payloads.append(Payload(location, content or b"", mode, nearest.owner, mtime))
    payloads += emptied_bytecode(fs, [payload.path for payload in payloads])
    record = _updated_record(installation, payloads)
    if record:
        payloads.append(record)
    return payloads


def emptied_bytecode(fs: FileSystem, sources: Iterable[str]) -> Iterator[Payload]:
    """Yield an empty file for each `.pyc` of these sources that Python would use unchecked.

    Such bytecode would go on running the old code. If it is empty, Python compiles the source.
    """
    for source in sources:
        folder, name = posixpath.split(source)
        if not name.endswith(".py"):
            continue
        stem = name.removesuffix(".py")
        for cached, file in fs.tree(f"{folder}/__pycache__").items():
            if cached.startswith(f"{stem}.") and file.head(8)[4:] == _UNCHECKED_HASH:
                yield Payload(file.location, b"", file.mode, file.owner, file.mtime)


def _entry_points(document: bytes) -> set[EntryPoint]:
    """Return the entries of an entry_points.txt, in a form that can be compared."""
    return {entry.normalised() for entry in parse_entry_points(document)}


def _set_execute_bits(mode: int, *, executable: bool) -> int:
    """Return the mode with an execute bit for everyone who may read, or with none at all."""
    if executable:
        read_bits = mode & 0o444
        return mode | (read_bits >> 2)
    return mode & ~0o111


def _why_not_copyable(
    path: str, new: bytes | None, fs: FileSystem, installation: Installation
) -> str:
    """Return why copying cannot give a path its new contents, or "" if it can."""
    member = installation.members.get(path)
    top, _, name = path.partition("/")
    if new is None:
        return "a copy cannot delete a file"
    if top == installation.dist_info:
        if name != "entry_points.txt" or member is None:
            return "requirements and other metadata take an installer"
        changed = _entry_points(new) ^ _entry_points(member.read())
        if any(entry.group in SCRIPT_GROUPS for entry in changed):
            return "commands are generated by an installer"
    if top == installation.data_folder and (member is None or member.content is not None):
        return "only an installer can place this file"
    _, nearest = _locate(path, installation)
    if not fs.file(nearest.location):
        return "the package is a zipped egg"
    return ""


def _locate(path: str, installation: Installation) -> tuple[str, File]:
    """Return where a path of the wheel is installed, and the file that is there.

    For a new path, the file is the nearest installed one, whose owner the new file gets.
    """
    files = {name: member.file for name, member in installation.members.items() if member.file}
    if path in files:
        return files[path].location, files[path]

    def nearness(name: str) -> tuple[int, bool]:
        is_code = not name.startswith((installation.dist_info, installation.data_folder))
        return len(posixpath.commonpath([name, path])), is_code

    nearest_path = max(files, key=nearness)
    nearest = files[nearest_path]
    shares_a_folder = bool(posixpath.commonpath([nearest_path, path]))
    if not shares_a_folder and not installation.marker.name.endswith(".egg"):
        return f"{installation.marker.site}/{path}", nearest
    relative = posixpath.relpath(path, posixpath.dirname(nearest_path) or ".")
    folder = posixpath.dirname(nearest.location)
    return posixpath.normpath(posixpath.join(folder, relative)), nearest


def _updated_record(installation: Installation, payloads: Iterable[Payload]) -> Payload | None:
    """Return RECORD with the payloads' hashes, or None if there is none or it would not change."""
    record, site = installation.record, installation.marker.site
    if record is None:
        return None
    rows = parse_record_file(record.read(), where=record.location)
    scheme = Scheme(site, installation.data_folder, installer="")
    recorded_as = {}
    for name in rows:
        if place := scheme.place(name):
            recorded_as.update(dict.fromkeys(place.locations, name))
    updated = dict(rows)
    for payload in payloads:
        name = recorded_as.get(payload.path) or posixpath.relpath(payload.path, site)
        if payload.path.endswith(".pyc"):
            is_hashed = name in rows and bool(rows[name].hash)
        else:  # an editable's RECORD does not list its checkout
            is_hashed = name in rows or not name.startswith("../")
        if is_hashed:
            digest = format_hash(hashlib.sha256(payload.content).digest())
            updated[name] = Row(name, digest, str(len(payload.content)))
    if updated == rows:
        return None
    own_path = posixpath.relpath(record.location, site)
    updated.pop(own_path, None)
    content = render_record_file(updated.values(), own_path)
    return Payload(record.location, content, record.mode, record.owner, int(time.time()))
