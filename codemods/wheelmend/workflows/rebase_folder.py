"""The work folder, in which the user resolves conflicts.

Every file is replaced in one step, and the saved phase says what was under way. So a rebase that
is killed at any moment can go on, and never overwrites a file that the user has changed.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import Enum
from hashlib import sha256
from pathlib import Path

import msgspec

from wheelmend.capturing.changes import Changes, selected
from wheelmend.disk import locked, sha256_of, write_file
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.formats.litter import is_litter
from wheelmend.formats.selection import Selection
from wheelmend.progress import Reporter
from wheelmend.rebasing.draft import RebaseConflict, RebasedEdit, SpecDraft
from wheelmend.rebasing.goal import Goal
from wheelmend.rebasing.resolution import Resolution, digest
from wheelmend.sources.request import Source
from wheelmend.sources.urls import origin_to_store
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.unpacked_folder import files_in

_OWN_FOLDER = ".wheelmend-rebase"


class Phase(Enum):
    """How far the work folder is. Each phase is saved before its first change to any file."""

    FILLING = "filling"  # the merged files are being written
    WAITING = "waiting"  # the user resolves the conflicts
    FINISHING = "finishing"  # the specs are proven, and are being written
    ABORTING = "aborting"


@dataclass
class State:
    """A rebase that is under way. It is stored as JSON, so its names must stay.

    Attributes:
        vendor: The absolute path of the vendor folder.
        specs: The SHA-256 of each patch file and payload when the rebase began.
        source: The new release.
        base: The base that the user named, if any.
        drop_older: Whether to remove what only older releases need.
        is_upgrade: Whether vendor.toml moves to the new release too, at the end.
        draft: The work on the patches before the one that has conflicts.
        version: The version of the new release.
        patch: The id of the patch that has conflicts.
        before_build: Whether those are in the project, and not in the wheel.
        merge: What the merge found out about that patch, so that it need not run again.
        conflicts: Those conflicts.
        edits: What became of that patch's edits.
        originals: For each file that its merge changed, the SHA-256 that the file had before.
        files: The SHA-256 of each file in the work folder, as it was written or last captured.
    """

    vendor: str
    specs: dict[str, str]
    source: Source
    base: Source | None
    drop_older: bool
    is_upgrade: bool = False
    draft: SpecDraft = field(default_factory=SpecDraft)
    phase: Phase = Phase.FILLING
    version: str = ""
    patch: str = ""
    before_build: bool = False
    merge: Goal | None = None
    conflicts: tuple[RebaseConflict, ...] = ()
    edits: tuple[RebasedEdit, ...] = ()
    originals: dict[str, str | None] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def require_same_specs(self, vendor: Vendor) -> None:
        """Raise if a patch or a payload was changed since the rebase began, by anything else."""
        now = fingerprint(vendor)
        changed = []
        for name in sorted({*self.specs, *now}):
            allowed = {self.specs.get(name)}
            if self.phase is Phase.FINISHING and name in self.draft.files:
                allowed.add(digest(self.draft.files[name]))
            if now.get(name) not in allowed:
                changed.append(name)
        if changed:
            raise InputError(
                f"{', '.join(changed)} changed since the rebase began",
                where=vendor.folder,
                hint="Undo that, and continue. Or start again with another --work folder, and "
                "copy your resolved files into it. They are still in this one.",
            )


def fingerprint(vendor: Vendor) -> dict[str, str]:
    """Return the SHA-256 of the files that decide what the patches do.

    vendor.toml and the Python files beside it may change: pins and checks often have to.
    """
    names = filter(_is_spec, vendor.files)
    return {name: sha256(vendor.files[name]).hexdigest() for name in names}


def _is_spec(name: str) -> bool:
    is_check = "/" not in name and name.endswith(".py")
    is_staged = name.startswith(".")
    return not (name == VENDOR_FILE or is_check or is_staged or is_litter(name))


@dataclass(frozen=True)
class WorkFolder:
    """A work folder, which need not exist yet."""

    path: Path

    @property
    def has_rebase(self) -> bool:
        """Whether a rebase is under way in this folder."""
        return self._state_file.is_file()

    def require_free(self, home: Path) -> None:
        """Raise unless a new rebase of the vendor folder `home` may use this folder."""
        where = str(self.path)
        if self.has_rebase:
            hint = (
                f"Go on with `wheelmend rebase {home.name} --continue`, or give it up with "
                f"`wheelmend rebase {home.name} --abort`."
            )
            raise InputError("a rebase is under way here", where=where, hint=hint)
        is_empty = self.path.is_dir() and set(self.path.iterdir()) <= {self._state_file.parent}
        if os.path.lexists(self.path) and not is_empty:
            hint = "Move it away, or name a new one with `wheelmend rebase --work`."
            raise InputError("this is not an empty folder", where=where, hint=hint)
        if self.path.resolve().is_relative_to(home):
            hint = "Run this elsewhere, or name a folder outside it with `wheelmend rebase --work`."
            raise InputError("this is inside the vendor folder", where=where, hint=hint)

    @contextmanager
    def opened(self, home: Path) -> Iterator[State]:
        """Lock the folder and yield its state. Raise unless it is that of this vendor folder."""
        where = str(self.path)
        with locked(self.path) if self.has_rebase else nullcontext():
            if not self.has_rebase:  # another run may have finished it while this one waited
                hint = "Give --work the folder that `wheelmend rebase` named, or start a rebase."
                raise InputError("no rebase is under way here", where=where, hint=hint)
            state = self.load()
            if Path(state.vendor).name != home.name:
                what = f"this is a rebase of {state.vendor}"
                raise InputError(what, where=where, hint="Check VENDOR and --work.")
            yield state

    def load(self) -> State:
        """Return the saved state."""
        try:
            return msgspec.json.decode(self._state_file.read_bytes(), type=State)
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            hint = "Start again with another --work folder, and copy your resolved files into it."
            what = f"this is damaged: {error}"
            raise InputError(what, where=str(self._state_file), hint=hint) from None

    def save(self, state: State, phase: Phase) -> None:
        """Enter a phase, and save the state."""
        state.phase = phase
        base = state.base and _without_secrets(state.base)
        stored = replace(state, source=_without_secrets(state.source), base=base)
        write_file(self._state_file, msgspec.json.encode(stored))

    def fill(self, state: State, files: Overlay, reporter: Reporter) -> None:
        """Make the folder hold these files, and wait for the user."""
        self.save(state, Phase.FILLING)
        wanted = {path: _digest_in(files, path) for path in files}
        paths = [path for path in state.files if path not in wanted]
        paths += [path for path in wanted if wanted[path] != state.files.get(path)]
        with reporter.counted_work(f"Writing {self.path}", len(paths)) as advance:
            for path in paths:
                file = self.path / path
                is_as_left = state.files.get(path) == (sha256_of(file) if file.is_file() else None)
                if is_as_left and path in wanted:
                    write_file(file, _pieces(files, path), executable=files.is_executable(path))
                elif is_as_left:
                    file.unlink()
                advance()
        state.files = wanted
        self.save(state, Phase.WAITING)

    def resolution(
        self, state: State, accepted: Collection[tuple[str, int]], reporter: Reporter
    ) -> Resolution:
        """Read what the user made of the conflicts, and note those files in the unsaved state."""
        found = files_in(self.path, state.files)
        own = f"{_OWN_FOLDER}/"
        now = {path: sha256_of(self.path / path) for path in found if not path.startswith(own)}
        paths = [path for path in {*state.files, *now} if state.files.get(path) != now.get(path)]
        added = [path for path in paths if path not in state.files]
        has_modes = not _is_executable(self._state_file)
        bits = {path: True for path in added if has_modes and _is_executable(self.path / path)}
        changes = Changes({path: self._read(path) for path in sorted(paths)}, bits)
        try:
            by_user = selected(changes, state.files, Selection(reporter=reporter))
        except InputError as error:
            error.hint = f"Undo that in {self.path}. You can `capture` it after the rebase."
            raise
        files = {path: self._read(path) for path in state.originals} | dict(by_user.files)
        originals = {path: state.originals.get(path, state.files.get(path)) for path in files}
        state.files = now
        return Resolution(
            state.patch,
            state.before_build,
            state.conflicts,
            files,
            by_user,
            originals,
            state.merge,
            accepted,
        )

    def _read(self, path: str) -> bytes | None:
        """Return the content of a file in the folder, or None if it is not there."""
        file = self.path / path
        return file.read_bytes() if file.is_file() else None

    def remove(self) -> None:
        """Remove the folder. The state goes last, so that a killed removal can be finished."""
        for entry in sorted(self.path.iterdir(), key=lambda entry: entry.name == _OWN_FOLDER):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        is_in_use = self.path.is_symlink() or self.path.resolve() == Path.cwd()
        if not is_in_use and not self.path.is_mount():
            self.path.rmdir()

    @property
    def _state_file(self) -> Path:
        return self.path / _OWN_FOLDER / "state.json"


def _without_secrets(source: Source) -> Source:
    return replace(source, origin=source.origin and origin_to_store(source.origin))


def _pieces(files: Overlay, path: str) -> Iterable[bytes]:
    """Return a file's content in pieces. A compiled file may be too large to hold whole."""
    if path not in files.changes and isinstance(files.upstream, Wheel):
        return files.upstream.pieces(path)
    return [files[path]]


def _digest_in(files: Overlay, path: str) -> str:
    digest = sha256()
    for piece in _pieces(files, path):
        digest.update(piece)
    return digest.hexdigest()


def _is_executable(file: Path) -> bool:
    return bool(file.stat().st_mode & stat.S_IXUSR)
