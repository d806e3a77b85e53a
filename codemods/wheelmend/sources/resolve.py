"""Turns a package's name and a Source into an open wheel."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.disk import scratch_folder, sha256_of, unreadable_file
from wheelmend.errors import InputError, did_you_mean
from wheelmend.formats.selection import Selection
from wheelmend.formats.versions import asked_version
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.cache import Cache
from wheelmend.sources.http.download import Download, HashMismatchError
from wheelmend.sources.index.releases import NO_PINS, Index, Pins, pins_of
from wheelmend.sources.request import INSTALLED_KINDS, Source, is_lock_file, require_package
from wheelmend.sources.target import Target
from wheelmend.sources.urls import redact
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.undo import restore_upstream

if TYPE_CHECKING:
    from wheelmend.sources.installed.locate import PackedInstall
    from wheelmend.sources.project.build import BeforeBuild
    from wheelmend.sources.project.copy import ProjectCopy

_FORMS_HINT = (
    "--from takes a wheel, an sdist, a project folder, a URL, git+URL@REV, env:PYTHON, "
    "env:SITE_DIR, container:NAME, image:NAME or a lock file."
)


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
        if index is None:
            index = stack.enter_context(Index(offline=source.offline, reporter=reporter))
        file = _Resolver(package, source, pins, before_build, index, stack, reporter).wheel_file()
        given = stack.enter_context(
            open_wheel(file.path, checked_sha256=file.sha256, reporter=reporter)
        )
        require_package(package, found=given.name, where=given.filename)
        wheel = restore_upstream(given, reporter=reporter)
        if wheel is not given:
            reporter.note(f"Undoing wheelmend's changes in {given.filename} first")
        wheel.python, wheel.pinned_by = file.python, file.pinned_by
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

    if (source.origin or "").partition(":")[0] in INSTALLED_KINDS:
        yield None
        return
    with ExitStack() as stack:
        found = _Resolver(package, source, pins, None, index, stack, reporter).wheel_or_project()
        if isinstance(found, Download):
            yield None
            return
        scratch = stack.enter_context(scratch_folder()).resolve()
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


@dataclass(frozen=True)
class _Resolver:
    """Gets the wheel file for each kind of source. `stack` removes the temporary folders."""

    package: str
    source: Source
    pins: Pins
    before_build: "BeforeBuild | None"
    index: Index
    stack: ExitStack
    reporter: Reporter

    def wheel_file(self) -> Download:
        """Return the wheel that the source names, or that is made from it."""
        found = self.wheel_or_project()
        return found if isinstance(found, Download) else self._build(found)

    def wheel_or_project(self) -> Download | Path | str:
        """Return a wheel, or else the sdist, the folder or the git URL to build one from."""
        origin = self.source.origin or ""
        kind, _, name = origin.partition(":")
        if kind in INSTALLED_KINDS:
            packed = self._pack_installed(kind, name)
            return Download(packed.path, None, packed.python, packed.pinned_by)
        if origin.startswith("git+"):
            return origin
        if not origin:
            file = self._from_index()
        elif is_lock_file(origin):
            file = self._from_lock(Path(origin))
        elif re.match(r"(https?|file)://", origin, re.IGNORECASE):
            file = self.index.fetch_url(origin, self.pins)
        else:
            file = self._from_path(origin)
        return file if file.path.suffix == ".whl" and not file.path.is_dir() else file.path

    def _from_index(self) -> Download:
        source = self.source
        if not source.version:
            raise InputError(
                "no release is named",
                where=self.package,
                hint="Name a release with --version, or give a source with --from.",
            )
        target = Target(source.python_version, source.platform)
        return self.index.fetch(self.package, source.version, target, self.pins)

    def _from_lock(self, path: Path) -> Download:
        from wheelmend.sources.locks import fetch_locked, read_lock

        lock, source = read_lock(path), self.source
        target = Target(source.python_version, source.platform)
        locked = lock.entry(self.package, source.version)
        return fetch_locked(self.index, lock, locked, target, self.pins)

    def _from_path(self, origin: str) -> Download:
        """Return a local file or folder. Raise if it does not have the hash of its pin."""
        path = Path(origin).expanduser()
        if not path.exists():
            prefix = origin.partition(":")[0] + ":"
            suggestion = did_you_mean(prefix, [f"{kind}:" for kind in INSTALLED_KINDS])
            hint = f"{suggestion} {_FORMS_HINT}".strip()
            raise InputError("there is no such file or folder", where=redact(origin), hint=hint)
        if _is_python_environment(path):
            hint = f"To mend what it has installed, write --from env:{origin}."
            raise InputError("this is a Python environment", where=origin, hint=hint)
        if path.is_dir() or path.name not in self.pins:
            return Download(path, sha256=None)
        pin = self.pins[path.name].lower()
        _require_hash(path, pin)
        return Download(path, pin)

    def _build(self, project: Path | str) -> Download:
        from wheelmend.sources.project.build import build_project

        wheel = build_project(
            project,
            self.stack.enter_context(scratch_folder()),
            package=self.package,
            source=self.source,
            before_build=self.before_build,
            reporter=self.reporter,
        )
        return Download(wheel, sha256=None)

    def _pack_installed(self, kind: str, name: str) -> "PackedInstall":
        """Make a wheel of the copy that is installed in an environment, container or image."""
        if not name:
            raise InputError(f"nothing follows `{kind}:`", where="--from", hint=_FORMS_HINT)
        scratch = self.stack.enter_context(scratch_folder())
        selection = Selection(self.source.include, self.source.exclude, self.reporter)
        if kind == "env":
            from wheelmend.sources.installed.environment import wheel_from_environment

            return wheel_from_environment(
                name, self.package, scratch, selection=selection, reporter=self.reporter
            )
        from wheelmend.sources.containers.container import wheel_from_container

        return wheel_from_container(
            "image" if kind == "image" else "container",
            name,
            self.package,
            scratch,
            site_dir=self.source.site_dir,
            selection=selection,
            reporter=self.reporter,
        )


def _require_hash(path: Path, expected: str) -> None:
    try:
        actual = sha256_of(path)
    except OSError as error:
        raise unreadable_file(str(path), error) from error
    if actual != expected:
        raise HashMismatchError(
            "the file does not have the expected SHA-256",
            where=str(path),
            details=f"expected {expected}\n   found {actual}",
            hint="Download it again. If it was replaced on purpose, review it and pin it anew.",
        )


def _is_python_environment(path: Path) -> bool:
    """Return whether the path is a virtual environment or a Python executable."""
    if path.is_file():
        return re.fullmatch(r"python[\d.]*", path.name) is not None
    return (path / "pyvenv.cfg").is_file()
