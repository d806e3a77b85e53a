"""From a search path to the one installation of a package, whoever installed it."""

from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.formats.paths import belongs_to
from wheelmend.progress import Reporter
from wheelmend.sources.installed import editable, eggs, modules, recorded
from wheelmend.sources.installed.filesystem import FileSystem, broken_install
from wheelmend.sources.installed.hazards import breaking_pins, shadowing_copies
from wheelmend.sources.installed.installation import Installation, dist_info_for
from wheelmend.sources.installed.search import Marker, SearchPath
from wheelmend.sources.installed.tags import ensure_wheel_file
from wheelmend.wheels.verification import name_some


@dataclass(frozen=True)
class LocatedInstall:
    """An installation, with the environment around it."""

    fs: FileSystem
    path: SearchPath
    package: str
    installation: Installation

    def shadows(self) -> list[str]:
        """The copies of the package that an import would find before the installed one."""
        sites, site = self.path.sites, self.installation.marker.site
        earlier = sites[: sites.index(site)] if site in sites else sites
        return list(shadowing_copies(self.fs, self.installation, earlier))

    def report_drift(self, reporter: Reporter) -> None:
        drift = self.installation.drift
        for paths, what in [
            (drift.modified, "modified since the install, and taken as found"),
            (drift.missing, "in RECORD but missing, and left out"),
            (drift.unrecorded, "absent from RECORD, and included"),
            (drift.outside, "recorded outside the environment, and left out"),
        ]:
            if paths:
                reporter.warn(f"{self.fs.label}: {what}: {name_some(paths)}")

    def to_wheel(self, scratch: Path, reporter: Reporter) -> Path:
        """Pack the wheel, and warn of all that its user should know."""
        label, version = self.fs.label, self.installation.version
        self.report_drift(reporter)
        if pins := list(breaking_pins(self.fs, self.path.markers(), self.package, version)):
            reporter.warn(
                f"{label}: {'; '.join(pins)}. Such a pin rejects a mended wheel's longer version, "
                "and a later install would bring the broken one back. Build with `--keep-version`."
            )
        if shadows := self.shadows():
            reporter.warn(
                f"{label}: {name_some(shadows)} comes first on the search path, and would be "
                "imported instead of a mended wheel. Remove it, or take it off PYTHONPATH."
            )
        return self.installation.pack(scratch)


def find_installation(
    fs: FileSystem, path: SearchPath, package: str, scratch: Path
) -> LocatedInstall:
    """The package's installation. It is an error if there is none, or more than one."""
    markers = path.find(package)
    if not markers:
        raise path.not_installed(package)
    # Building leaves an egg-info in the checkout to which an editable install points.
    markers.sort(key=lambda marker: marker.name.endswith(".egg-info"))
    try:
        installation = _read(fs, markers[0], package, scratch)
    except InputError:
        if len(markers) == 1:
            raise
        raise _installed_twice(fs, package, markers) from None
    checkouts = installation.checkouts
    if others := [m for m in markers[1:] if not any(fs.same(m.site, c) for c in checkouts)]:
        raise _installed_twice(fs, package, [markers[0], *others])
    ensure_wheel_file(installation)
    return LocatedInstall(fs, path, package, installation)


def _read(fs: FileSystem, marker: Marker, package: str, scratch: Path) -> Installation:
    if marker.name.endswith(".egg"):
        return eggs.read_egg(fs, marker, scratch)
    if marker.name.endswith(".egg-link"):
        return eggs.read_egg_link(fs, marker, package)
    if marker.name.endswith(".egg-info"):
        installation = eggs.egg_info_metadata(fs, marker)
    else:
        installation = _dist_info_metadata(fs, marker, package)

    if rows := recorded.listed_files(fs, marker):
        recorded.add_listed_files(fs, installation, rows)
    else:
        names = modules.declared_names(fs, marker.path) or modules.guessed_names(package)
        files = modules.modules_in(fs, marker.site, names)
        if not files:
            what = f"lists no files, and {' or '.join(names)} is not beside it"
            raise broken_install(what, where=marker.path)
        installation.add(files)
    if editable.is_editable(fs, installation):
        editable.replace_hooks_with_sources(fs, installation, package)
    return installation


def _dist_info_metadata(fs: FileSystem, marker: Marker, package: str) -> Installation:
    standard_name = dist_info_for(fs.text(f"{marker.path}/METADATA").encode(), marker)
    dist_info = marker.name if belongs_to(marker.name, package) else standard_name
    installation = Installation(marker, dist_info, {}, fs.file(f"{marker.path}/RECORD"))
    recorded.add_metadata_folder(fs, installation)
    return installation


def _installed_twice(fs: FileSystem, package: str, markers: list[Marker]) -> InputError:
    hint = "Remove the stale one."
    if len({marker.site for marker in markers}) > 1:
        hint = f"Uninstall one, or choose its folder with {fs.site_option}."
    return InputError(
        f"{package} is installed {'twice' if len(markers) == 2 else f'{len(markers)} times'}",
        where=fs.label,
        details="\n".join(marker.path for marker in markers),
        hint=hint,
    )
