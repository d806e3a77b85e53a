"""Holds a new wheel against the lock files of the project in the current folder."""

from pathlib import Path

from wheelmend.disk import sha256_of
from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source, is_lock_file
from wheelmend.sources.urls import expand_home
from wheelmend.wheels.reader import Wheel

_USUAL_NAMES = ("uv.lock", "pylock.toml", "poetry.lock", "requirements.txt")


def compare_with_locks(source: Source, upstream: Wheel, mended: Path, reporter: Reporter) -> None:
    """Raise if the default release is not the locked one. Warn if the user chose another.

    Also warn if an earlier form of the fixed wheel is locked: an install will fail on that.
    """
    paths = [Path(name) for name in _USUAL_NAMES if Path(name).is_file()]
    if source.origin and is_lock_file(source.origin):
        paths = [expand_home(source.origin)]
    for path in paths:
        try:
            _compare(path, source, upstream, mended, reporter)
        except InputError as error:
            if not source.version and not source.origin:
                error.hint += " To build regardless, name the release with --version."
                raise
            reporter.warn(f"{error.where}: {error.what}.")


def _compare(path: Path, source: Source, upstream: Wheel, mended: Path, reporter: Reporter) -> None:
    from wheelmend.sources.locks import is_release, read_lock

    entries = [entry for entry in read_lock(path).packages.get(upstream.name, ()) if entry.release]
    same = [entry for entry in entries if is_release(upstream.version, entry.release)]
    files = [file for entry in same for file in entry.files if file.sha256]
    hint = f"Build what it has with --from {path}."
    if entries and not same:
        what = (
            f"it has {upstream.name} {entries[0].version}, and the wheel is for {upstream.version}"
        )
        raise InputError(what, where=str(path), hint=hint)
    if len(same) < len(entries) and not source.version and not source.origin:
        versions = ", ".join(dict.fromkeys(entry.version for entry in entries))
        what = f"its markers choose among {upstream.name} {versions}"
        raise InputError(what, where=str(path), hint="Check which one your platform gets.")
    if earlier := next((entry for entry in same if entry.is_mended), None):
        is_same_wheel = sha256_of(mended) in [file.sha256 for file in files]
        if not is_same_wheel and (files or f"-{earlier.version}-" not in mended.name):
            reporter.warn(f"{path} has another fixed wheel than {mended.name}. Lock the new one.")
    elif any(file.name == upstream.filename and file.sha256 != upstream.verify() for file in files):
        raise InputError(f"it has another hash for {upstream.filename}", where=str(path), hint=hint)
