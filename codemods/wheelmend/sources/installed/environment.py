"""`--from env:`: reads a package that is installed on this machine."""

import ast
import os
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.formats.selection import Selection
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.installed.filesystem import LocalFileSystem
from wheelmend.sources.installed.locate import PackedInstall, find_installation
from wheelmend.sources.installed.search import SearchPath
from wheelmend.sources.interpreter import look_for_interpreter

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


def wheel_from_environment(
    where: str,
    package: str,
    scratch: Path,
    *,
    selection: Selection | None = None,
    reporter: Reporter = SILENT,
) -> PackedInstall:
    """Pack an installed package as a wheel in `scratch`.

    `where` is an interpreter, a site folder, or a prefix such as a virtual environment.
    """
    fs, path = environment_path(where)
    found = find_installation(fs, path, canonicalize_name(package), scratch)
    reporter.note(f"Reading {found.installation.marker.path}")
    return found.to_wheel(scratch, reporter, selection)


def environment_path(where: str) -> tuple[LocalFileSystem, SearchPath]:
    """Return this machine's files, and the search path of an interpreter, site folder or prefix."""
    fs = LocalFileSystem(f"env:{where}")
    return fs, SearchPath(fs, _folders_to_search(where, fs.label))


def _folders_to_search(where: str, label: str) -> list[str]:
    """Return the site folders of a folder or an interpreter. A folder starts no interpreter."""
    # Unlike `Path.resolve`, this keeps links, so messages show the path that the user gave.
    location = Path(os.path.abspath(os.path.expanduser(where)))  # noqa: PTH100, PTH111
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
