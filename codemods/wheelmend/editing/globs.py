"""Match the paths and globs in a spec against files, and suggest a path when none matches."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from posixpath import splitext

from wheelmend.errors import SpecError, did_you_mean
from wheelmend.formats.paths import check_spec_path, glob_regex


def check_payload(path: str, payloads: Mapping[str, bytes]) -> None:
    """Raise SpecError unless the path names a file in the vendor folder."""
    check_spec_path(path, "the vendor folder")
    if path not in payloads:
        raise SpecError(
            f"the vendor folder has no file `{path}`",
            hint=similar_path(path, payloads) or "Write its path from the vendor folder.",
        )


def is_glob(path: str) -> bool:
    """Return whether the path has a wildcard."""
    return "*" in path or "?" in path


def matching(glob: str, paths: Iterable[str]) -> set[str]:
    """Return the paths that the glob matches."""
    return set(filter(glob_regex(glob).fullmatch, paths))


def similar_path(path: str, known: Iterable[str]) -> str:
    """Return a hint that names the known path most like this one, or "" if none is close.

    Files with the same name and files in the same folder are preferred.
    """
    folder, _, name = path.rpartition("/")
    paths = list(known)
    same_name = [other for other in paths if other.rpartition("/")[2] == name]
    same_folder = [other for other in paths if other.rpartition("/")[0] == folder]
    return did_you_mean(path, same_name + same_folder) or did_you_mean(path, paths)


def corrected_paths(path: str, known: Iterable[str]) -> Iterator[str]:
    """Yield the path or glob with one slip mended: a misspelled name, or a folder left out.

    `acme/tets/*.py` gives `acme/tests/*.py`, and `old.py` gives `acme/old.py`. Suffixes are not
    compared, or else `a.py` would be close to `b.py`. A guess need not name any file.
    """
    steps = path.removesuffix("/").split("/")
    others = sorted(other.split("/") for other in known)
    for depth, step in enumerate(steps):
        names = {other[depth] for other in others if other[:-1][:depth] == steps[:depth]}
        stems = {name: splitext(name)[0] for name in sorted(names - {step})}
        for close in get_close_matches(splitext(step)[0], set(stems.values())):
            for name in stems:
                if stems[name] == close:
                    yield "/".join([*steps[:depth], name, *steps[depth + 1 :]])
    for top in sorted({other[0] for other in others if len(other) > 1}):
        yield f"{top}/{path}"
