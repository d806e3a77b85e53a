"""`--from container:` and `--from image:`: finds and reads a package without starting either."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.formats.selection import Selection
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.engine import (
    Container,
    ObjectKind,
    ProcessConfig,
    container_of_image,
    existing_container,
)
from wheelmend.sources.containers.files import ContainerFileSystem, PathFilter, is_metadata
from wheelmend.sources.installed.locate import (
    LocatedInstall,
    PackedInstall,
    find_installation,
    shadowing_copies,
)
from wheelmend.sources.installed.search import SITE_NAMES, SearchPath

_PYTHONS = [f"python3.{minor}" for minor in range(15, 7, -1)] + ["python3"]
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME")
_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_VIRTUAL_ENVS = ("/opt/venv", "/venv", "/app/.venv", "/opt/app-root", "/opt/python")
_CONDA_NAMES = ("miniconda3", "miniconda", "miniforge3", "anaconda3", "conda")
_PROGRAM_FOLDER = re.compile(r"(?<![\w./$}-])(/[\w./+-]+)/bin/")


def wheel_from_container(
    kind: ObjectKind,
    name: str,
    package: str,
    scratch: Path,
    *,
    site_dir: str | None = None,
    selection: Selection | None = None,
    reporter: Reporter = SILENT,
) -> PackedInstall:
    """Pack a container's or an image's package as a wheel in `scratch`."""
    with open_container(kind, name, reporter) as container:
        found = find_in_container(container, package, scratch, site_dir=site_dir, reporter=reporter)
        return found.to_wheel(scratch, reporter, selection)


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
    own = re.compile(rf"(?i)-packages/_*(editable_+)?{name}(-\d[^/]*)?(/|\.\w+$)")
    return lambda path: is_metadata(path) or own.search(path) is not None


def candidate_folders(fs: ContainerFileSystem, settings: ProcessConfig) -> Iterator[list[str]]:
    """Yield the search paths to try in turn.

    The first has the folders that the container's settings name. The second adds the usual places.
    """
    home = _home(settings)
    folders = [*python_path(settings), *_sites_of(fs, _named_prefixes(settings, home))]
    yield folders
    yield [*folders, *_sites_of(fs, _usual_prefixes(fs, settings, home))]


def python_path(settings: ProcessConfig) -> list[str]:
    """Return PYTHONPATH's folders, except the root: listing that would copy the whole image."""
    folders = []
    for entry in settings.variables.get("PYTHONPATH", "").split(":"):
        folder = posixpath.join(settings.working_dir or "/", entry)
        if entry and folder.strip("/."):
            folders.append(posixpath.normpath(folder))
    return folders


def _named_prefixes(settings: ProcessConfig, home: str) -> Iterator[str]:
    """Yield the install prefixes that the command and the variables name, then the system's."""
    variables = settings.variables
    for command in (settings.entrypoint, settings.cmd):
        if isinstance(command, str):
            yield from _PROGRAM_FOLDER.findall(command)
        elif command:
            yield from _PROGRAM_FOLDER.findall(" ".join(command))
    for name in _PREFIX_VARIABLES:
        yield variables.get(name, "")
    yield variables.get("PYTHONUSERBASE") or f"{home}/.local"
    for folder in variables.get("PATH", "").split(":"):
        yield posixpath.dirname(folder.rstrip("/"))
    yield from _SYSTEM_PREFIXES


def _usual_prefixes(fs: ContainerFileSystem, settings: ProcessConfig, home: str) -> Iterator[str]:
    """Yield the usual places of environments that only a shell's start-up file would activate."""
    yield from _VIRTUAL_ENVS
    yield posixpath.join(settings.working_dir or "/", ".venv")
    yield posixpath.join(home, ".venv")
    yield from fs.text(f"{home}/.conda/environments.txt").split()

    conda_roots = list(_named_prefixes(settings, home))
    for base in ("/opt", home):
        conda_roots += [f"{base}/{name}" for name in _CONDA_NAMES]
    for root in _distinct(conda_roots):
        if fs.is_folder(root):
            yield root
            for name in fs.names(f"{root}/envs"):
                yield f"{root}/envs/{name}"


def _sites_of(fs: ContainerFileSystem, prefixes: Iterable[str]) -> Iterator[str]:
    """Yield the site folders that exist below these install prefixes."""
    for prefix in _distinct(prefixes):
        if not fs.is_folder(prefix):
            continue
        libraries = _subfolders(fs, prefix, ("lib", "lib64"))
        # A virtual environment's lib64 is a link to its lib, and need not be read again.
        real_libraries = [folder for folder in libraries if not fs.is_link(folder)]
        for library in real_libraries or libraries:
            for python in _subfolders(fs, library, _PYTHONS):
                yield from _subfolders(fs, python, SITE_NAMES)


def _subfolders(fs: ContainerFileSystem, parent: str, names: Iterable[str]) -> list[str]:
    """Return the paths of those of these names that are folders in `parent`."""
    paths = [f"{parent}/{name}" for name in names]
    return [path for path in paths if fs.is_folder(path)]


def _distinct(prefixes: Iterable[str]) -> list[str]:
    """Return each absolute prefix once, normalised and in order. The root is left out."""
    absolute = (posixpath.normpath(prefix) for prefix in prefixes if prefix.startswith("/"))
    return [prefix for prefix in dict.fromkeys(absolute) if prefix.strip("/")]


def _home(settings: ProcessConfig) -> str:
    """Return the home folder of the container's user: HOME, or else the usual one."""
    if home := settings.variables.get("HOME"):
        return home
    user = (settings.user or "").partition(":")[0]
    return "/root" if user in ("", "root", "0") else f"/home/{user}"
