"""`--from env:`: a package that is installed on this machine."""

import ast
import os
import shutil
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.installed.filesystem import LocalFileSystem
from wheelmend.sources.installed.reversal import find_installation
from wheelmend.sources.installed.search import SearchPath

_TIMEOUT_SECONDS = 60
_HINT = "Write `env:PYTHON` with an interpreter of Python 3.8 or later, or `env:SITE_DIR`."

# Run under -S, this sets up the search path as usual, but for the code that `.pth` files and
# sitecustomize would run: either may import the package.
_PRINT_SEARCH_PATH = """\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import site
site.addpackage = site.execsitecustomize = site.execusercustomize = lambda *args: None
site.main()
print(ascii(sys.path))
"""


def wheel_from_environment(
    where: str, package: str, scratch: Path, *, reporter: Reporter = SILENT
) -> Path:
    """Turn the package that an interpreter or a folder holds back into a wheel in `scratch`."""
    fs = LocalFileSystem(f"env:{where}")
    path = SearchPath(fs, _folders_of(where, fs.label))
    found = find_installation(fs, path, canonicalize_name(package), scratch)
    reporter.note(f"Reading {found.installation.marker.path}")
    return found.to_wheel(scratch, reporter)


def _folders_of(where: str, label: str) -> list[str]:
    # Links are left alone: a virtual environment's interpreter is a link to another.
    location = Path(os.path.abspath(os.path.expanduser(where)))  # noqa: PTH100, PTH111
    if where and os.path.isdir(location):  # noqa: PTH112
        of_prefix = sorted(location.glob("lib*/python*/*-packages"))
        return [str(folder) for folder in (location, *of_prefix)]
    if python := shutil.which(where) or shutil.which(location):
        return _search_path_of(str(python), label)
    raise InputError("this is neither an interpreter nor a folder", where=label, hint=_HINT)


def _search_path_of(python: str, label: str) -> list[str]:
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
        why = error.strerror if isinstance(error, OSError) else "it did not answer"
        raise InputError(f"cannot run it: {why}", where=label, hint=_HINT) from error
    try:
        return [str(folder) for folder in ast.literal_eval(answer.stdout.splitlines()[-1])]
    except (IndexError, SyntaxError, TypeError, ValueError):
        raise InputError(
            "it did not answer as a Python interpreter does",
            where=label,
            details="\n".join(answer.stderr.splitlines()[-5:]),
            hint=_HINT,
        ) from None
