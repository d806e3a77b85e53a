"""Lists the folders that may hold a container's Python packages, without starting it."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from wheelmend.sources.containers.engine import ProcessConfig
from wheelmend.sources.containers.files import ContainerFileSystem
from wheelmend.sources.installed.search import SITE_NAMES

_PYTHONS = [f"python3.{minor}" for minor in range(15, 7, -1)] + ["python3"]
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME")
_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_VIRTUAL_ENVS = ("/opt/venv", "/venv", "/app/.venv", "/opt/app-root", "/opt/python")
_CONDA_NAMES = ("miniconda3", "miniconda", "miniforge3", "anaconda3", "conda")
_PROGRAM_FOLDER = re.compile(r"(?<![\w./$}-])(/[\w./+-]+)/bin/")


def candidate_folders(fs: ContainerFileSystem, settings: ProcessConfig) -> Iterator[list[str]]:
    """Yield the search paths to try in turn.

    The first has the folders that the container's settings name. The second adds the usual places.
    """
    home = _home(settings)
    folders = [*_python_path(settings), *_sites_of(fs, _named_prefixes(settings, home))]
    yield folders
    yield [*folders, *_sites_of(fs, _usual_prefixes(fs, settings, home))]


def _python_path(settings: ProcessConfig) -> list[str]:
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
