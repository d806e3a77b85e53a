"""Where a container's Python packages may be, judging by its settings alone."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from wheelmend.sources.containers.engine import Settings
from wheelmend.sources.containers.files import ContainerFileSystem
from wheelmend.sources.installed.search import SITE_NAMES

_PYTHONS = (*(f"python3.{minor}" for minor in range(15, 7, -1)), "python3")
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONHOME")
_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_VIRTUAL_ENVS = ("/opt/venv", "/venv", "/app/.venv", "/opt/app-root", "/opt/python")
_CONDA_NAMES = ("miniconda3", "miniconda", "miniforge3", "anaconda3", "conda")
_PROGRAM_FOLDER = re.compile(r"(?<![\w./$}-])(/[\w./+-]+)/bin/")


def candidate_folders(fs: ContainerFileSystem, settings: Settings) -> Iterator[list[str]]:
    """Search paths to try in turn: what the settings name, then the usual places besides."""
    home = _home(settings)
    folders = [*python_path(settings), *_sites_of(fs, _named_prefixes(settings, home))]
    yield folders
    yield [*folders, *_sites_of(fs, _usual_prefixes(fs, settings, home))]


def python_path(settings: Settings) -> list[str]:
    """PYTHONPATH's folders, but for the root, which would take a pass over the whole image."""
    entries = filter(None, settings.variables.get("PYTHONPATH", "").split(":"))
    folders = (posixpath.join(settings.working_dir or "/", entry) for entry in entries)
    return [posixpath.normpath(folder) for folder in folders if folder.strip("/.")]


def _named_prefixes(settings: Settings, home: str) -> Iterator[str]:
    variables = settings.variables
    for command in (settings.entrypoint, settings.cmd):
        line = command if isinstance(command, str) else " ".join(command or ())
        yield from _PROGRAM_FOLDER.findall(line)
    yield from (variables.get(name, "") for name in _PREFIX_VARIABLES)
    yield variables.get("PYTHONUSERBASE") or f"{home}/.local"
    yield from (posixpath.dirname(f.rstrip("/")) for f in variables.get("PATH", "").split(":"))
    yield from _SYSTEM_PREFIXES


def _usual_prefixes(fs: ContainerFileSystem, settings: Settings, home: str) -> Iterator[str]:
    """Environments that only a shell's start-up file would activate."""
    yield from _VIRTUAL_ENVS
    yield from (posixpath.join(base, ".venv") for base in (settings.working_dir or "/", home))
    yield from fs.text(f"{home}/.conda/environments.txt").split()
    usual = (f"{base}/{name}" for base in ("/opt", home) for name in _CONDA_NAMES)
    for root in _distinct([*_named_prefixes(settings, home), *usual]):
        if fs.is_folder(root):
            yield root
            yield from (f"{root}/envs/{name}" for name in fs.names(f"{root}/envs"))


def _sites_of(fs: ContainerFileSystem, prefixes: Iterable[str]) -> Iterator[str]:
    for prefix in filter(fs.is_folder, _distinct(prefixes)):
        libraries = list(filter(fs.is_folder, (f"{prefix}/lib", f"{prefix}/lib64")))
        # A virtual environment's lib64 is its lib again, and not worth a second pass.
        for library in [folder for folder in libraries if not fs.is_link(folder)] or libraries:
            for python in filter(fs.is_folder, (f"{library}/{name}" for name in _PYTHONS)):
                yield from filter(fs.is_folder, (f"{python}/{name}" for name in SITE_NAMES))


def _distinct(prefixes: Iterable[str]) -> list[str]:
    absolute = (posixpath.normpath(prefix) for prefix in prefixes if prefix.startswith("/"))
    return [prefix for prefix in dict.fromkeys(absolute) if prefix.strip("/")]


def _home(settings: Settings) -> str:
    user = (settings.user or "").partition(":")[0]
    usual = "/root" if user in ("", "root", "0") else f"/home/{user}"
    return settings.variables.get("HOME") or usual
