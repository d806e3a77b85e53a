"""Read a mended wheel as the upstream wheel that it was made from."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import structs
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats import paths
from wheelmend.formats.identity import with_version
from wheelmend.formats.protected import is_reserved, stand_in_for
from wheelmend.formats.wording import list_some
from wheelmend.progress import SILENT, Reporter
from wheelmend.wheels.provenance import (
    FileChange,
    FileState,
    MendRecord,
    PatchEntry,
    Upstream,
    original_path,
    read_record,
)
from wheelmend.wheels.reader import Wheel, data_folder_of
from wheelmend.wheels.verification import Hashes
from wheelmend.wheels.zip.format import Member


class RestoredWheel(Wheel):
    """Upstream's files, read from the mended wheel's archive. Closing either closes both.

    A file that a patch deleted is there as a stand-in, because its content was not kept.

    Attributes:
        mended: The wheel that this is read from.
        patches: The patches in its record, with upstream's paths.
        undone: Each change that was undone, by upstream's path.
    """

    def __init__(
        self,
        mended: Wheel,
        record: MendRecord,
        entries: Mapping[str, Member],
        undone: Iterable[FileChange],
    ) -> None:
        super().__init__(record.upstream.filename, mended.archive, entries)
        self.mended = mended
        self._sha256 = record.upstream.sha256
        try:
            self.version = Version(record.upstream.version)
        except ValueError:
            raise _cannot_undo(mended, "its record has an invalid version") from None
        old_names = _upstream_folder_names(mended, record.upstream)
        self.undone = {paths.rename_top(change.path, old_names): change for change in undone}
        self.patches = []
        for patch in record.patches:
            old = [paths.rename_top(_path_in(mended, path), old_names) for path in patch.paths]
            self.patches.append(structs.replace(patch, paths=tuple(old)))

    @property
    def fixes(self) -> list[PatchEntry]:
        """The patches that changed something."""
        return [patch for patch in self.patches if patch.paths]

    def fixed_content(self, path: str, state: FileState | None) -> bytes | None:
        """Return an undone file in its `after` or `kept` state, with upstream's version in it."""
        if state is None:
            return None
        change = self.undone[path]
        if change.after and state.sha256 == change.after.sha256:
            content = self.mended[change.path]
        else:
            content = self.archive.read(_original(self.mended, state.sha256, path))
        if path == f"{self.dist_info}/METADATA":
            return with_version(content, self.mended.version, self.version)
        return content

    @cached_property
    def hashes(self) -> Hashes:
        """The mended wheel is what is verified. The file's hash is the one that upstream's had."""
        return self.mended.hashes._replace(file=self._sha256)


def restore_upstream(wheel: Wheel, *, reporter: Reporter = SILENT) -> Wheel:
    """Return the wheel with wheelmend's changes undone, or the wheel itself if it has none.

    A patched file that was edited or deleted afterwards stays as it is, with a warning: restoring
    it would silently discard somebody's work.
    """
    record = read_record(wheel)
    if record is None:
        return wheel
    upstream = record.upstream
    files = {
        path: member
        for path, member in wheel.members.items()
        if not is_reserved(path, wheel.dist_info)
    }
    edited, undone = [], []
    for change in record.files:
        path = _path_in(wheel, change.path)
        now = wheel.sha256_of(path) if path in wheel else None
        before = change.before.sha256 if change.before else None
        after = change.after.sha256 if change.after else None
        if now not in (before, after):
            edited.append(path)
            continue
        undone.append(structs.replace(change, path=path))
        if change.before is None:
            files.pop(path, None)
        elif now == before and path in files:
            files[path] = structs.replace(files[path], executable=change.before.executable)
        elif after or original_path(wheel.dist_info, change.before.sha256) in wheel:
            member = _original(wheel, change.before.sha256, path)
            files[path] = structs.replace(member, executable=change.before.executable)
        else:
            stand_in = stand_in_for(change.before.sha256)
            files[path] = Member.holding(path, stand_in, change.before.executable)
    for name, sha256 in upstream.record_files.items():
        files[f"{wheel.dist_info}/{name}"] = _original(wheel, sha256, name)
    if edited:
        reporter.warn(
            f"{wheel.filename}: changed since wheelmend patched it: {list_some(edited)}. "
            "The later changes are kept, so the earlier patches are not undone there."
        )

    old_names = _upstream_folder_names(wheel, upstream)
    folders = {folder: wheel.archive.members[folder] for folder in wheel.folders}
    entries = {paths.rename_top(path, old_names): m for path, m in (files | folders).items()}
    for path in entries:
        paths.check_path(path.removesuffix("/"), where=wheel.filename)
    restored = RestoredWheel(wheel, record, entries, undone)
    if restored.name != wheel.name:
        raise _cannot_undo(wheel, f"its record is that of {restored.name}")
    return restored


def _path_in(wheel: Wheel, recorded: str) -> str:
    """Return where a recorded file is. A wheel made from an install has no `.data/purelib`."""
    installed = paths.installed_path(recorded)
    return installed if recorded not in wheel and installed in wheel else recorded


def _upstream_folder_names(wheel: Wheel, upstream: Upstream) -> dict[str, str]:
    """Return upstream's name for each top folder that has the mended version in its name."""
    return {
        wheel.dist_info: upstream.dist_info,
        data_folder_of(wheel): upstream.data_folder or paths.data_folder_for(upstream.dist_info),
    }


def _original(wheel: Wheel, sha256: str, path: str) -> Member:
    """Return the member that holds upstream's version of a file."""
    kept = original_path(wheel.dist_info, sha256)
    if kept not in wheel or wheel.sha256_of(kept) != sha256:
        raise _cannot_undo(wheel, f"its copy of upstream's {path!r} is missing or altered")
    return wheel.members[kept]


def _cannot_undo(wheel: Wheel, why: str) -> InputError:
    return InputError(
        f"wheelmend's earlier changes cannot be undone: {why}",
        where=wheel.filename,
        hint="Start from upstream's own wheel.",
    )
