"""Works out, once for a whole series of diffs, where their files lie in a wheel or a project."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wheelmend.capturing.changes import is_generated, objection_to, top_names
from wheelmend.capturing.diffs import Diff
from wheelmend.errors import InputError
from wheelmend.formats.diffs.model import FileDiff
from wheelmend.formats.diffs.reader import with_wheel_paths
from wheelmend.formats.litter import is_litter
from wheelmend.formats.paths import installed_path, repository_root
from wheelmend.formats.selection import (
    Objection,
    Selection,
    is_for_tests_docs_or_ci,
    objection_to_new_file,
)

_BUILD_FILE = re.compile(
    r"""\.(c|cc|cpp|cxx|cu|cuh|h|hpp|hip|rs|f90|pyx|pxd|pxi|cmake) $
      | (^|/) (setup\.py|setup\.cfg|pyproject\.toml|MANIFEST\.in|requirements[^/]*\.txt) $
      | (^|/) (meson\.build|CMakeLists\.txt|Makefile|Cargo\.toml) $
    """,
    re.VERBOSE,
)
_SITE_FOLDER = re.compile(r"(.*/)?(site|dist)-packages/")
_FROM_A_PROJECT = "To change the build too, give --from an sdist, a project folder or a git URL."
_USUAL_ROOTS = ("", "src/", "lib/", "python/")
_NAME_OF_A_SIDE = re.compile(r"[abciow]|\.\.|.+-\d.*|")  # git's, a parent, `acme-1.0`, or `/`


def placed_in_wheel(
    series: Sequence[Diff], files: Collection[str], prefix: str | None, selection: Selection
) -> list[Diff]:
    """Return the diffs with the wheel's paths, and without the files that are left out.

    Raise if their place is unclear, or if the user must decide on a file.
    """
    wheel = _Tree(files)
    series = [_from_repository_top(diff, wheel) for diff in series]
    if prefix is None:
        layout = _infer_layout(series, wheel)
    else:
        layout = _Layout(posixpath.join(repository_root(prefix, files), ""))
    placed = []
    for diff in series:
        taken = []
        for file in diff.files:
            moved = layout.move(file, wheel.paths)
            alias = moved.path if moved else None
            if is_generated(alias or file.path):
                continue
            if selection.takes(file.path, _objection(file, moved, wheel), alias=alias) and moved:
                taken.append(moved)
                wheel.add(moved.path)
        placed.append(replace(diff, files=tuple(taken)))
    selection.require_decided()
    return placed


def split_off_build(
    series: Sequence[Diff], files: Collection[str], prefix: str | None, selection: Selection
) -> tuple[list[Diff], list[Diff]]:
    """Return each diff's changes to the build, with a project's paths, and then its others.

    If the build changes, each file that comes or goes is changed before it: it may list them.
    """
    project = _Tree(files)
    series = [_from_repository_top(diff, project) for diff in series]
    if prefix is None:
        layout = _infer_layout(series, project)
    else:  # the project's folder is the package's, or one above it
        splits = _splits(posixpath.join(posixpath.normpath(prefix), "").removeprefix("./"))
        layout = _Layout(next(top for top, rest in splits if not rest or rest in project.folders))
    moved = {
        file: layout.move(file, files)
        for diff in series
        for file in diff.files
        if not is_for_tests_docs_or_ci(file.path) and not is_generated(file.path)
    }

    def is_taken(file: FileDiff, new: FileDiff) -> bool:
        objection = None if new.path in files else objection_to_new_file(new.path)
        return selection.takes(file.path, objection, alias=new.path)

    inside = {file: new for file, new in moved.items() if new and is_taken(file, new)}
    selection.require_decided()
    early = {new.path for new in inside.values() if _is_for_the_build(new.path, files, selection)}
    if early:
        coming_or_going = [new for new in inside.values() if new.old != new.new]
        early |= {path for new in coming_or_going for path in (new.old, new.new) if path}
    first = {file: new for file, new in inside.items() if new.path in early}
    return (
        [replace(diff, files=tuple(filter(None, map(first.get, diff.files)))) for diff in series],
        [
            replace(diff, files=tuple(file for file in diff.files if file not in first))
            for diff in series
        ],
    )


class _Tree:
    """The names in a wheel or a project. A folder's ends with a slash."""

    def __init__(self, files: Collection[str]) -> None:
        self.paths: set[str] = set()
        self.folders: set[str] = set()
        self.tops = top_names(files)
        for path in {*files, *map(installed_path, files)}:
            self.add(path)

    def add(self, path: str) -> None:
        self.paths.add(path)
        self.folders.update(folder for folder, _ in _splits(path) if folder)


