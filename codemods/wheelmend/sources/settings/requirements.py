"""Finds the lines of a constraints file that change where packages come from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.sources.settings.model import Unsupported
from wheelmend.sources.urls import expand_home, is_local, local_path

_INDEX_OPTION = re.compile(r"-i|-f|--(index-url|extra-index-url|find-links|no-index)\b")
_NESTED_FILE = re.compile(r"(?:--(?:requirement|constraint)[= ]|-[rc])\s*(\S+)")
_DIRECT_URL = re.compile(r"([\w.-]+)\s*(\[.*?\])?\s*@")


def unsupported_in(locations: list[str], *, base: Path) -> tuple[Unsupported, ...]:
    """Return the index options and direct URLs in these local files, and in those they include."""
    seen: set[Path] = set()

    def read(location: str, folder: Path) -> Iterator[Unsupported]:
        path = local_path(location) if is_local(location) else folder / expand_home(location)
        if not os.access(path, os.R_OK) or not path.is_file() or path.resolve() in seen:
            return
        seen.add(path.resolve())
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(map(str.strip, lines), 1):
            where = f"{path}:{number}"
            if option := _INDEX_OPTION.match(line):
                hint = "Move it to pip's or uv's settings, or give the file with --from."
                yield Unsupported(f"`{option[0]}` in a constraints file", where, hint)
            elif nested := _NESTED_FILE.match(line):
                yield from read(nested[1], path.parent)
            elif direct := _DIRECT_URL.match(line):
                name = re.escape(canonicalize_name(direct[1]))
                yield Unsupported("a constraint with a URL", where, "Give it with --from.", name)

    found: list[Unsupported] = []
    for location in locations:
        found += read(location, base)
    return tuple(found)
