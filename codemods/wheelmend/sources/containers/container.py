"""`--from container:` and `--from image:`: reads a package that is installed in either."""

import posixpath
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.engine import (
    Container,
    ObjectKind,
    container_of_image,
    existing_container,
)
from wheelmend.sources.containers.files import ContainerFileSystem, PathFilter
from wheelmend.sources.containers.sites import candidate_folders
from wheelmend.sources.installed.hazards import shadowing_copies
from wheelmend.sources.installed.locate import LocatedInstall, find_installation
from wheelmend.sources.installed.search import SearchPath


def wheel_from_container(
    kind: ObjectKind,
    name: str,
    package: str,
    scratch: Path,
    *,
    site_dir: str | None = None,
    reporter: Reporter = SILENT,
) -> Path:
    """Pack a container's or an image's package as a wheel in `scratch`, and return its path."""
    with open_container(kind, name, reporter) as container:
        found = find_in_container(container, package, scratch, site_dir=site_dir, reporter=reporter)
        return found.to_wheel(scratch, reporter)


def open_container(
    kind: ObjectKind, name: str, reporter: Reporter
) -> AbstractContextManager[Container]:
    """Open a container. For an image, one is created, and removed at the end."""
    if kind == "image":
        return container_of_image(name, reporter)
    return nullcontext(existing_container(name))


def find_in_container(
    container: Container, package: str, scratch: Path, *, site_dir: str | None, reporter: Reporter
) -> LocatedInstall:
    """Return the package's installation in a container. Raise unless there is exactly one.

    With `site_dir`, only that folder is searched.
    """
    package = canonicalize_name(package)
    scratch.mkdir(parents=True, exist_ok=True)
    fs = ContainerFileSystem(container, scratch, _likely_needed(package), reporter)
    reporter.note(f"Looking for {package} in {container.label}")
    path = search_path_in(fs, container, package, site_dir)
    found = find_installation(fs, path, package, scratch)
    reporter.note(f"Found {found.installation.marker.path}")
    working_dir = container.settings.working_dir or "/"
    for copy in shadowing_copies(fs, found.installation, [working_dir]):
        reporter.warn(
            f"{container.label}: {copy} lies in the working directory, where `python -m` would "
            "import it instead of the installed package."
        )
    return found


def search_path_in(
    fs: ContainerFileSystem, container: Container, package: str, site_dir: str | None
) -> SearchPath:
    """Return `site_dir`, or else the first of the container's search paths that has the package."""
    if site_dir is None:
        for folders in candidate_folders(fs, container.settings):
            path = SearchPath(fs, folders)
            if path.find(package):
                break
        return path
    if site_dir.startswith("/") and site_dir.strip("/.") and fs.is_folder(site_dir):
        return SearchPath(fs, [posixpath.normpath(site_dir)])
    hint = "Give `--site-dir` the absolute path of the folder that holds the package."
    raise InputError(f"{site_dir} is not a site folder there", where=container.label, hint=hint)


def _likely_needed(package: str) -> PathFilter:
    """Return a filter for the files that are worth storing while a folder is listed.

    These are the package's own files, and the metadata of all packages.
    Any other file that is needed later costs another copy.
    """
    name = "[-_.]".join(map(re.escape, package.split("-")))
    pattern = re.compile(
        rf"-packages/(_*(editable_+)?{name}(-\d[^/]*)?(/|\.\w+$)|[^/]+\.pth$)|\.egg-link$"
        r"|(-info|/EGG-INFO)/(METADATA|PKG-INFO|RECORD|requires\.txt|installed-files\.txt)$",
        re.IGNORECASE,
    )
    return lambda path: pattern.search(path) is not None
