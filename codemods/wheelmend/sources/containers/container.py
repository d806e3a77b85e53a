"""Finds the site folders of a container, without starting it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.containers.engine import Container, ProcessConfig
from wheelmend.sources.containers.files import ContainerFileSystem, PathFilter, is_metadata
from wheelmend.sources.installed.environment import Environment
from wheelmend.sources.installed.search import SITE_NAMES, SearchPath

_PYTHONS = [f"python3.{minor}" for minor in range(15, 7, -1)] + ["python3"]
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME")
_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_VIRTUAL_ENVS = ("/opt/venv", "/venv", "/app/.venv", "/opt/app-root", "/opt/python")
_CONDA_NAMES = ("miniconda3", "miniconda", "miniforge3", "anaconda3", "conda")
_PROGRAM_FOLDER = re.compile(r"(?<![\w./$}-])(/[\w./+-]+)/bin/")


def container_environment(
    container: Container, scratch: Path, site_dir: str | None, keep: PathFilter, reporter: Reporter
) -> Environment:
    """Return the packages in `site_dir`, or else where the container's settings point.

    Each site folder is read once. A file that `keep` does not accept costs another copy.
    """
    fs, settings = ContainerFileSystem(container, scratch, keep, reporter), container.settings
    working_dirs = [settings.working_dir or "/"]
    if site_dir is None:
        named = [*python_path(settings), *_sites_of(fs, _named_prefixes(settings))]
        usual = _sites_of(fs, _usual_prefixes(fs, settings))
        return Environment(fs, SearchPath(fs, named), scratch, usual, working_dirs)
    if not (site_dir.startswith("/") and site_dir.strip("/.") and fs.is_folder(site_dir)):
        hint = "Give `--site-dir` the absolute path of the folder that holds the package."
        raise InputError(f"{site_dir} is not a site folder there", where=container.label, hint=hint)
    path = SearchPath(fs, [posixpath.normpath(site_dir)])
    return Environment(fs, path, scratch, working_dirs=working_dirs)


def likely_needed(package: str) -> PathFilter:
    """Return a filter for the files that are worth storing while a folder is listed.

    These are the package's own files, and the metadata of all packages.
    """
    name = "[-_.]".join(map(re.escape, canonicalize_name(package).split("-")))
    own = re.compile(rf"(?i)-packages/_*(editable_+)?{name}(-\d[^/]*)?(/|\.\w+$)")
    return lambda path: is_metadata(path) or own.search(path) is not None


def python_path(settings: ProcessConfig) -> list[str]:
    """Return PYTHONPATH's folders, except the root: listing that would copy the whole image."""
    folders = []
    for entry in settings.variables.get("PYTHONPATH", "").split(":"):
        folder = posixpath.join(settings.working_dir or "/", entry)
        if entry and folder.strip("/."):
            folders.append(posixpath.normpath(folder))
    return folders


def _named_prefixes(settings: ProcessConfig) -> Iterator[str]:
    """Yield the install prefixes that the command and the variables name, then the system's."""
    variables = settings.variables
    for command in (settings.entrypoint, settings.cmd):
        if isinstance(command, str):
            yield from _PROGRAM_FOLDER.findall(command)
        elif command:
            yield from _PROGRAM_FOLDER.findall(" ".join(command))
    for name in _PREFIX_VARIABLES:
        yield variables.get(name, "")
    yield variables.get("PYTHONUSERBASE") or f"{_home(settings)}/.local"
    for folder in variables.get("PATH", "").split(":"):
        yield posixpath.dirname(folder.rstrip("/"))
    yield from _SYSTEM_PREFIXES


def _usual_prefixes(fs: ContainerFileSystem, settings: ProcessConfig) -> Iterator[str]:
    """Yield the usual places of environments that only a shell's start-up file would activate."""
    home = _home(settings)
    yield from _VIRTUAL_ENVS
    yield posixpath.join(settings.working_dir or "/", ".venv")
    yield posixpath.join(home, ".venv")
    yield from fs.text(f"{home}/.conda/environments.txt").split()

    conda_roots = list(_named_prefixes(settings))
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
