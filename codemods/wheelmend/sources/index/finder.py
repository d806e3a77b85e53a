"""Lists the files of a project on the indexes and find-links locations that the settings name."""

import json
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.sources.artifact import Artifact, as_sha256, best_for, other_hash_in, parse_artifact
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.settings.model import IndexLocation, IndexSettings, PackageSource
from wheelmend.sources.target import Target
from wheelmend.sources.urls import file_name, fingerprint, is_local, local_path, redact

if TYPE_CHECKING:
    from wheelmend.sources.index.pages import FileLink

_ARCHIVE_SUFFIXES = (".whl", ".tar.gz", ".zip")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass
class Listing:
    """The files that were found for one project, and the places that were searched."""

    artifacts: list[Artifact] = field(default_factory=list)
    """In the order of their locations. A file that several offer is there several times."""
    searched: list[str] = field(default_factory=list)
    """The locations that were searched, without their passwords."""
    gaps: list[InputError] = field(default_factory=list)
    """Why a location could not say what it has."""


class _MissingFolderError(InputError):
    """A local location is not there, so another one's file might be taken in place of its own."""


class _ListedFile(NamedTuple):
    """A file that a location lists. `url` must stay last: it is cut off before caching."""

    filename: str
    sha256: str | None
    yanked: bool
    origin: str
    other_hash: str = ""
    url: str = ""


class Finder:
    """Lists a project's files, and asks each location only once. Safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._listings: dict[tuple[str, Target], Listing] = {}
        self._lock = threading.Lock()

    def listing(self, package: str, target: Target) -> Listing:
        """Return every wheel and sdist of this package that the target's installer is offered."""
        key = (canonicalize_name(package), target)
        with self._lock:
            if key not in self._listings:
                self._listings[key] = self._search(*key)
            return self._listings[key]

    def _search(self, package: str, target: Target) -> Listing:
        """Search the locations in the order that pip and uv would."""
        settings = self._connection.settings
        listing = Listing()
        settled: set[Version] = set()  # the versions that an earlier index has for the target

        def ask(locations: Iterable[IndexLocation]) -> list[Artifact]:
            """Add these locations' files to the listing, and return them."""
            files: list[Artifact] = []
            for location in dict.fromkeys(locations):
                listing.searched.append(redact(location.url))
                try:
                    files += self._artifacts(location, package)
                except _MissingFolderError as error:
                    listing.gaps.append(error)
            listing.artifacts += [file for file in files if file.version not in settled]
            return files

        if index := _only_index(settings, package, target):
            if not settings.no_index:
                ask([index])
            return listing
        _require_supported(settings, package)
        ask(settings.find_links)
        if settings.no_index:
            return listing
        for index in settings.priority_indexes:
            files = ask([index])
            if (files and settings.first_index_only) or self._is_unknown(index, package):
                return listing
            settled.update(file.version for file in files if best_for(target, [file]))
        ask([*self._main_index(), *settings.extra_indexes])
        return listing

    def _is_unknown(self, index: IndexLocation, package: str) -> bool:
        """Return whether we are offline, and have no record of what the index has."""
        if is_local(index.url) or not self._connection.offline:
            return False
        return self._connection.cache.recall(_cache_key(index, package)) is None

    def _main_index(self) -> Iterator[IndexLocation]:
        """Yield the configured main index, or the default one unless that is turned off."""
        if main := self._connection.settings.main_index:
            yield main
        elif not self._connection.settings.no_default_index:
            from pip._internal.models.index import PyPI  # so the default is the same as pip's

            yield IndexLocation(PyPI.simple_url)

    def _artifacts(self, location: IndexLocation, package: str) -> Iterator[Artifact]:
        read = self._local_entries if is_local(location.url) else self._remote_entries
        for entry in read(location, package):
            if artifact := parse_artifact(package, entry.filename):
                yield replace(artifact, **entry._asdict())

    def _local_entries(self, location: IndexLocation, package: str) -> list[_ListedFile]:
        """List the files in a local index or find-links folder."""
        root = local_path(location.url)
        page = root / package / "index.html"
        try:
            if not root.exists():
                raise _MissingFolderError(
                    "this folder is in your index settings, but is missing",
                    where=str(root),
                    hint="Create or mount it, or take it out of the settings.",
                )
            if location.flat:
                paths = sorted(root.iterdir()) if root.is_dir() else [root]
            elif page.exists():
                paths = [page]
            else:
                paths = sorted((root / package).glob("*"))
            entries = []
            for path in paths:
                entries += _entries_of_file(path.absolute())
            return entries
        except OSError as error:
            raise InputError(
                f"this cannot be read: {error.strerror}",
                where=str(error.filename or root),
                hint="Make it readable, or take it out of your index settings.",
            ) from None

    def _remote_entries(self, location: IndexLocation, package: str) -> list[_ListedFile]:
        """List the files on a server, and cache the list. When offline, return the cached list."""
        cache = self._connection.cache
        url, key = _page_url(location, package), _cache_key(location, package)
        if self._connection.offline:
            return [_ListedFile(*row) for row in json.loads(cache.recall(key) or "[]")]

        from wheelmend.sources.index.pages import FileLink, remote_links

        client = self._connection.client(redact(url))
        parts = urlsplit(url)
        if (
            parts.scheme == "http"
            and parts.hostname not in _LOOPBACK
            and not client.is_trusted(url)
        ):
            raise InputError(
                "this index is not encrypted, so others could read its login or swap its files",
                where=redact(location.url),
                hint=f"Use https, or accept that with PIP_TRUSTED_HOST={parts.hostname} "
                f"or UV_INSECURE_HOST={parts.hostname}.",
            )
        if file_name(url).endswith(_ARCHIVE_SUFFIXES):
            links = [FileLink.to(url)]
        else:
            links = remote_links(client, url, location)
        entries = [_entry(link) for link in links if parse_artifact(package, link.filename)]
        cache.remember(key, json.dumps([entry[:-1] for entry in entries]).encode())
        return entries


