"""Writes a hotfix into a container, checks every file, and rolls back on failure."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from wheelmend.errors import InputError, VerificationError, WheelmendError
from wheelmend.progress import Reporter
from wheelmend.sources.containers.engine import Container, Payload
from wheelmend.sources.containers.files import ContainerFileSystem
from wheelmend.sources.installed.filesystem import File
from wheelmend.workflows.hotfix.backup import Backup, Original, Replacement, sha256_of
from wheelmend.workflows.hotfix.files import emptied_bytecode


@dataclass(frozen=True)
class HotfixWriter:
    """Applies and undoes hotfixes. The backup is written first, so `undo` is always possible."""

    container: Container
    scratch: Path
    reporter: Reporter

    def files(self) -> ContainerFileSystem:
        """Return a new view of the container's files, with nothing cached."""
        return ContainerFileSystem(self.container, self.scratch)

    def apply(self, payloads: Sequence[Payload], patches: Iterable[str], earlier: Backup) -> None:
        """Back up the files that will change, then write them. On failure, restore them.

        Args:
            payloads: The files to write.
            patches: The ids of the patches that they carry out.
            earlier: The backup that the container has now.
        """
        fs = self.files()
        replaced = []
        for payload in payloads:
            file = fs.file(payload.path)
            original = Original.of(file) if file else None
            replaced.append(Replacement(payload.path, sha256_of(payload.content), original))

        # If a file still holds an earlier hotfix, keep the original from before that hotfix.
        entries = {}
        for old in earlier.files:
            if _hash(fs.file(old.path)) == old.sha256:
                entries[old.path] = old
        for new in replaced:
            entry = entries.get(new.path, new)
            entries[new.path] = replace(entry, sha256=new.sha256)
        ids = tuple(dict.fromkeys([*earlier.patches, *patches]))
        backup = replace(earlier, state="writing", patches=ids, files=tuple(entries.values()))

        with ExitStack() as on_failure:
            on_failure.callback(self._roll_back, replaced, earlier)
            self._write([backup.as_payload()])
            self._write(payloads)
            self._write([replace(backup, state="applied").as_payload()])
            on_failure.pop_all()

    def undo(self, backup: Backup) -> list[str]:
        """Restore the originals, and return their paths."""
        fs = self.files()
        originals = {entry.path: entry.original for entry in backup.files if entry.original}
        changed_since = [entry.path for entry in backup.files if _has_changed_since(entry, fs)]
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
        self._write([replace(backup, state="undone", patches=(), files=backup.added).as_payload()])
        return list(originals)

    def _roll_back(self, replaced: Sequence[Replacement], earlier: Backup) -> None:
        """Restore the files and the backup after a failed hotfix, and say whether that worked."""
        try:
            fs = self.files()
            originals = (entry.original.at(entry.path) for entry in replaced if entry.original)
            touched = [old for old in originals if self._difference(fs.file(old.path), old)]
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
            warn_of_leftovers(added, self.container, self.reporter)

    def _write(self, payloads: Sequence[Payload]) -> None:
        """Copy files in, then read them back. Raise if any differs from what was written."""
        fs = self.files()
        by_folder = defaultdict(list)
        for payload in payloads:
            # Copy into the nearest folder that exists. Given the root, podman would write
            # beneath a mounted volume and not into it.
            folder = posixpath.dirname(payload.path)
            while folder != "/" and not fs.is_folder(folder):
                folder = posixpath.dirname(folder)
            by_folder[folder].append(payload)
        for folder, group in by_folder.items():
            self.container.write(folder, group)
        fs = self.files()
        for payload in payloads:
            if difference := self._difference(fs.file(payload.path), payload):
                raise VerificationError(
                    f"{payload.path} reads back with {difference}",
                    where=self.container.label,
                    hint="Check that the container's disk has room, and is not mounted over there.",
                )

    def _difference(self, file: File | None, wanted: Payload) -> str:
        """Return how a file differs from a payload, in words, or "" if it does not."""
        if file is None or _hash(file) != sha256_of(wanted.content):
            return "another SHA-256"
        if file.mode != wanted.mode:
            return f"mode {file.mode:o} instead of {wanted.mode:o}"
        if file.owner != wanted.owner and not self.container.is_podman:  # podman hides owners
            return f"owner {file.owner} instead of {wanted.owner}"
        return ""


def warn_of_leftovers(
    added: Sequence[Replacement], container: Container, reporter: Reporter
) -> None:
    """Warn of the files that a hotfix added, which the user has to delete."""
    if added:
        paths = ", ".join(entry.path for entry in added)
        reporter.warn(f"{container.label}: copying cannot remove the added files. Delete {paths}")


def _has_changed_since(entry: Replacement, fs: ContainerFileSystem) -> bool:
    """Return whether a replaced file now holds neither the hotfix nor its original."""
    if entry.original is None or entry.path.endswith(".pyc"):  # Python rewrites bytecode.
        return False
    return _hash(fs.file(entry.path)) not in (entry.sha256, entry.original.sha256)


def _hash(file: File | None) -> str | None:
    return sha256_of(file.read()) if file else None
