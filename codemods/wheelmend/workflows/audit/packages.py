"""Opens the package to audit and its dependencies. Only the files that are read are fetched."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.analysis.packages import Package
from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.progress import Reporter
from wheelmend.sources.index.releases import NO_PINS, Index, Pins
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source, is_installed_source, require_package
from wheelmend.sources.resolve import open_package
from wheelmend.sources.sdist.view import SdistView, view_sdist
from wheelmend.sources.target import Target
from wheelmend.wheels.distribution import Distribution
from wheelmend.workflows.vendors.new import package_of_archive

_RELEASE = re.compile(r"(?P<name>[\w.-]+)\s*==\s*(?P<version>[\w.+!-]+)")
_NAMED_SOURCE = re.compile(r"(?P<name>[\w.-]+)\s+@\s+(?P<origin>.+)")
_BUILD_FILES = re.compile(
    r"setup\.(py|cfg)|pyproject\.toml|Cargo\.toml|.*(CMakeLists\.txt|meson\.build)"
)
_IMPORTED = re.compile(rb"(?m)^\s*(?:from|import)\s+(\w+)")
_AGAINST_HINT = (
    "Write NAME==VERSION, a wheel, an sdist, env:PYTHON, image:NAME or container:NAME. "
    'For a folder or a git URL, write "NAME @ SOURCE".'
)


@dataclass(frozen=True)
class PackageOpener:
    """Opens packages, which stay open until `stack` is closed.

    `source` is that of the audited package. Its Python and platform hold for the dependencies too.
    """

    source: Source
    index: Index
    stack: ExitStack
    reporter: Reporter

    def open(self, name: str, source: Source, pins: Pins = NO_PINS) -> Package:
        """Open one package. A release on an index, or an sdist on disk, is not built."""
        files: Distribution
        if source.version and not source.origin:
            target = Target(source.python_version, source.platform)
            files = self.stack.enter_context(
                ReleaseReader(self.index, name, target, pins).open(source.version)
            )
        elif source.origin and _is_sdist(source.origin):
            files = self.stack.enter_context(view_sdist(Path(source.origin)))
            require_package(name, found=files.name, where=source.origin)
        else:
            files = self.stack.enter_context(
                open_package(name, source, pins=pins, index=self.index, reporter=self.reporter)
            )
        return as_package(files)

    def dependencies(self, package: Package, against: Sequence[str]) -> list[Package]:
        """Open what each `--against` value names. Of two with one name, the first is taken."""
        found = {package.name: package}
        for text in against:
            for dependency in self._named_by(text.strip(), package):
                found.setdefault(dependency.name, dependency)
        return list(found.values())[1:]

    def _named_by(self, text: str, package: Package) -> list[Package]:
        """Open the packages that one `--against` value names."""
        plain = replace(self.source, version=None, origin=None)
        if is_installed_source(text):
            return self._installed(replace(plain, origin=text), package)
        if release := _RELEASE.fullmatch(text):
            name, source = release["name"], replace(plain, version=release["version"])
        elif named := _NAMED_SOURCE.fullmatch(text):
            name, source = named["name"], replace(plain, origin=named["origin"])
        else:
            name = package_of_archive(text) or _name_of_folder(text)
            source = replace(plain, origin=text)
        if canonicalize_name(name) == package.name:
            raise InputError(
                "this is the package that is audited",
                where=f"--against {text}",
                hint="Name a dependency of it.",
            )
        return [self.open(canonicalize_name(name), source)]

    def _installed(self, source: Source, package: Package) -> list[Package]:
        """Open the installed packages that `package` imports."""
        from wheelmend.sources.installed.neighbours import open_neighbours

        imported: set[str] = set()
        for module in package.modules.values():
            imported.update(map(to_text, _IMPORTED.findall(module.source)))
        neighbours = self.stack.enter_context(
            open_neighbours(source, imported, beside=package.name, reporter=self.reporter)
        )
        return [Package(one.name, one.version, one.files) for one in neighbours]


def as_package(files: Distribution) -> Package:
    """Return a distribution as the audit reads it."""
    build_scripts = b""
    if isinstance(files, SdistView):
        paths = filter(_BUILD_FILES.fullmatch, files.unbuilt)
        build_scripts = b"\n".join(files.unbuilt[path] for path in paths)
    return Package(canonicalize_name(files.name), files.version, files, build_scripts)


def _is_sdist(origin: str) -> bool:
    return origin.endswith((".tar.gz", ".zip")) and Path(origin).is_file()


def _name_of_folder(text: str) -> str:
    """Return the name that a project folder declares. Raise if `text` names no package at all."""
    from wheelmend.spec.toml import read_toml

    pyproject = Path(text).expanduser() / "pyproject.toml"
    settings = read_toml(pyproject.read_bytes()) if pyproject.is_file() else {}
    name = settings.get("project", {}).get("name")
    if not name:
        raise InputError(
            "this does not say which release of which package",
            where=f"--against {text}",
            hint=_AGAINST_HINT,
        )
    return str(name)
