"""Check and interpret the paths inside a wheel."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError, SpecError, concerning

RECORD_FILES = ("RECORD", "RECORD.jws", "RECORD.p7s")

# A part is not empty, `.` or `..`, and has no backslash or control code. The first is no drive.
_PART = r"(?!\.\.?(?:/|\Z))[^/\\\x00-\x1f\x7f\ud800-\udfff]+"
_SAFE = re.compile(rf"(?![A-Za-z]:){_PART}(?:/{_PART})*")
_MAX_PATH_LENGTH = 4096
_BYTECODE = re.compile(r"(.*/)?__pycache__/([^/.]+)\.[^/]*py[co]|(.+)\.py[co]")
_LIBRARY_FOLDER = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def check_path(path: str, *, where: str) -> None:
    """Raise InputError if the path could leave its install folder, or is not normalised."""
    if len(path) > _MAX_PATH_LENGTH or not _SAFE.fullmatch(path):
        raise InputError(
            f"the path {path[:200]!r} is not safe in a wheel",
            where=where,
            hint="Paths must be relative, with forward slashes and no `..`.",
        )


def check_spec_path(path: str, inside: str = "the wheel") -> None:
    """Raise SpecError unless the path is relative, normalised and has forward slashes."""
    steps = path.removesuffix("/").split("/")
    if "\\" in path:
        raise SpecError(f"`{path}` has a backslash", hint="Separate folders with `/`.")
    if {"", ".", ".."} & set(steps) or re.search(r"^[A-Za-z]:|[\x00-\x1f\x7f]", path):
        raise SpecError(
            f"`{path}` is not a plain path inside {inside}",
            hint="Write it from the top, without a leading `/`, `.` or `..`.",
        )


def holds_files(folder: str, sorted_paths: Sequence[str]) -> bool:
    """Return whether any of the paths lies in the folder, whose name ends in a slash."""
    index = bisect_left(sorted_paths, folder)
    return index < len(sorted_paths) and sorted_paths[index].startswith(folder)


def check_no_clash(files: Iterable[str], *, where: str) -> None:
    """Raise InputError if a path is both a file and a folder."""
    ordered = sorted(files)
    for path, following in pairwise(ordered):
        if following.startswith(path) and holds_files(f"{path}/", ordered):
            raise InputError(
                f"{path} is both a file and a folder",
                where=where,
                hint="No installer can unpack that: one of the two must go.",
            )


def top_folders(paths: Iterable[str], suffix: str) -> list[str]:
    """Return the top-level folders with this suffix. Those of vendored packages lie deeper."""
    tops = {path.partition("/")[0] for path in paths if f"{suffix}/" in path}
    return sorted(top for top in tops if top.endswith(suffix))


def belongs_to(folder: str, project: str) -> bool:
    """Return whether a `.dist-info` or `.data` folder is named for the project."""
    return canonicalize_name(folder).startswith(f"{canonicalize_name(project)}-")


def data_folder_for(dist_info: str) -> str:
    """Return the name of the `.data` folder that goes with this `.dist-info` folder."""
    return dist_info.removesuffix(".dist-info") + ".data"


def rename_top(path: str, names: Mapping[str, str]) -> str:
    """Return the path with its top-level folder renamed, if `names` holds it."""
    top, slash, rest = path.partition("/")
    return names[top] + slash + rest if top in names else path


def installed_path(path: str) -> str:
    """Return the path as it is installed, without `.data/purelib` or `.data/platlib`."""
    return _LIBRARY_FOLDER.sub("", path)


def bytecode_of(modules: Collection[str], paths: Iterable[str]) -> Iterator[str]:
    """Yield the paths that are compiled forms of these `.py` files."""
    for path in paths:
        if path.endswith((".pyc", ".pyo")) and (match := _BYTECODE.fullmatch(path)):
            stem = "".join(filter(None, match.groups()))
            if f"{stem}.py" in modules:
                yield path


@lru_cache(maxsize=256)
def glob_regex(glob: str) -> re.Pattern[str]:
    """Compile a glob. `*` and `?` stay within one name, and `**` spans folders."""
    glob = re.sub(r"\*{3,}", "**", glob)
    tokens = re.findall(r"\*\*/|\*\*|.", glob, re.DOTALL)
    return re.compile("".join(_WILDCARDS.get(token, re.escape(token)) for token in tokens))


def repository_root(prefix: str, paths: Iterable[str]) -> str:
    """Return the folder of a repository that holds the wheel's top-level names, or "" for its top.

    `prefix` is what `--prefix` takes: that folder, or the package's own.
    """
    folder = posixpath.normpath(prefix)
    if folder == ".":
        return ""
    with concerning("--prefix"):
        check_spec_path(folder, "upstream's repository")
    above, name = posixpath.split(folder)
    is_package = any(installed_path(path).startswith(f"{name}/") for path in paths)
    return above if is_package else folder
