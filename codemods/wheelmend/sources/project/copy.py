"""A private copy of an sdist, a folder or a repository, which a build may do anything to."""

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
from wheelmend.sources.sdist.archive import SdistArchive
from wheelmend.wheels import limits

_PROJECT_FILES = ("pyproject.toml", "setup.py")
_TOOL_FOLDERS = ("__pycache__", ".eggs", ".nox", ".tox", "_skbuild")
# Each marks its folder as an environment, a cache or a build tree.
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "meson-private")
_SETUPTOOLS_OUTPUT = re.compile(r"lib|(lib|temp|bdist)\..+|scripts-.+")


@dataclass(frozen=True, eq=False)
class ProjectCopy(Mapping[str, bytes]):
    """The project's files by their paths in `folder`. All that was copied lies in `home`."""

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
        shutil.copytree(self.home, home, symlinks=True)
        return ProjectCopy(self.label, home, home / self.folder.relative_to(self.home))

    def apply(self, changes: Mapping[str, bytes | None], executables: Mapping[str, bool]) -> None:
        """Make the plan's changes, unseen by git, so that the version stays."""
        for path, content in changes.items():
            file = self.folder / path
            file = file.parent.resolve() / file.name
            if not file.is_relative_to(self.home):
                raise InputError(
                    f"{path} lies behind a link that leads out of the project",
                    where=self.label,
                    hint="Put a copy of that folder in place of the link.",
                )
            executable = executables.get(path, file.is_file() and os.access(file, os.X_OK))
            git.overlook([file], ceiling=self.home)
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
            for file in (Path(folder, name) for name in sorted(set(names) - {".git"})):
                if file.is_file():
                    files[file.relative_to(self.folder).as_posix()] = file
        return files


def copy_project(
    location: Path | str, home: Path, *, offline: bool, reporter: Reporter
) -> ProjectCopy:
    """Copy into the new folder `home`, under the original name: versioneer may read it."""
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
            git.overlook([stale], ceiling=home)
            shutil.rmtree(stale)
    return ProjectCopy(label, home, folder)


def _require_project(folder: Path, label: str, advice: str) -> None:
    if any((folder / name).is_file() for name in _PROJECT_FILES):
        return
    if inner := sorted(file.parent for name in _PROJECT_FILES for file in folder.glob(f"*/{name}")):
        hint = advice.format(" or ".join(dict.fromkeys(project.name for project in inner[:5])))
    elif any(folder.glob("*-info")):
        hint = f"For what is installed in a folder, write --from env:{label}."
    else:
        hint = "Give --from the project's top folder, its sdist or its wheel."
    raise InputError("this has no pyproject.toml or setup.py to build", where=label, hint=hint)


def _is_setuptools_output(path: Path) -> bool:
    return path.is_dir() and bool(_SETUPTOOLS_OUTPUT.fullmatch(path.name))


class _FolderCopier:
    """Copies a folder without what tools left in it.

    If it is part of a repository, so are the other tracked files: a build may read ../README.md,
    or take its version from the tags.
    """

    def __init__(self, project: Path, home: Path) -> None:
        self._project, self._home, self._top = project, home, project
        self._tracked: set[Path] = set()
        if git.ask(project, "ls-files", "--", *_PROJECT_FILES):
            self._top = Path(git.ask(project, "rev-parse", "--show-toplevel"))
            for name in git.ask(self._top, "ls-files", "-z").split("\0"):
                self._tracked.update([self._top / name, *(self._top / name).parents])
        self._links: list[Path] = []

    def copy(self) -> Path:
        self._copy_folder(self._top)
        # Every file's timestamps are new to git, and some version tools take that for a change.
        git.ask(self._copy_of(self._top), "update-index", "-q", "--refresh", ceiling=self._home)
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
            elif not self._is_wanted(path):
                continue
            elif path.is_symlink():
                target.symlink_to(path.readlink())
                self._links.append(path)
            elif path.is_dir():
                self._copy_folder(path)
            elif path.is_file():
                shutil.copy2(path, target)
                target.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _is_wanted(self, path: Path) -> bool:
        if path in self._tracked:
            return True
        project = self._project
        if not path.is_relative_to(project):  # Only a submodule's files are not listed.
            return any((up / ".git").exists() for up in path.parents if self._top in up.parents)
        if not path.is_dir():
            return not (path.parent == project / "dist" and path.name.endswith((".whl", ".tar.gz")))
        if path == project / "build":
            return not self._tracked and not any(map(_is_output, path.iterdir()))
        if path.suffix == ".egg-info" and len(path.relative_to(project).parts) <= 2:
            # Its list of files is stale, except in an unpacked sdist, which has no other.
            return (project / "PKG-INFO").exists() or path.with_name("__init__.py").exists()
        is_tools = path.name in _TOOL_FOLDERS or any((path / mark).exists() for mark in _TOOL_MARKS)
        return not is_tools and path != self._home.parent

    def _redirect(self, link: Path) -> None:
        """A link must lead where it did, or to the copy of that."""
        copy, meant = self._copy_of(link), Path(os.path.realpath(link))
        meant = self._copy_of(meant) if meant.is_relative_to(self._top) else meant
        if os.path.realpath(copy) != str(meant):
            git.overlook([copy], ceiling=self._home)
            copy.unlink()
            inside = meant.is_relative_to(self._home)
            copy.symlink_to(os.path.relpath(meant, copy.parent) if inside else meant)


def _is_output(path: Path) -> bool:
    marked = path.name in _TOOL_MARKS or any((path / mark).exists() for mark in _TOOL_MARKS)
    return marked or _is_setuptools_output(path)
