"""The packages of one Python, and where a Python on this machine keeps them."""

import ast
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.installed.filesystem import FileSystem, LocalFileSystem
from wheelmend.sources.installed.locate import LocatedInstall, find_installation, shadowing_copies
from wheelmend.sources.installed.search import InstallMarker, SearchPath
from wheelmend.sources.interpreter import look_for_interpreter
from wheelmend.sources.urls import expand_home

_TIMEOUT_SECONDS = 60
_HINT = "Write `env:PYTHON` with an interpreter of Python 3.8 or later, or `env:SITE_DIR`."

# This script runs under -S, and sets up the search path itself. It skips `.pth` files and
# sitecustomize, because their code may import the package.
_PRINT_SEARCH_PATH = """\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import site
site.addpackage = site.execsitecustomize = site.execusercustomize = lambda *args: None
site.main()
print(ascii(sys.path))
"""


@dataclass(frozen=True)
class Environment:
    """Installed packages that are open for reading, on this machine or in a container.

    Attributes:
        more_sites: Where else to look for a package that `path` lacks. It is read only then.
        working_dirs: Where the service starts, if that is known.
    """

    fs: FileSystem
    path: SearchPath
    scratch: Path
    more_sites: Iterable[str] = ()
    working_dirs: Iterable[str] = ()

    @property
    def sites(self) -> list[str]:
        return self._wider_path.sites

    @cached_property
    def packages(self) -> dict[str, list[InstallMarker]]:
        """The installs of each package, sorted by its normalised name."""
        return dict(sorted((self._wider_path.packages | self.path.packages).items()))

    def path_of(self, package: str) -> SearchPath:
        """Return the search path on which a package is found, or else the widest."""
        return self.path if self.path.find(package) else self._wider_path

    def locate(self, package: str, reporter: Reporter = SILENT) -> LocatedInstall:
        """Return a package's installation. Raise unless there is exactly one."""
        package = canonicalize_name(package)
        found = find_installation(self.fs, self.path_of(package), package, self.scratch)
        reporter.note(f"Reading {found.installation.marker.path}")
        for copy in shadowing_copies(self.fs, found.installation, self.working_dirs):
            reporter.warn(
                f"{self.fs.label}: {copy} lies in the working directory, where `python -m` would "
                "import it instead of the installed package."
            )
        return found

    @cached_property
    def _wider_path(self) -> SearchPath:
        more = list(self.more_sites)
        return SearchPath(self.fs, [*self.path.sites, *more]) if more else self.path


def local_environment(where: str, scratch: Path) -> Environment:
    """Return the packages of an interpreter, a site folder, or a prefix such as a venv."""
    fs = LocalFileSystem(f"env:{where}")
    return Environment(fs, SearchPath(fs, _folders_to_search(where, fs.label)), scratch)


def _folders_to_search(where: str, label: str) -> list[str]:
    """Return the site folders of a folder or an interpreter. A folder starts no interpreter."""
    # Unlike `Path.resolve`, this keeps links, so messages show the path that the user gave.
    location = Path(os.path.abspath(expand_home(where)))  # noqa: PTH100
    if where and os.path.isdir(location):  # noqa: PTH112
        site_folders = sorted(location.glob("lib*/python*/*-packages"))
        return [str(folder) for folder in (location, *site_folders)]
    python = look_for_interpreter(where)
    if python is None:
        raise InputError("this is neither an interpreter nor a folder", where=label, hint=_HINT)
    return _search_path_of(python, label)


def _search_path_of(python: str, label: str) -> list[str]:
    """Start an interpreter, and return its `sys.path`."""
    try:
        answer = subprocess.run(
            [python, "-S", "-B", "-c", _PRINT_SEARCH_PATH],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = error.strerror if isinstance(error, OSError) else "it did not answer"
        raise InputError(f"cannot run it: {reason}", where=label, hint=_HINT) from error
    try:
        return [str(folder) for folder in ast.literal_eval(answer.stdout.splitlines()[-1])]
    except (IndexError, SyntaxError, TypeError, ValueError):
        raise InputError(
            "it did not answer as a Python interpreter does",
            where=label,
            details="\n".join(answer.stderr.splitlines()[-5:]),
            hint=_HINT,
        ) from None
