"""`rebase`: move a vendor's patches to another release."""

import os
import sys
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.staging import locked
from wheelmend.workflows.rebase.folder import WorkFolder
from wheelmend.workflows.rebase.result import Rebase
from wheelmend.workflows.rebase.stages import RebaseRun
from wheelmend.workflows.rebase.state import Phase, State, fingerprint
from wheelmend.workflows.vendors.load import require_own_folder


def rebase(
    vendor: Vendor,
    source: Source,
    *,
    base: Source | None = None,
    work: str | os.PathLike[str] | None = None,
    drop_older: bool = False,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Rebase:
    """Move the patches to another release with a three-way merge, and rewrite their specs.

    A conflict does not raise: read `conflicts` in the result. No spec has changed then. Resolve
    the conflicts in the work folder, and call `continue_rebase`.

    Args:
        vendor: The patches, from `load_vendor`.
        source: The new release.
        base: The release to move from. By default, for each patch, the nearest release on the
            index on which it applies.
        work: The folder for conflicts. It must be new or empty. By default, `rebase-VENDOR`.
        drop_older: Whether to remove what only older releases need.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        What became of each edit, and the conflicts or else the results of the checks.

    Raises:
        InputError: A release cannot be read, a patch has no base, or `work` is in use.
        PatchError: A patch does not fit the base, or the new specs cannot be proven.
        SpecError: A spec is invalid.
    """
    if not source.version and not source.origin:
        raise InputError("name the release to move to", hint="Give --version or --from.")
    home = _home_of(vendor)
    if not vendor.patches:
        raise InputError("it has no patches to move", where=vendor.name)
    folder = _work_folder(vendor, work)
    _require_free(folder, home)
    find_interpreter(python or sys.executable)  # report a wrong name before any download
    state = State(str(home), fingerprint(vendor), source, base, drop_older=drop_older)
    return RebaseRun(vendor, state, folder, source.offline, python, reporter).run()


def continue_rebase(
    vendor: Vendor,
    *,
    work: str | os.PathLike[str] | None = None,
    offline: bool = False,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Rebase:
    """Capture the resolved files in the work folder, and go on with the next patch.

    If markers remain, or a file would fail a build, the result lists those places as `conflicts`.

    Args:
        vendor: The patches, from `load_vendor`.
        work: The folder that `rebase` wrote. By default, `rebase-VENDOR`.
        offline: Whether to use only the cache and local files.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        The same as `rebase`.

    Raises:
        InputError: No rebase of this vendor waits there, or its specs have changed meanwhile.
        PatchError: The new specs cannot be proven.
    """
    folder = _work_folder(vendor, work)
    _require_rebase(folder)
    find_interpreter(python or sys.executable)
    with locked(folder.path):
        state = _state_of(folder, vendor)
        if state.phase is Phase.ABORTING:
            hint = "Run `rebase --abort` again to remove the rest of it."
            raise InputError("this rebase was aborted", where=str(folder.path), hint=hint)
        state.require_same_specs(vendor)
        return RebaseRun(vendor, state, folder, offline, python, reporter).run()


def abort_rebase(vendor: Vendor, *, work: str | os.PathLike[str] | None = None) -> Path:
    """Give up a rebase that waits at a conflict, and remove its work folder. No spec changes.

    Args:
        vendor: The patches, from `load_vendor`.
        work: The folder that `rebase` wrote. By default, `rebase-VENDOR`.

    Returns:
        The folder that was removed.

    Raises:
        InputError: No rebase of this vendor waits there.
    """
    folder = _work_folder(vendor, work)
    _require_rebase(folder)
    with locked(folder.path):
        state = _state_of(folder, vendor)
        if state.phase is Phase.FINISHING:
            what = "this rebase has begun to write its specs"
            raise InputError(what, where=str(folder.path), hint="Finish it with --continue.")
        folder.save(state, Phase.ABORTING)
        folder.remove()
    return folder.path


def _work_folder(vendor: Vendor, work: str | os.PathLike[str] | None) -> WorkFolder:
    return WorkFolder(Path(work or f"rebase-{vendor.name}"))


def _home_of(vendor: Vendor) -> Path:
    """Return the vendor's folder, or raise if the user may not write there."""
    if not vendor.folder:
        raise InputError("this vendor has no folder", where=vendor.name, hint="Use `load_vendor`.")
    require_own_folder(Path(vendor.folder))
    return Path(vendor.folder).resolve()


def _require_free(folder: WorkFolder, home: Path) -> None:
    where = str(folder.path)
    if folder.has_rebase:
        hint = "Go on with --continue, give it up with --abort, or give --work another folder."
        raise InputError("a rebase is under way here", where=where, hint=hint)
    if not folder.is_free:
        raise InputError("this is not an empty folder", where=where, hint="Give --work a new one.")
    if folder.path.resolve().is_relative_to(home):
        hint = "Give --work a folder outside it."
        raise InputError("this is inside the vendor folder", where=where, hint=hint)


def _require_rebase(folder: WorkFolder) -> None:
    if not folder.has_rebase:
        hint = "Give --work the folder that `wheelmend rebase` named, or start a rebase."
        raise InputError("no rebase is under way here", where=str(folder.path), hint=hint)


def _state_of(folder: WorkFolder, vendor: Vendor) -> State:
    """Return the saved state, or raise if it is that of another vendor's rebase."""
    _require_rebase(folder)  # another run may have finished it while this one waited for the lock
    state = folder.load()
    if Path(state.vendor).name != _home_of(vendor).name:
        what = f"this is a rebase of {state.vendor}"
        raise InputError(what, where=str(folder.path), hint="Check VENDOR and --work.")
    return state