def _cache_key(location: IndexLocation, package: str) -> str:
    return f"listing {fingerprint(_page_url(location, package))} {package}"


def _page_url(location: IndexLocation, package: str) -> str:
    """Return the URL of the page on which a location lists the package's files."""
    if location.flat:
        return location.url
    parts = urlsplit(location.url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{package}/").geturl()


def _entries_of_file(path: Path) -> list[_ListedFile]:
    """Return the links in a local HTML page. For any other file, return that file."""
    if path.suffix not in (".html", ".htm"):
        url = path.as_uri()
        return [_ListedFile(path.name, sha256=None, yanked=False, origin=fingerprint(url), url=url)]
    from wheelmend.sources.index.pages import local_links

    return [_entry(link) for link in local_links(path)]


def _entry(link: "FileLink") -> _ListedFile:
    sha256, other_hash = as_sha256(link.hashes.get("sha256")), other_hash_in(link.hashes)
    origin = fingerprint(link.url)
    return _ListedFile(link.filename, sha256, link.yanked, origin, other_hash, link.url)


def _only_index(settings: IndexSettings, package: str, target: Target) -> IndexLocation | None:
    """Return the index that [tool.uv.sources] names for this package and target, if any."""
    listed = settings.package_sources.get(package, ())
    sources = [source for source in listed if _applies(source, target)]
    for source in sources:
        if source.problem:
            raise _cannot_follow(package, source.problem, source.where)
        if source.index != sources[0].index:
            problem = f"{sources[0].where} names another index for it"
            raise _cannot_follow(package, problem, source.where)
    return sources[0].index if sources else None


def _require_supported(settings: IndexSettings, package: str) -> None:
    """Raise if a setting that wheelmend cannot follow changes where this package comes from."""
    for setting in settings.unsupported:
        if re.fullmatch(setting.packages, package):
            what = f"wheelmend does not support {setting.name}, which may decide {package}'s index"
            raise InputError(what, where=setting.where, hint=setting.hint)


def _applies(source: PackageSource, target: Target) -> bool:
    """Return whether an entry's marker holds on the target."""
    if not source.marker:
        return True
    from packaging.markers import Marker, UndefinedEnvironmentName  # slow to import

    hint = "Use sys_platform, platform_machine or python_version, or give the file with --from."
    if target.platform and re.search(r"platform[_.](release|version)", source.marker):
        what = f"--platform does not say whether `{source.marker}` holds"
        raise InputError(what, where=source.where, hint=hint)
    try:
        if re.search(r"\bextra\b", source.marker):
            raise UndefinedEnvironmentName("extra")
        return Marker(source.marker).evaluate(target.marker_variables())
    except (ValueError, KeyError):
        what = f"the marker `{source.marker}` cannot be evaluated"
        raise InputError(what, where=source.where, hint=hint) from None


def _cannot_follow(package: str, problem: str, where: str) -> InputError:
    return InputError(
        f"[tool.uv.sources] gives {package} no single index: {problem}",
        where=where,
        hint=f"Give its source with --from. Or set UV_NO_SOURCES_PACKAGE={package} to search "
        "your other indexes, with UV_INDEX=NAME to put one first.",
    )
