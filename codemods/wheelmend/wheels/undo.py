"""Read a mended wheel as the upstream wheel that it was made from."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import structs
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats import paths
from wheelmend.formats.protected import is_reserved
from wheelmend.formats.wording import list_some
from wheelmend.progress import SILENT, Reporter
from wheelmend.wheels.provenance import Upstream, original_path, read_record
from wheelmend.wheels.reader import Wheel, data_folder_of
from wheelmend.wheels.verification import Hashes
from wheelmend.wheels.zip.format import Member


class RestoredWheel(Wheel):
    """Upstream's files, read from the mended wheel's archive. Closing either closes both."""

    def __init__(self, mended: Wheel, upstream: Upstream, entries: Mapping[str, Member]) -> None:
        super().__init__(upstream.filename, mended.archive, entries)
        self._mended = mended
        self._sha256 = upstream.sha256
        try:
            self.version = Version(upstream.version)
        except ValueError:
            raise _cannot_undo(mended, "its record has an invalid version") from None

    @cached_property
    def hashes(self) -> Hashes:
        """The mended wheel is what is verified. The file's hash is the one that upstream's had."""
        return self._mended.hashes._replace(file=self._sha256)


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
    edited = []
    for change in record.files:
        path = change.path
        if change.after and path not in wheel:  # this wheel may have been made from an install
            path = paths.installed_path(path)
        now = wheel.sha256_of(path) if path in wheel else None
        before = change.before.sha256 if change.before else None
        after = change.after.sha256 if change.after else None
        if now not in (before, after):
            edited.append(path)
        elif change.before is None:
            files.pop(path, None)
        else:
            member = files.get(path) if now == before else None
            member = member or _original(wheel, change.before.sha256, path)
            files[path] = structs.replace(member, executable=change.before.executable)
    for name, sha256 in upstream.record_files.items():
        files[f"{wheel.dist_info}/{name}"] = _original(wheel, sha256, name)
    if edited:
        reporter.warn(
            f"{wheel.filename}: changed since wheelmend patched it: {list_some(edited)}. "
            "The later changes are kept, so the earlier patches are not undone there."
        )

    old_names = upstream_folder_names(wheel, upstream)
    folders = {folder: wheel.archive.members[folder] for folder in wheel.folders}
    entries = {paths.rename_top(path, old_names): m for path, m in (files | folders).items()}
    for path in entries:
        paths.check_path(path.removesuffix("/"), where=wheel.filename)
    restored = RestoredWheel(wheel, upstream, entries)
    if restored.name != wheel.name:
        raise _cannot_undo(wheel, f"its record is that of {restored.name}")
    return restored


def upstream_folder_names(wheel: Wheel, upstream: Upstream) -> dict[str, str]:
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
