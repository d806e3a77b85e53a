"""Makes a private copy of an sdist, a folder or a repository, which a build is free to change."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.project import git
from wheelmend.sources.sdist import SdistArchive
from wheelmend.wheels import limits

_PROJECT_FILES = ("pyproject.toml", "setup.py")
_TOOL_FOLDERS = ("__pycache__", ".eggs", ".nox", ".tox", "_skbuild")
# Each marks its folder as an environment, a cache or a build tree.
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "meson-private")
_SETUPTOOLS_OUTPUT = re.compile(r"lib|(lib|temp|bdist)\..+|scripts-.+")


@dataclass(frozen=True, eq=False)
class ProjectCopy(Mapping[str, bytes]):
    """The files of a copied project, by their paths relative to `folder`.

    Attributes:
        label: How messages name the original.
        home: The folder that holds everything that was copied.
        folder: The folder inside `home` that has pyproject.toml or setup.py.
    """

    label: str
    home: Path
    folder: Path

    def __getitem__(self, path: str) -> bytes:
        file = self._files[path]
        limits.enforce(file.stat().st_size, limits.MAX_BYTES_IN_MEMORY, "its size", where=path)
        return file.read_bytes()

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def is_executable(self, path: str) -> bool:
        return bool(self._files[path].stat().st_mode & 0o100)

    def duplicate(self, home: Path) -> "ProjectCopy":
        """Copy this copy into the new folder `home`."""
        shutil.copytree(self.home, home, symlinks=True)
        return ProjectCopy(self.label, home, home / self.folder.relative_to(self.home))

    def apply(self, changes: Mapping[str, bytes | None], executables: Mapping[str, bool]) -> None:
        """Write these files, and delete those whose content is None.

        A file keeps its mode unless `executables` names it. The changes are hidden from git,
        so that a version that is taken from git stays the same.
        """
        for path, content in changes.items():
            file = self.folder / path
            file = file.parent.resolve() / file.name
            if not file.is_relative_to(self.home):
                raise InputError(
                    f"{path} lies behind a link that leads out of the project",
                    where=self.label,
                    hint="Put a copy of that folder in place of the link.",
                )
            was_executable = file.is_file() and os.access(file, os.X_OK)
            executable = executables.get(path, was_executable)
            git.hide_changes(file, ceiling=self.home)
            file.unlink(missing_ok=True)
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(0o755 if executable else 0o644)

    @cached_property
    def _files(self) -> dict[str, Path]:
        files = {}
        for folder, subfolders, names in os.walk(self.folder):
            subfolders[:] = sorted(set(subfolders) - {".git"})
            for name in sorted(set(names) - {".git"}):
                file = Path(folder, name)
                if file.is_file():
                    files[file.relative_to(self.folder).as_posix()] = file
        return files


def copy_project(
    location: Path | str, home: Path, *, offline: bool, reporter: Reporter
) -> ProjectCopy:
    """Copy an sdist, a folder or `git+URL@REV` into the new folder `home`.

    The project keeps its folder's name, because versioneer may read the version from it.
    """
    home = home.resolve()
    if isinstance(location, str):
        repository = git.GitLocation.parse(location)
        label, top = str(repository), home / repository.name
        git.check_out(repository, top, offline=offline, reporter=reporter)
        folder = (top / repository.subdirectory).resolve()
        if not folder.is_dir() or not folder.is_relative_to(top):
            what = f"the repository has no folder `{repository.subdirectory}`"
            raise InputError(what, where=label, hint="Check what follows #subdirectory=.")
        _require_project(folder, label, "Add #subdirectory={} to the URL.")
    elif location.is_dir():
        label = str(location)
        _require_project(location, label, "Give --from its folder {}.")
        folder = _FolderCopier(location.resolve(), home).copy()
    else:
        label = location.name
        folder = home / (re.sub(r"(\.tar)?\.\w+$", "", location.name) or "sdist")
        with closing(SdistArchive(location)) as archive:
            archive.unpack(folder)
        _require_project(folder, label, "Unpack it, and give --from its folder {}.")
    # setuptools would ship whatever it finds there, even if it was committed or packed.
    for stale in filter(_is_setuptools_output, folder.glob("build/*")):
        if stale.resolve() == stale:
            git.hide_changes(stale, ceiling=home)
            shutil.rmtree(stale)
    return ProjectCopy(label, home, folder)


def _require_project(folder: Path, label: str, advice: str) -> None:
    """Raise if the folder has nothing to build. `advice` is the hint if a subfolder has."""
    if any((folder / name).is_file() for name in _PROJECT_FILES):
        return
    inner: list[Path] = []
    for name in _PROJECT_FILES:
        inner += [file.parent for file in folder.glob(f"*/{name}")]
    if inner:
        names = dict.fromkeys(project.name for project in sorted(inner)[:5])
        hint = advice.format(" or ".join(names))
    elif any(folder.glob("*-info")):
        hint = f"For what is installed in a folder, write --from env:{label}."
    else:
        hint = "Give --from the project's top folder, its sdist or its wheel."
    raise InputError("this has no pyproject.toml or setup.py to build", where=label, hint=hint)


def _is_setuptools_output(path: Path) -> bool:
    return path.is_dir() and bool(_SETUPTOOLS_OUTPUT.fullmatch(path.name))


class _FolderCopier:
    """Copies a project folder, without the files that tools left in it.

    If the folder is inside a repository, the other tracked files are copied too. A build may read
    ../README.md, or take its version from the tags.
    """

    def __init__(self, project: Path, home: Path) -> None:
        self._project = project
        self._home = home
        self._top = project
        self._tracked: set[Path] = set()
        if git.output_of(project, "ls-files", "--", *_PROJECT_FILES):
            self._top = Path(git.output_of(project, "rev-parse", "--show-toplevel"))
            for name in git.output_of(self._top, "ls-files", "-z").split("\0"):
                self._tracked.update([self._top / name, *(self._top / name).parents])
        self._links: list[Path] = []

    def copy(self) -> Path:
        """Make the copy, and return the project's folder in it."""
        self._copy_folder(self._top)
        # Every file's timestamps are new to git, and some version tools take that for a change.
        git.output_of(
            self._copy_of(self._top), "update-index", "-q", "--refresh", ceiling=self._home
        )
        for link in self._links:
            self._redirect(link)
        return self._copy_of(self._project)

    def _copy_of(self, path: Path) -> Path:
        return self._home / self._top.name / path.relative_to(self._top)

    def _copy_folder(self, folder: Path) -> None:
        self._copy_of(folder).mkdir(parents=True)
        for path in folder.iterdir():
            target = self._copy_of(path)
            if path.name == ".git":
                git.copy_repository(path, target)
            elif not self._should_copy(path):
                continue
            elif path.is_symlink():
                target.symlink_to(path.readlink())
                self._links.append(path)
            elif path.is_dir():
                self._copy_folder(path)
            elif path.is_file():
                shutil.copy2(path, target)
                target.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _should_copy(self, path: Path) -> bool:
        """Return whether a path is source code, and not an environment, cache or build output."""
        if path in self._tracked:
            return True
        project = self._project
        if not path.is_relative_to(project):
            # Outside the project, the only untracked files to copy are those of submodules.
            below_top = [folder for folder in path.parents if self._top in folder.parents]
            return any((folder / ".git").exists() for folder in below_top)
        if not path.is_dir():
            is_archive = path.name.endswith((".whl", ".tar.gz"))
            return not (is_archive and path.parent == project / "dist")
        if path == project / "build":
            return not self._tracked and not any(map(_is_output, path.iterdir()))
        if path.suffix == ".egg-info" and len(path.relative_to(project).parts) <= 2:
            # Its list of files is stale, except in an unpacked sdist, which has no other.
            return (project / "PKG-INFO").exists() or path.with_name("__init__.py").exists()
        if path.name in _TOOL_FOLDERS or _has_tool_mark(path):
            return False
        return path != self._home.parent  # Our scratch folder may lie inside the project.

    def _redirect(self, link: Path) -> None:
        """Point a copied link at its original target, or at the copy of that target."""
        copy, destination = self._copy_of(link), Path(os.path.realpath(link))
        if destination.is_relative_to(self._top):
            destination = self._copy_of(destination)
        if os.path.realpath(copy) != str(destination):
            git.hide_changes(copy, ceiling=self._home)
            copy.unlink()
            inside = destination.is_relative_to(self._home)
            copy.symlink_to(os.path.relpath(destination, copy.parent) if inside else destination)


def _is_output(path: Path) -> bool:
    """Return whether this entry of a `build` folder was written by a build tool."""
    return path.name in _TOOL_MARKS or _has_tool_mark(path) or _is_setuptools_output(path)


def _has_tool_mark(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _TOOL_MARKS)
