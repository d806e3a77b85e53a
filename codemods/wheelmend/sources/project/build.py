"""Builds the wheel of an sdist, a project folder or a git URL.

The source is built untouched, and the wheel is patched afterwards. Only `before_build` edits are
made first, on the copy.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError, PatchError
from wheelmend.formats import headers
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import Reporter
from wheelmend.sources.project.backend import Backend, BuildFailedError
from wheelmend.sources.project.copy import ProjectCopy, copy_project
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.normalise import write_normalised
from wheelmend.wheels.reader import Wheel, open_wheel

if TYPE_CHECKING:
    from wheelmend.editing.workspace import Releases


def build_project(
    location: Path | str,
    scratch: Path,
    *,
    vendor: Vendor,
    source: Source,
    releases: "Releases | None",
    reporter: Reporter,
) -> tuple[Path, Plan | None]:
    """A wheel in `scratch`, and the plan of the edits made before its build, if a patch has any.

    `location` is the path of an sdist or a folder, or the text `git+URL@REV`.
    """
    scratch = scratch.resolve()
    target = Target(source.python_version, source.platform)
    backend = Backend(source, scratch, reporter)
    copy = copy_project(location, scratch / "source", offline=source.offline, reporter=reporter)
    declared = _declared(copy)
    if declared.name:
        vendor.require_package(declared.name, where=copy.label)

    edited = None
    if any(edit.before_build for patch in vendor.patches for edit in patch.edits):
        version = _version_of(copy, declared, source, backend, scratch)
        edited = _edit_source(copy, vendor, version, releases, reporter)

    with open_wheel(_only_wheel(backend.run(copy, "wheel"), copy), reporter=reporter) as wheel:
        wheel.verify()
        _check_target(wheel, target, copy)
        if edited and wheel.name == vendor.package:
            edited.check_version(wheel.version, vendor, copy)
        return write_normalised(wheel, scratch), edited.plan if edited else None


class _Declared(msgspec.Struct):
    name: str = ""
    version: str = ""


class _Pyproject(msgspec.Struct):
    project: _Declared = msgspec.field(default_factory=_Declared)


@dataclass(frozen=True)
class _EditedSource:
    """The `before_build` edits, and the version that they were chosen for."""

    plan: Plan
    version: Version

    def check_version(self, built: Version, vendor: Vendor, copy: ProjectCopy) -> None:
        """A build may add a local part, such as +cu118, as long as the same edits are for it."""
        if self.plan.changes and Version(built.public) != Version(self.version.public):
            raise PatchError(
                f"the source is {self.version}, but its `before_build` edits made it {built}",
                where=copy.label,
                hint="Edits must leave the version alone. If they do, correct --version.",
            )
        if _source_edits(vendor, built) != _source_edits(vendor, self.version):
            raise InputError(
                f"`before_build` edits were chosen for {self.version}, and the build gave {built}",
                where=copy.label,
                hint=f"Run it again with --version {built}.",
            )


def _source_edits(vendor: Vendor, version: Version) -> set[tuple[str, int]]:
    return {
        (patch.id, number)
        for patch in vendor.patches
        if patch.covers(version)
        for number, edit in patch.edits_for(version).items()
        if edit.before_build
    }


def _edit_source(
    copy: ProjectCopy,
    vendor: Vendor,
    version: Version,
    releases: "Releases | None",
    reporter: Reporter,
) -> _EditedSource:
    from wheelmend.planner.planning import plan_source

    plan = plan_source(vendor, version, copy, releases=releases)
    if plan.having(Outcome.FAILED):
        require_fixes(plan, vendor, version)
    for patch in plan.having(Outcome.APPLIED):
        reporter.note(f"{patch.id}: edited {', '.join(patch.paths)} before the build")
    for warning in plan.warnings:
        reporter.warn(warning)
    copy.apply(plan)
    return _EditedSource(plan, version)


def _declared(copy: ProjectCopy) -> _Declared:
    """The name and the version, as far as they are known without running anything."""
    project = _Declared()
    # The build reports an invalid file, unless a `before_build` edit mends it.
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        content = (copy.folder / "pyproject.toml").read_bytes()
        project = msgspec.toml.decode(content, type=_Pyproject).project
    file = copy.folder / "PKG-INFO"
    info = file.read_bytes() if file.is_file() else b""
    return _Declared(
        project.name or headers.get(info, "Name"), project.version or headers.get(info, "Version")
    )


def _version_of(
    copy: ProjectCopy, declared: _Declared, source: Source, backend: Backend, scratch: Path
) -> Version:
    """The version that the untouched source would get."""
    asked, found = _parse(source.version), _parse(declared.version)
    if asked and asked.local:
        return asked
    if found:
        return found
    try:
        # On a copy of its own, since this can leave as much behind as a build.
        out = backend.run(copy.duplicate(scratch / "untouched"), "metadata")
    except BuildFailedError as error:
        if asked:
            return asked
        error.what = f"its version is unknown: without the `before_build` edits {error.what}"
        error.hint = f"If the edits mend that, give the version with --version. {error.hint}"
        raise
    for metadata in out.glob("*.dist-info/METADATA"):
        if version := _parse(headers.get(metadata.read_bytes(), "Version")):
            return version
    with open_wheel(_only_wheel(out, copy)) as wheel:
        return wheel.version


def _parse(text: str | None) -> Version | None:
    try:
        return Version(text or "")
    except InvalidVersion:
        return None


def _only_wheel(folder: Path, copy: ProjectCopy) -> Path:
    wheels = list(folder.glob("*.whl"))
    if len(wheels) != 1:
        hint = "Build it by its own instructions, and give --from the wheel."
        raise InputError(f"its build gave {len(wheels)} wheels", where=copy.label, hint=hint)
    return wheels[0]


def _check_target(wheel: Wheel, target: Target, copy: ProjectCopy) -> None:
    if (target.python_version or target.platform) and target.rank(wheel.tags) is None:
        raise InputError(
            f"it builds {wheel.filename} here, which is not for {target}",
            where=copy.label,
            hint="Compiled code is built for the host: run wheelmend inside the image.",
        )
