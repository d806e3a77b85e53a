"""Turns a package's name and a Source into an open wheel."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.disk import reading, scratch_folder, sha256_of
from wheelmend.errors import InputError, did_you_mean
from wheelmend.formats.versions import asked_version
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.cache import Cache
from wheelmend.sources.http.download import Download, DownloadRequest
from wheelmend.sources.index.releases import NO_PINS, Index, Pins, pins_of
from wheelmend.sources.request import (
    FORMS_HINT,
    INSTALLED_KINDS,
    Source,
    is_installed_source,
    is_lock_file,
    require_package,
)
from wheelmend.sources.target import Target
from wheelmend.sources.urls import expand_home, redact
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.undo import restore_upstream

if TYPE_CHECKING:
    from wheelmend.sources.project.build import BeforeBuild
    from wheelmend.sources.project.copy import ProjectCopy


@contextmanager
def open_package(
    package: str,
    source: Source,
    *,
    pins: Pins = NO_PINS,
    before_build: "BeforeBuild | None" = None,
    index: Index | None = None,
    reporter: Reporter = SILENT,
) -> Iterator[Wheel]:
    """Open a package's wheel. Download it, build it or pack an installed copy, as `source` needs.

    If wheelmend built the wheel, its changes are undone. A file with a pin or a listed hash has
    been checked against it, and fetched again if the cache's copy was corrupt.

    Args:
        source: Where to get it. It must have a version or an origin.
        before_build: Edits the source code first, if the wheel has to be built.
        index: An open index to share. By default, a new one is opened.

    Raises:
        InputError: The source cannot be read or built, or holds another package or version.
    """
    version = asked_version(source.version) if source.version else None
    with ExitStack() as stack:
        index = index or stack.enter_context(Index(offline=source.offline, reporter=reporter))
        installed = None
        if is_installed_source(source.origin or ""):
            from wheelmend.sources.inventory import pack_installed

            scratch = stack.enter_context(scratch_folder())
            installed = pack_installed(package, source, scratch, reporter)
            file = Download(installed.path)
        elif isinstance(found := _wheel_or_project(package, source, pins, index), Download):
            file = found
        else:
            from wheelmend.sources.project.build import build_project

            scratch = stack.enter_context(scratch_folder())
            file = Download(build_project(found, scratch, package, source, before_build, reporter))
        given = stack.enter_context(
            open_wheel(file.path, checked_sha256=file.sha256, reporter=reporter)
        )
        require_package(package, found=given.name, where=given.filename)
        wheel = restore_upstream(given, reporter=reporter)
        if wheel is not given:
            reporter.note(f"Reading upstream's files out of {given.filename}")
        if installed:
            wheel.python, wheel.pinned_by = installed.python, installed.pinned_by
            wheel.edited = installed.edited
        if version and version not in (wheel.version, Version(wheel.version.public)):
            raise InputError(
                f"this is version {wheel.version}, and --version asks for {version}",
                where=wheel.filename,
                hint="Leave --version out when you give --from.",
            )
        yield wheel


@contextmanager
def open_project(
    package: str, source: Source, pins: Pins, index: Index, reporter: Reporter
) -> Iterator[tuple[Version, "ProjectCopy"] | None]:
    """Yield the version and a copy of the project that `open_package` would build, if any."""
    from wheelmend.sources.project.backend import Backend
    from wheelmend.sources.project.build import prepare_project

    is_installed = is_installed_source(source.origin or "")
    found = None if is_installed else _wheel_or_project(package, source, pins, index)
    if found is None or isinstance(found, Download):
        yield None
        return
    with scratch_folder() as folder:
        scratch = folder.resolve()
        backend = Backend(source, scratch, reporter)
        copy, find_version = prepare_project(found, scratch, package, source, backend, reporter)
        yield find_version(), copy


def is_on_disk(package: str, source: Source, pins: Pins = NO_PINS) -> bool:
    """Return whether the source is a local wheel, or a release with a pinned wheel in the cache."""
    if source.origin:
        return source.origin.endswith(".whl") and Path(source.origin).is_file()
    if not source.version:
        return False
    cache = Cache()
    release_pins = pins_of(package, asked_version(source.version), pins)
    wheels = [name for name in release_pins if name.endswith(".whl")]
    return any(cache.path(release_pins[name], name).exists() for name in wheels)


def _wheel_or_project(
    package: str, source: Source, pins: Pins, index: Index
) -> Download | Path | str:
    """Return a wheel, or else the sdist, the folder or the git URL to build one from."""
    origin, target = source.origin, Target(source.python_version, source.platform)
    if not origin:
        if not source.version:
            hint = "Name a release with --version, or give a source with --from."
            raise InputError("no release is named", where=package, hint=hint)
        file = index.fetch(package, source.version, target, pins)
    elif origin.startswith("git+"):
        return origin
    elif is_lock_file(origin):
        from wheelmend.sources.locks import fetch_locked, read_lock

        lock = read_lock(expand_home(origin))
        locked = lock.entry(package, source.version, target)
        file = fetch_locked(index, lock, locked, target, pins)
    elif re.match(r"(https?|file)://", origin, re.IGNORECASE):
        file = index.fetch_url(origin, pins)
    else:
        file = _from_path(origin, pins)
    return file if file.path.suffix == ".whl" and not file.path.is_dir() else file.path


def _from_path(origin: str, pins: Pins) -> Download:
    """Return a local file or folder. Raise if it does not have the hash of its pin."""
    path = expand_home(origin)
    if not path.exists():
        prefix = origin.partition(":")[0] + ":"
        suggestion = did_you_mean(prefix, [f"{kind}:" for kind in INSTALLED_KINDS])
        hint = f"{suggestion} {FORMS_HINT}".strip()
        raise InputError("there is no such file or folder", where=redact(origin), hint=hint)
    if _is_python_environment(path):
        hint = f"To mend what it has installed, write --from env:{origin}."
        raise InputError("this is a Python environment", where=origin, hint=hint)
    if path.is_dir() or path.name not in pins:
        return Download(path)
    pin = pins[path.name].lower()
    with reading(str(path)):
        actual = sha256_of(path)
    if actual != pin:
        raise DownloadRequest(str(path), url="", origin="", sha256=pin, pinned=True).mismatch(
            actual
        )
    return Download(path, pin)


def _is_python_environment(path: Path) -> bool:
    """Return whether the path is a virtual environment or a Python executable."""
    if path.is_file():
        return re.fullmatch(r"python[\d.]*", path.name) is not None
    return (path / "pyvenv.cfg").is_file()
