"""Writes a hotfix into a container, checks every file, and rolls back on failure."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from wheelmend.errors import InputError, VerificationError, WheelmendError
from wheelmend.hotfixing.backup import (
    FOLDER,
    Backup,
    Original,
    WrittenFile,
    hash_at,
    read_backup,
    sha256_of,
)
from wheelmend.hotfixing.files import emptied_bytecode
from wheelmend.hotfixing.lock import write_lock
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.engine import Container, Payload
from wheelmend.sources.containers.files import ContainerFileSystem
from wheelmend.sources.installed.filesystem import File, FileSystem


@dataclass
class HotfixWriter:
    """Applies and undoes hotfixes. The backup is written first, so `undo` is always possible."""

    container: Container
    scratch: Path
    reporter: Reporter
    allow_mounts: bool = False
    _claim: str = field(default="", init=False)  # a file that was just written for root
    _root: tuple[int, int] = field(default=(0, 0), init=False)  # how `cp` reports root's files

    def files(self, reporter: Reporter = SILENT) -> ContainerFileSystem:
        """Return a new view of the container's files, with nothing cached."""
        return ContainerFileSystem(self.container, self.scratch, reporter=reporter)

    @contextmanager
    def locked(self, expected: Backup) -> Iterator[None]:
        """Keep other runs out. Raise if one has changed the backup since `expected` was read."""
        with write_lock(expected.package, self.files, self._copy_in) as claim_path:
            fs = self.files()
            if read_backup(fs, expected.package) != expected:
                raise self._changed_meanwhile()
            self._claim = claim_path
            claim = fs.file(claim_path)
            if claim and not self.container.is_podman:
                self._root = claim.owner
            yield

    def apply(
        self,
        payloads: Sequence[Payload],
        edit_hashes: Mapping[str, str],
        earlier: Backup,
        planned_on: FileSystem,
    ) -> None:
        """Back up the files that will change, then write them. On failure, restore them.

        Call this inside `locked`.

        Args:
            edit_hashes: The hash of each patch that the payloads carry out, by its id.
            earlier: The backup that the container has now.
            planned_on: The container's files as they were when the payloads were made.
        """
        fs = self.files()
        for payload in payloads:
            is_bytecode = payload.path.endswith(".pyc")
            if not is_bytecode and hash_at(fs, payload.path) != hash_at(planned_on, payload.path):
                raise self._changed_meanwhile()
        payloads = self._with_owners_to_keep(payloads, earlier.package)
        replaced = []
        for payload in payloads:
            file = fs.file(payload.path)
            original = replace(Original.of(file), owner=payload.owner) if file else None
            replaced.append(WrittenFile(payload.path, sha256_of(payload.content), original))

        hashes = earlier.edit_hashes | dict(edit_hashes)
        ids = tuple(dict.fromkeys([*earlier.patches, *edit_hashes]))
        files = self._with_earlier_files(replaced, earlier, fs)
        backup = replace(earlier, state="writing", patches=ids, files=files, edit_hashes=hashes)

        with ExitStack() as on_failure:
            on_failure.callback(self._roll_back, replaced, earlier)
            self._write([backup.as_payload()])
            self._write(payloads)
            self._write([replace(backup, state="applied").as_payload()])
            on_failure.pop_all()

    def undo(self, backup: Backup) -> list[str]:
        """Restore the originals, and return their paths. Call this inside `locked`."""
        fs = self.files()
        originals = {entry.path: entry.original for entry in backup.files if entry.original}
        changed_since = [entry.path for entry in backup.files if entry.has_changed_since(fs)]
        if changed_since and backup.state == "applied":
            raise InputError(
                "these files have changed since the hotfix, so nothing was restored",
                where=self.container.label,
                details="\n".join(changed_since),
                hint="Undoing would discard those changes. Recreate the container from its image.",
            )
        payloads = {stale.path: stale for stale in emptied_bytecode(fs, originals)}
        payloads |= {path: original.at(path) for path, original in originals.items()}
        self._write([replace(backup, state="writing").as_payload()])
        self._write(list(payloads.values()))
        undone = Backup(backup.format, backup.package, state="undone", files=backup.added)
        self._write([undone.as_payload()])
        return list(originals)

    def _with_owners_to_keep(self, payloads: Sequence[Payload], package: str) -> list[Payload]:
        """Return the payloads with their files' true owners. Raise if those cannot be kept."""
        paths = [payload.path for payload in payloads]
        fs = self.files(self.reporter)
        owners = fs.true_owners([self._claim, *paths]) if self.container.is_podman else {}
        mounted = [path for path in paths if fs.is_mounted(path)]
        if mounted and not self.allow_mounts:
            raise InputError(
                "these files are on a volume or a bind mount, so nothing was changed",
                where=self.container.label,
                details="\n".join(mounted),
                hint="The change would reach all that share it, and outlive the backup, which is "
                "in the container. Under podman, the container's user would own the files. "
                "To accept that, pass `--allow mount`.",
            )
        if self.container.is_podman:
            keeps_owners = owners[self._claim] == (0, 0)
        else:
            wanted = {payload.owner for payload in payloads}
            keeps_owners = all(self._can_write_as(owner, package) for owner in wanted)
        if not keeps_owners:
            raise InputError(
                "the engine would give the files other owners, so nothing was changed",
                where=self.container.label,
                hint="Install the fixed wheel instead.",
            )
        known = {path: owner for path, owner in owners.items() if path not in mounted}
        return [
            payload._replace(owner=known.get(payload.path, payload.owner)) for payload in payloads
        ]

    def _can_write_as(self, owner: tuple[int, int], package: str) -> bool:
        probe = Payload(f"{FOLDER}/{package}.owner", b"", mode=0o600, owner=owner, mtime=0)
        self._copy_in([probe])
        file = self.files().file(probe.path)
        return file is not None and file.owner == owner

    def _with_earlier_files(
        self, replaced: Sequence[WrittenFile], earlier: Backup, fs: FileSystem
    ) -> tuple[WrittenFile, ...]:
        """Return the new backup's files. Each keeps its original from before the first hotfix."""
        entries = {old.path: old for old in earlier.files if old.is_in_place(fs)}
        for new in replaced:
            entry = entries.get(new.path, new)
            entries[new.path] = replace(entry, sha256=new.sha256)
        if earlier.is_in_place(fs):
            # An edited file may still hold the earlier hotfix, so it cannot become the original.
            for old in earlier.files:
                if old.has_changed_since(fs):
                    entries[old.path] = old
                    self.reporter.warn(
                        f"{old.path} was edited after an earlier hotfix, so `--undo` will refuse."
                    )
        return tuple(entries.values())

    def _changed_meanwhile(self) -> InputError:
        return InputError(
            "another hotfix or program changed the package meanwhile, so nothing was changed",
            where=self.container.label,
            hint="Run the same command again.",
        )

    def _roll_back(self, replaced: Sequence[WrittenFile], earlier: Backup) -> None:
        """Restore the files and the backup after a failed hotfix, and say whether that worked."""
        try:
            fs = self.files()
            originals = (entry.original.at(entry.path) for entry in replaced if entry.original)
            touched = [old for old in originals if _difference(fs.file(old.path), old)]
            added = [entry for entry in replaced if not entry.original and fs.file(entry.path)]
            self._write(touched)
            backup = replace(earlier, files=(*earlier.files, *added)).as_payload()
            if fs.file(backup.path):
                self._write([backup])
        except WheelmendError as error:
            self.reporter.warn(
                f"The hotfix failed, and so did putting things back ({error.what}). "
                "Run the same command with `--undo` before the service restarts."
            )
        else:
            self.reporter.warn("The hotfix failed. The container has its original files.")
            if added:
                paths = ", ".join(entry.path for entry in added)
                self.reporter.warn(f"Copying cannot remove the added files. Delete {paths}")

    def _write(self, payloads: Sequence[Payload]) -> None:
        """Copy files in, then read them back. Raise if any differs from what was written."""
        self._copy_in(payloads)
        fs = self.files()
        for payload in payloads:
            if difference := _difference(fs.file(payload.path), payload):
                raise VerificationError(
                    f"{payload.path} reads back with {difference}",
                    where=self.container.label,
                    hint="Check that the container's disk has room, and is not mounted over there.",
                )

    def _copy_in(self, payloads: Sequence[Payload]) -> None:
        fs = self.files()
        by_folder = defaultdict(list)
        for payload in payloads:
            # Copy into the nearest folder that exists. Given the root, podman would write
            # beneath a mounted volume and not into it.
            folder = posixpath.dirname(payload.path)
            while folder != "/" and not fs.is_folder(folder):
                folder = posixpath.dirname(folder)
            by_folder[folder].append(payload._replace(owner=self._inner_owner(payload.owner)))
        for folder, group in by_folder.items():
            self.container.write(folder, group)

    def _inner_owner(self, reported: tuple[int, int]) -> tuple[int, int]:
        """Return the owner to write, so that `cp` reports this one.

        With Docker's userns-remap, `cp` takes the container's ids and reports the host's.
        """
        user, group = reported[0] - self._root[0], reported[1] - self._root[1]
        return (user, group) if min(user, group) >= 0 else reported


def _difference(file: File | None, wanted: Payload) -> str:
    """Return how a file differs from a payload, in words, or "" if it does not."""
    if file is None or file.read() != wanted.content:
        return "another SHA-256"
    if file.mode != wanted.mode:
        return f"mode {file.mode:o} instead of {wanted.mode:o}"
    return ""