@dataclass(frozen=True)
class _Layout:
    """How the paths of a repository map to those of a tree.

    Attributes:
        root: The repository's folder that holds the tree's top-level names, such as `src/`.
        others: For a top-level folder that lies elsewhere, the folder that holds it.
        inside: The tree's folder in which the diffs were made, if they lack its name.
    """

    root: str = ""
    others: Mapping[str, str] = field(default_factory=dict)
    inside: str = ""

    def move(self, file: FileDiff, paths: Collection[str]) -> FileDiff | None:
        """Return a file's diff with the tree's paths, or None if it lies outside."""
        old, new = self._path_of(file.old), self._path_of(file.new)
        if file.old and file.new and not file.moves and not file.copies:
            old = new = old if old in paths and new not in paths else new  # `m.py` and `m.py.new`
        if bool(old) != bool(file.old) or bool(new) != bool(file.new):
            return None
        return replace(file, old=old, new=new)

    def _path_of(self, name: str | None) -> str | None:
        if name is None:
            return None
        roots = [root for top, root in self.others.items() if name.startswith(f"{root}{top}/")]
        root = roots[0] if roots else self.root
        return self.inside + name.removeprefix(root) if name.startswith(root) else None


def _from_repository_top(diff: Diff, tree: _Tree) -> Diff:
    """Return a diff without the folders that name its two sides, such as git's `a/` and `b/`."""
    strip = diff.strip
    if strip is None:
        strip = int(any(_starts_with_a_side(file, tree) for file in diff.files))
    files = [with_wheel_paths(file, strip=strip, prefix="") for file in diff.files]
    return replace(diff, files=tuple(files), strip=0)


def _starts_with_a_side(file: FileDiff, tree: _Tree) -> bool:
    firsts = [name.partition("/")[0] for name in (file.old, file.new) if name and "/" in name]
    if firsts == ["a", "b"]:
        return True
    if not firsts or firsts[-1] in tree.tops:
        return False
    differ = len(set(firsts)) > 1 and not file.moves
    return differ or bool(_NAME_OF_A_SIDE.fullmatch(firsts[-1]))


def _infer_layout(series: Sequence[Diff], tree: _Tree) -> _Layout:
    """Return the layout that the changed files show, or else the one that the new files suggest."""
    files = [file for diff in series for file in diff.files]
    changed = sorted({name for file in files if file.old for name in (file.old, file.path)})
    if matches := [match for name in changed for match in _first_match(name, tree.paths)]:
        return _voted_layout(matches)

    # `src/acme/new/ops.py` names no file of the wheel, but it does name its folder `acme/`.
    tops = {folder for folder in tree.folders if folder.count("/") == 1}
    guesses = [match for file in files for match in _first_match(file.path, tops, of_top=True)]
    if usual := [match for match in guesses if _is_usual(match[0])]:
        return _voted_layout(usual)

    # `core.py` is `acme/core.py` if the diff was made in there. A README or setup.py is not.
    names = [
        name
        for name in changed
        if not is_for_tests_docs_or_ci(name) and not _BUILD_FILE.search(name)
    ]
    inside = Counter(
        folder for folder in tree.folders for name in names if folder + name in tree.paths
    )
    if inside:
        hint = "Make the diff again from the folder above the package."
        return _Layout(inside=_winner(inside, "the diff may have been made in", hint))
    if guesses:
        raise InputError(
            f"nothing shows that `{''.join(guesses[0])}` belongs in the wheel",
            hint=f"If it does, add --prefix {guesses[0][0]}. If not, add --prefix . or --exclude.",
        )
    return _Layout()


