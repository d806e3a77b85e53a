"""Writes the wheel that replaces upstream's."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from wheelmend.disk import staging_folder, writing_to
from wheelmend.errors import InputError
from wheelmend.formats import paths
from wheelmend.formats.filename import WheelName
from wheelmend.formats.protected import SBOM_PATH, is_reserved
from wheelmend.planner.result import PatchResult, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.wheels import provenance
from wheelmend.wheels.changes import (
    Change,
    digest_of_files,
    file_state,
    mended_name,
    planned_changes,
    with_consequences,
)
from wheelmend.wheels.earlier import KeptWheel
from wheelmend.wheels.integrity import install_warnings
from wheelmend.wheels.limits import MIB
from wheelmend.wheels.publish import MendedWheel, publish
from wheelmend.wheels.reader import Wheel, data_folder_of
from wheelmend.wheels.record import Row, format_hash, render_record_file
from wheelmend.wheels.zip.format import Member
from wheelmend.wheels.zip.writer import ZipWriter

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/?#]*@")


@contextmanager
def stage_wheel(
    upstream: Wheel,
    plan: Plan,
    out: Path,
    *,
    revision: int = 1,
    keep_version: bool = False,
    reporter: Reporter = SILENT,
) -> Iterator[Path]:
    """Yield upstream's wheel with the plan's changes, under its real name, hidden inside `out`.

    It is removed at the end of the block, unless `publish` has moved it.
    """
    if any(is_reserved(path, upstream.dist_info) for path in upstream):
        raise InputError(
            "this wheel holds changes by wheelmend that have not been undone",
            where=upstream.filename,
            hint="Start from upstream's own wheel.",
        )
    upstream.verify()
    kept = upstream if isinstance(upstream, KeptWheel) else None
    if kept:  # The record starts from upstream's own files.
        upstream = kept.restored
        executable = {**kept.executable, **plan.executable}
        plan = replace(plan, changes={**kept.changes, **plan.changes}, executable=executable)
    changes = planned_changes(upstream, plan)
    digest = digest_of_files(upstream, changes)
    name = mended_name(upstream.wheel_name, digest, revision=revision, keep_version=keep_version)
    contents = _Contents(upstream, with_consequences(upstream, changes, name), name, plan, kept)
    with staging_folder(out) as staging:
        staged = staging / str(name)
        with writing_to(out), staged.open("wb", buffering=MIB) as file:
            contents.write(ZipWriter(file))
        metadata = f"{upstream.dist_info}/METADATA"
        for warning in install_warnings(upstream, plan.changes.get(metadata) or upstream[metadata]):
            reporter.warn(warning)
        yield staged


def write_mended(
    upstream: Wheel,
    plan: Plan,
    out: Path,
    *,
    revision: int = 1,
    keep_version: bool = False,
    reporter: Reporter = SILENT,
) -> MendedWheel:
    """Stage a wheel and publish it, with no check in between."""
    with stage_wheel(
        upstream, plan, out, revision=revision, keep_version=keep_version, reporter=reporter
    ) as staged:
        return publish(staged, out, reporter)


class _Contents:
    """The members of a mended wheel: each is one of upstream's to copy, or new bytes."""

    def __init__(
        self,
        upstream: Wheel,
        changes: Mapping[str, Change],
        name: WheelName,
        plan: Plan,
        kept: KeptWheel | None,
    ) -> None:
        self._upstream = upstream
        self._changes = changes
        self._kept = kept
        self._name = name
        self._dist_info = f"{name.stem}.dist-info"
        self._new_names = {
            upstream.dist_info: self._dist_info,
            data_folder_of(upstream): f"{name.stem}.data",
        }
        self._sources: dict[str, Member | bytes] = {
            self._renamed(path): member for path, member in upstream.members.items()
        }
        self._executable: dict[str, bool] = {}
        self._digests: dict[str, str] = {}  # of the members whose hash upstream's RECORD lacks
        self._record_files: dict[str, str] = {}

        for path, change in changes.items():
            self._apply(path, change)
        for file in paths.RECORD_FILES:
            if (path := f"{upstream.dist_info}/{file}") in upstream:
                self._record_files[file] = upstream.sha256_of(path)
                self._set_aside(path, self._record_files[file])
        paths.check_no_clash(self._sources, where=upstream.filename)
        self._add_folders()
        record = self._record(plan)
        self._add(f"{self._dist_info}/{provenance.RECORD_PATH}", record.to_json())
        self._add(f"{self._dist_info}/{SBOM_PATH}", provenance.render_sbom(record))

    def write(self, writer: ZipWriter) -> None:
        """Write the archive. By convention, `.dist-info` comes last, and RECORD last in it."""
        metadata = f"{self._dist_info}/"
        for path in sorted(self._sources, key=lambda path: (path.startswith(metadata), path)):
            self._write_member(writer, path)
        own_path = f"{metadata}RECORD"
        writer.add(own_path, render_record_file(self._rows(writer.members), own_path))
        writer.finish()

    def _renamed(self, path: str) -> str:
        return paths.rename_top(path, self._new_names)

    def _apply(self, path: str, change: Change) -> None:
        """Apply one change to the list of members."""
        if change.after is None:
            del self._sources[self._renamed(path)]
            return
        if change.before and change.content is not None:
            self._set_aside(path, change.before.sha256)
        state = self._kept_state(path)
        if self._kept and state and state.sha256 != change.after.sha256:
            self._add(provenance.original_path(self._dist_info, state.sha256), self._kept[path])
        if change.content is not None:
            self._add(self._renamed(path), change.content)
        self._executable[self._renamed(path)] = change.after.executable

    def _kept_state(self, path: str) -> provenance.FileState | None:
        return file_state(self._kept, path) if self._kept and path in self._kept.changes else None

    def _add(self, path: str, content: bytes) -> None:
        self._sources[path] = content
        self._digests[path] = format_hash(hashlib.sha256(content).digest())

    def _set_aside(self, path: str, sha256: str) -> None:
        """Move one of upstream's files to where `undo` finds it."""
        kept = provenance.original_path(self._dist_info, sha256)
        self._sources[kept] = self._sources.pop(self._renamed(path))
        self._digests[kept] = format_hash(bytes.fromhex(sha256))
        self._executable[kept] = False

    def _add_folders(self) -> None:
        """Keep upstream's folder entries, except emptied ones, which uv would make importable."""
        if not self._upstream.folders:
            return
        before, after = sorted(self._upstream), sorted(self._sources)
        for old_name in self._upstream.folders:
            folder = self._renamed(old_name)
            emptied = paths.holds_files(old_name, before) and not paths.holds_files(folder, after)
            if not emptied and folder[:-1] not in self._sources:
                self._sources[folder] = b""

    def _write_member(self, writer: ZipWriter, path: str) -> None:
        source = self._sources[path]
        if isinstance(source, bytes):
            writer.add(path, source, executable=self._executable.get(path, False))
        else:
            executable = self._executable.get(path, source.executable)
            writer.copy(path, self._upstream.archive, source, executable=executable)

    def _rows(self, written: list[Member]) -> list[Row]:
        """Return the rows of RECORD for the members that were written."""
        upstream_hashes = self._upstream.hashes.members
        rows = []
        for member in written:
            source = self._sources[member.name]
            if member.name in self._digests:
                rows.append(Row(member.name, self._digests[member.name], str(member.size)))
            elif isinstance(source, Member):
                rows.append(Row(member.name, upstream_hashes[source.name], str(member.size)))
        return rows

    def _record(self, plan: Plan) -> provenance.MendRecord:
        """Return wheelmend's record of the changes."""
        upstream = self._upstream
        patches = [
            *(self._kept.patches if self._kept else ()),
            *map(self._patch_entry, plan.patches),
        ]
        return provenance.MendRecord(
            format=provenance.FORMAT,
            name=upstream.name,
            version=str(self._name.version),
            upstream=provenance.Upstream(
                filename=upstream.filename,
                sha256=upstream.hashes.file,
                version=str(upstream.version),
                dist_info=upstream.dist_info,
                data_folder=upstream.data_folder,
                record_files=self._record_files,
            ),
            patches=tuple(
                structs.replace(patch, paths=tuple(sorted(map(self._renamed, patch.paths))))
                for patch in patches
            ),
            files=tuple(
                provenance.FileChange(
                    self._renamed(path),
                    change.reason,
                    change.before,
                    change.after,
                    self._kept_state(path),
                )
                for path, change in self._changes.items()
            ),
        )

    def _patch_entry(self, patch: PatchResult) -> provenance.PatchEntry:
        return provenance.PatchEntry(
            id=patch.id,
            summary=patch.summary,
            outcome=patch.outcome.value,
            upstream=patch.upstream and _URL_CREDENTIALS.sub("", patch.upstream),
            status=patch.status,
            paths=patch.paths,
            reason=patch.reason,
        )
