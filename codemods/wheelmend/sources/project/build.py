"""Builds the wheel of an sdist, a project folder or a git URL, from a private copy."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError
from wheelmend.formats import headers
from wheelmend.progress import Reporter
from wheelmend.sources.project.backend import Backend, BuildFailedError
from wheelmend.sources.project.copy import ProjectCopy, copy_project
from wheelmend.sources.request import Source, require_package
from wheelmend.sources.target import Target
from wheelmend.wheels.pack import write_normalised
from wheelmend.wheels.reader import Wheel, open_wheel


class BeforeBuild(Protocol):
    """Edits a project's source code before it is built."""

    def edit(self, copy: ProjectCopy, find_version: Callable[[], Version]) -> None:
        """Change the copy. Call `find_version` before any change; it may run the backend."""

    def check_version(self, copy: ProjectCopy, built: Version) -> None:
        """Raise if the edits are not the right ones for the version that the build gave."""


def build_project(
    location: Path | str,
    scratch: Path,
    package: str,
    source: Source,
    before_build: BeforeBuild | None,
    reporter: Reporter,
) -> Path:
    """Build a project's wheel in `scratch`, and return its path.

    `location` is the path of an sdist or a folder, or the text `git+URL@REV`.
    """
    scratch = scratch.resolve()
    target = Target(source.python_version, source.platform)
    backend = Backend(source, scratch, reporter)
    copy, find_version = prepare_project(location, scratch, package, source, backend, reporter)
    if before_build:
        before_build.edit(copy, find_version)

    built = _only_wheel(backend.run(copy, "wheel"), copy)
    with open_wheel(built, reporter=reporter) as wheel:
        wheel.verify()
        _check_target(wheel, target, copy)
        if before_build and wheel.name == canonicalize_name(package):
            before_build.check_version(copy, wheel.version)
        return write_normalised(wheel, scratch)


def prepare_project(
    location: Path | str,
    scratch: Path,
    package: str,
    source: Source,
    backend: Backend,
    reporter: Reporter,
) -> tuple[ProjectCopy, Callable[[], Version]]:
    """Copy a project into `scratch`. Return the copy, and a function that finds its version."""
    copy = copy_project(location, scratch / "source", offline=source.offline, reporter=reporter)
    declared = _read_declared(copy)
    if declared.name:
        require_package(package, found=declared.name, where=copy.label)
    return copy, partial(_find_version, copy, declared, source, backend, scratch)


class _Declared(msgspec.Struct):
    """The name and the version that a project's files state. What they do not state is empty."""

    name: str = ""
    version: str = ""


class _PyprojectIdentity(msgspec.Struct):
    """The part of pyproject.toml that holds the name and the version."""

    project: _Declared = msgspec.field(default_factory=_Declared)


def _read_declared(copy: ProjectCopy) -> _Declared:
    """Read the name and the version from pyproject.toml or PKG-INFO, without running anything."""
    project = _Declared()
    # The build reports an invalid file, unless a `before_build` edit repairs it.
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        content = (copy.folder / "pyproject.toml").read_bytes()
        project = msgspec.toml.decode(content, type=_PyprojectIdentity).project
    file = copy.folder / "PKG-INFO"
    info = file.read_bytes() if file.is_file() else b""
    return _Declared(
        name=project.name or headers.get(info, "Name"),
        version=project.version or headers.get(info, "Version"),
    )


def _find_version(
    copy: ProjectCopy, declared: _Declared, source: Source, backend: Backend, scratch: Path
) -> Version:
    """Return the version that a build of the unedited source would get."""
    asked = _version_or_none(source.version)
    if asked and asked.local:
        return asked
    if stated := _version_or_none(declared.version):
        return stated
    try:
        # Use a second copy, because the backend can leave as many files behind as a build does.
        out = backend.run(copy.duplicate(scratch / "untouched"), "metadata")
    except BuildFailedError as error:
        if asked:
            return asked
        error.what = f"its version is unknown: without the `before_build` edits {error.what}"
        error.hint = f"If the edits mend that, give the version with --version. {error.hint}"
        raise
    for metadata in out.glob("*.dist-info/METADATA"):
        if version := _version_or_none(headers.get(metadata.read_bytes(), "Version")):
            return version
    with open_wheel(_only_wheel(out, copy)) as wheel:
        return wheel.version


def _version_or_none(text: str | None) -> Version | None:
    try:
        return Version(text or "")
    except InvalidVersion:
        return None


def _only_wheel(folder: Path, copy: ProjectCopy) -> Path:
    """Return the wheel in a build's output folder. Raise unless there is exactly one."""
    wheels = list(folder.glob("*.whl"))
    if len(wheels) != 1:
        hint = "Build it by its own instructions, and give --from the wheel."
        raise InputError(f"its build gave {len(wheels)} wheels", where=copy.label, hint=hint)
    return wheels[0]


def _check_target(wheel: Wheel, target: Target, copy: ProjectCopy) -> None:
    """Raise if the user named a Python or a platform on which the wheel would not install."""
    if (target.python_version or target.platform) and target.rank(wheel.tags) is None:
        raise InputError(
            f"it builds {wheel.filename} here, which is not for {target}",
            where=copy.label,
            hint="Compiled code is built for the host: run wheelmend inside the image.",
        )