def _first_match(
    name: str, paths: Collection[str], *, of_top: bool = False
) -> Iterator[tuple[str, str]]:
    """Yield the shortest start of a name whose rest is one of the paths, with that rest.

    `tests/acme/__init__.py` has none, although the wheel has `acme/__init__.py`.
    """
    for root, rest in _splits(name):
        if (f"{rest.partition('/')[0]}/" if of_top else rest) in paths:
            if _is_usual(root) or not is_for_tests_docs_or_ci(root):
                yield root, rest
            return


def _voted_layout(matches: Sequence[tuple[str, str]]) -> _Layout:
    """Return the layout in which each top-level folder has the root that most files give it."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    # A top-level file, such as `utils.py`, may have a namesake in any folder.
    for root, rest in [match for match in matches if "/" in match[1]] or matches:
        votes[rest.partition("/")[0] if "/" in rest else ""][root] += 1
    hint = "Name the package's folder in the repository with --prefix."
    roots = {top: _winner(votes[top], "the package may lie in", hint) for top in votes}
    return _Layout(roots[max(votes, key=lambda top: votes[top].total())], roots)


def _winner(votes: Counter[str], what: str, hint: str) -> str:
    most = max(votes.values())
    first, *tied = sorted(folder for folder, count in votes.items() if count == most)
    if tied:
        folders = " or ".join(f"`{folder or './'}`" for folder in (first, *tied))
        raise InputError(f"{what} {folders}", hint=hint)
    return first


def _is_usual(root: str) -> bool:
    return root in _USUAL_ROOTS or bool(_SITE_FOLDER.fullmatch(root))


def _splits(path: str) -> Iterable[tuple[str, str]]:
    """Return ("", "a/b") and ("a/", "b") for `a/b`."""
    return [(path[: found.end()], path[found.end() :]) for found in re.finditer("^|/", path)]


def _objection(file: FileDiff, moved: FileDiff | None, wheel: _Tree) -> Objection | None:
    """Return what speaks against a file's diff. `moved` has the wheel's paths, if it has any."""
    if moved and (moved.old is None or moved.old in wheel.paths):
        path = moved.path
        if path not in wheel.paths:
            unshipped = [folder for folder, _ in _splits(path) if folder not in wheel.folders]
            if moved.old is None and any(folder.endswith("/tests/") for folder in unshipped):
                return Objection("it is a test, and the wheel has none there", is_certain=True)
            if _BUILD_FILE.search(path):
                return Objection("it is for a build, which has been done", advice=_FROM_A_PROJECT)
        objection = objection_to(path, wheel.paths, wheel.tops)
        if objection and moved.old and moved.moves:  # to skip it would keep the old file too
            return objection._replace(is_certain=False)
        return objection
    names = [name for name in (file.old, file.new) if name]
    if all(map(is_litter, names)):
        return Objection("a tool left it there", is_certain=True, can_be_included=False)
    is_in_package = moved is not None and posixpath.dirname(moved.path) + "/" in wheel.folders
    if is_in_package and file.path.endswith(".py") and not _BUILD_FILE.search(file.path):
        return None  # the diff is for another release, which applying it will show
    if all(map(is_for_tests_docs_or_ci, names)):
        return Objection("it is for tests, docs or CI", is_certain=True, can_be_included=False)
    reason = file.problem.what if file.problem else "the wheel has no such file"
    return Objection(reason, can_be_included=False, advice=_FROM_A_PROJECT)


def _is_for_the_build(path: str, project: Collection[str], selection: Selection) -> bool:
    """Return whether a project's file is read by its build, and is not just copied to the wheel."""
    if _BUILD_FILE.search(path):
        return True
    if any(f"{folder}__init__.py" in project for folder, _ in _splits(path)):
        return False
    return not path.endswith(".py") or selection.includes(path)
