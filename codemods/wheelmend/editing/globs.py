"""Paths in a spec: they stay inside the wheel, or inside the vendor folder."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from wheelmend.errors import SpecError, did_you_mean
from wheelmend.formats.paths import check_spec_path

_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def check_payload(path: str, payloads: Mapping[str, bytes]) -> None:
    check_spec_path(path, "the vendor folder")
    if path not in payloads:
        raise SpecError(
            f"the vendor folder has no file `{path}`",
            hint=similar_path(path, payloads) or "Write its path from the vendor folder.",
        )


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path


@lru_cache(maxsize=256)
def glob_regex(glob: str) -> re.Pattern[str]:
    """`*` and `?` stay within one name, and `**` spans folders."""
    parts = re.findall(r"\*\*/|\*\*|.", re.sub(r"\*{3,}", "**", glob), re.DOTALL)
    return re.compile("".join(_GLOB_PARTS.get(part) or re.escape(part) for part in parts))


def matching(glob: str, paths: Iterable[str]) -> set[str]:
    return set(filter(glob_regex(glob).fullmatch, paths))


def similar_path(path: str, known: Iterable[str]) -> str:
    """A hint that names the likeliest path: the same name elsewhere, or a near one beside it."""
    folder, _, name = path.rpartition("/")
    paths = list(known)
    namesakes = [other for other in paths if other.rpartition("/")[2] == name]
    neighbours = [other for other in paths if other.rpartition("/")[0] == folder]
    return did_you_mean(path, namesakes + neighbours) or did_you_mean(path, paths)
