"""The index settings that pip and uv have in common."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeVar

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.sources.urls import expand_home, is_local, local_path

_Number = TypeVar("_Number", int, float)

_INDEX_OPTION = re.compile(r"-i|-f|--(index-url|extra-index-url|find-links|no-index)\b")
_NESTED_FILE = re.compile(r"(?:--(?:requirement|constraint)[= ]|-[rc])\s*(\S+)")
_DIRECT_URL = re.compile(r"([\w.-]+)\s*(\[.*?\])?\s*@")


@dataclass(frozen=True)
class IndexLocation:
    """An index, or a flat list of files such as a find-links folder."""

    url: str = field(repr=False)
    flat: bool = False
    absent_statuses: frozenset[int] = frozenset()
    """HTTP statuses, besides 404, by which this index says that it lacks a project."""
    needs_login: bool = False
    """Whether it must never be asked without a login. Some then pass on to a public index."""


@dataclass(frozen=True)
class PackageSource:
    """Where one package comes from, on the targets for which `marker` holds."""

    where: str
    marker: str = ""
    index: IndexLocation | None = None
    problem: str = ""
    """Why there is no index."""


@dataclass(frozen=True)
class Unsupported:
    """A setting that changes where packages come from, in a way that wheelmend cannot follow."""

    name: str
    where: str
    hint: str
    packages: str = ".*"
    """A regular expression for the normalised names of the packages that it affects."""


@dataclass(frozen=True)
class NetworkSettings:
    """How to reach a server. None means that nothing is configured."""

    proxy: str | None = field(default=None, repr=False)
    http_proxy: str | None = field(default=None, repr=False)
    https_proxy: str | None = field(default=None, repr=False)
    no_proxy: tuple[str, ...] = ()
    ignore_proxy_variables: bool = False
    cert: str | None = None
    client_cert: str | None = None
    timeout: float | None = None
    retries: int | None = None
    trusted_hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class IndexSettings:
    """Where to look for releases, and how to reach those places."""

    main_index: IndexLocation | None = None
    main_index_from_environment: bool = False
    no_default_index: bool = False
    priority_indexes: tuple[IndexLocation, ...] = ()
    """Asked in order before all others."""
    first_index_only: bool = True
    """Whether the first of these that has a project is its only index, or only its first choice."""
    extra_indexes: tuple[IndexLocation, ...] = ()
    """Searched together with the main index."""
    package_sources: dict[str, tuple[PackageSource, ...]] = field(default_factory=dict)
    """The sources of the packages that have their own, by normalised name."""
    find_links: tuple[IndexLocation, ...] = ()
    no_index: bool = False
    offline: bool = False
    unsupported: tuple[Unsupported, ...] = ()
    network: NetworkSettings = NetworkSettings()

    @property
    def locations(self) -> list[IndexLocation]:
        """Every location that is configured, whether or not it is searched."""
        sources = chain.from_iterable(self.package_sources.values())
        return [
            *(source.index for source in sources if source.index),
            *self.priority_indexes,
            *filter(None, [self.main_index]),
            *self.extra_indexes,
            *self.find_links,
        ]


def parse_switch(text: str | None, *, where: str) -> bool:
    """Parse a yes-or-no setting. One that is not set is False."""
    if not text or text.lower() in ("0", "n", "no", "f", "false", "off"):
        return False
    if text.lower() in ("1", "y", "yes", "t", "true", "on"):
        return True
    raise InputError(f"`{text}` is neither true nor false", where=where, hint="Use 1 or 0.")


def parse_number(text: str | None, kind: type[_Number], *, where: str) -> _Number | None:
    """Parse a setting that is a number from 0 to a million. One that is not set is None."""
    if not text:
        return None
    try:
        number = kind(text)
        if 0 <= number < 10**6:
            return number
    except ValueError:
        pass
    raise InputError(f"`{text}` is not a usable number", where=where, hint="Use one such as 10.")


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
