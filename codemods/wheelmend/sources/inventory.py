"""Says which packages an environment, a container, an image or a lock file has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wheelmend.disk import scratch_folder
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.container import candidate_folders, open_container, search_path_in
from wheelmend.sources.containers.files import ContainerFileSystem, PathFilter, is_metadata
from wheelmend.sources.installed.environment import environment_path
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.sources.installed.locate import LocatedInstall, find_installation
from wheelmend.sources.installed.search import InstallMarker, SearchPath
from wheelmend.sources.locks import read_lock
from wheelmend.sources.request import Source, is_installed_source, is_lock_file


def packages_in(source: Source, reporter: Reporter = SILENT) -> set[str]:
    """Return the normalised names in an installed source or a lock file. Raise for any other."""
    origin = source.origin or ""
    if is_installed_source(origin):
        with open_environment(source, reporter) as environment:
            return set(environment.markers())
    if not is_lock_file(origin):
        raise InputError(
            "with no VENDOR, the source must say which packages to fix",
            hint="Name a vendor, or give --from env:PYTHON, image:NAME, container:NAME "
            "or a lock file.",
        )
    return set(read_lock(Path(origin)).packages)


@dataclass(frozen=True)
class Environment:
    """Installed packages that are open for reading. Each is in the first of `paths` that has it."""

    fs: FileSystem
    paths: Sequence[SearchPath]
    scratch: Path

    @property
    def sites(self) -> list[str]:
        """The folders of all the search paths."""
        return list(dict.fromkeys(site for path in self.paths for site in path.sites))

    def markers(self) -> dict[str, list[InstallMarker]]:
        """Return the installs of each package, by its normalised name."""
        found: dict[str, list[InstallMarker]] = {}
        for path in self.paths:
            found = path.by_package() | found
        return dict(sorted(found.items()))

    def locate(self, package: str) -> LocatedInstall:
        """Return a package's installation. Raise unless there is exactly one."""
        return find_installation(self.fs, self.path_of(package), package, self.scratch)

    def path_of(self, package: str) -> SearchPath:
        """Return the first search path that has a package, or else the widest."""
        return next((path for path in self.paths if path.find(package)), self.paths[-1])


@contextmanager
def open_environment(
    source: Source, reporter: Reporter = SILENT, *, keep: PathFilter = is_metadata
) -> Iterator[Environment]:
    """Open an environment, a container or an image.

    A container's site folders are read once. Each file that `keep` does not accept costs another
    copy if it is needed.
    """
    kind, _, name = (source.origin or "").partition(":")
    with scratch_folder() as scratch:
        if kind == "env":
            local, path = environment_path(name)
            yield Environment(local, [path], scratch)
            return
        with open_container("image" if kind == "image" else "container", name, reporter) as opened:
            fs = ContainerFileSystem(opened, scratch, keep, reporter)
            if source.site_dir:
                paths = [search_path_in(fs, opened, "", source.site_dir)]
            else:
                paths = [SearchPath(fs, sites) for sites in candidate_folders(fs, opened.settings)]
            yield Environment(fs, paths, scratch)
