"""Finds the files beside an installed package's own that may not belong in a wheel."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from packaging.utils import canonicalize_name

from wheelmend.formats.selection import Objection, Selection, objection_to_new_file
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.sources.installed.installation import Installation

_IMPORTABLE = re.compile(r"\.(py|pyd|so(\.\d+)*)$")


def without_strays(
    fs: FileSystem, installation: Installation, selection: Selection
) -> Installation:
    """Return the installation without the files that are left out. Raise if the user must decide.

    A file that the installer listed came from a wheel, and always stays.
    """
    is_listed = installation.record is not None and not installation.checkouts
    unlisted = set(installation.drift.unrecorded if is_listed else installation.members)
    ignored = set(_ignored_by_git(fs, installation)) if installation.checkouts else set()
    is_guessed = (
        installation.checkouts and f"{installation.dist_info}/top_level.txt" not in unlisted
    )

    def objection_to(path: str) -> Objection | None:
        if path in ignored and not _IMPORTABLE.search(path):
            return Objection("git ignores it, and Python cannot import it")
        if is_guessed and _is_loose(path, installation.marker.project or ""):
            return objection_to_new_file(path) or Objection("it lies beside the package")
        return objection_to_new_file(path)

    paths = sorted(path for path in unlisted if not path.startswith(f"{installation.dist_info}/"))
    left_out = {path for path in paths if not selection.takes(path, objection_to(path))}
    selection.require_decided()
    return installation.without(left_out)


def _is_loose(path: str, project: str) -> bool:
    """Return whether this is a top-level file that is neither the project's module nor built."""
    is_own = canonicalize_name(path.partition(".")[0]) == project
    return "/" not in path and not is_own and not path.endswith((".pth", ".so", ".pyd"))


def _ignored_by_git(fs: FileSystem, installation: Installation) -> Iterator[str]:
    """Yield the files of a checkout that its `.gitignore` files name. An image may have no git."""
    from pathspec import GitIgnoreSpec

    top = _top_of(fs, installation.checkouts[0])

    @cache
    def rules_in(folder: str) -> GitIgnoreSpec:
        private = fs.text(f"{folder}/.git/info/exclude") if folder == top else ""
        lines = f"{private}\n{fs.text(f'{folder}/.gitignore')}".splitlines()
        return GitIgnoreSpec.from_lines(line for line in lines if not line.endswith("\\"))

    for path, member in installation.members.items():
        location = folder = member.file.location if member.file else ""
        is_ignored = None
        while is_ignored is None and folder.startswith(f"{top}/"):  # the nearest rule decides
            folder = posixpath.dirname(folder)
            is_ignored = rules_in(folder).check_file(posixpath.relpath(location, folder)).include
        if is_ignored:
            yield path


def _top_of(fs: FileSystem, checkout: str) -> str:
    """Return the top of the repository that holds a folder, or else the folder of its project."""
    folders = [checkout]
    while len(parent := posixpath.dirname(folders[-1])) > 1:
        folders.append(parent)
    for marks in ((".git/HEAD", ".git"), ("pyproject.toml", "setup.py")):
        for folder in folders:
            if any(fs.file(f"{folder}/{mark}") for mark in marks):
                return folder
    return checkout
