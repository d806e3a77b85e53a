"""Reads the links on an index page or a find-links page, remote or local.

unearth parses the HTML pages but does not fetch them, because it treats a failing index as empty.
This module is slow to import.
"""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

import msgspec
from unearth import Link, PackageFinder
from unearth.collector import IndexPage, parse_html_page

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.http.client import Client, status_error
from wheelmend.sources.settings.model import IndexLocation
from wheelmend.sources.urls import file_name, hashes_in, is_local, redact

_JSON = "application/vnd.pypi.simple.v1+json"
_HTML = ("application/vnd.pypi.simple.v1+html", "text/html")
_ACCEPT = f"{_JSON}, {_HTML[0]}; q=0.1, {_HTML[1]}; q=0.01"
_LARGEST_PAGE = 128 << 20


class FileLink(NamedTuple):
    """A file that a page lists. Its URL has no fragment."""

    filename: str
    url: str
    hashes: dict[str, str]
    yanked: bool = False

    @classmethod
    def to(cls, url: str, *, yanked: bool = False) -> "FileLink":
        """Return the link whose file name and hashes are in its URL."""
        return cls(file_name(url), urldefrag(url).url, hashes_in(url), yanked)


class _JsonFile(msgspec.Struct):
    """The keys that we use of a file in PEP 691. A fault in any other does not matter."""

    url: str | None = None
    filename: str | None = None
    hashes: dict[str, str | None] | None = None
    yanked: bool | str | None = None

    def link(self, base: str) -> FileLink:
        link = FileLink.to(urljoin(base, self.url), yanked=bool(self.yanked))
        hashes = {name.lower(): digest for name, digest in (self.hashes or {}).items() if digest}
        return link._replace(filename=self.filename or link.filename, hashes=link.hashes | hashes)


class _JsonPage(msgspec.Struct):
    files: list[_JsonFile]


def default_index() -> IndexLocation:
    """Return the index that is used when none is configured."""
    return IndexLocation(PackageFinder().sources[0]["url"])


def local_links(path: Path) -> list[FileLink]:
    """Return the links in a local HTML file."""
    page = IndexPage(Link.from_path(path), path.read_bytes(), None, "text/html")
    return _parse(path.as_uri(), page)


def remote_links(
    client: Client, url: str, location: IndexLocation, reporter: Reporter
) -> list[FileLink]:
    """Return the links at `url`, a page of `location`. Empty if the index lacks the project."""
    if location.needs_login:
        client.require_login(url)
    absent = set(location.absent_statuses)
    if not location.flat:
        absent.add(404)

    def attempt() -> list[FileLink]:
        with client.get(url, {"Accept": _ACCEPT}, allow={403, *absent}) as response:
            if response.status_code in absent:
                return []
            if response.status_code == 403:
                anonymous = "Authorization" not in response.request.headers
                if location.flat or not anonymous or response.headers.get("Server") != "AmazonS3":
                    raise status_error(url, response)
                # A public S3 bucket answers 403 for any file that it does not have.
                reporter.warn(
                    f"{redact(url)} answered 403; assuming that it does not have this project."
                )
                return []
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _LARGEST_PAGE:
                    raise _not_an_index(url, f"it is larger than {_LARGEST_PAGE >> 20} MiB")
            content_type = response.headers.get("Content-Type", "none").lower()
            page = IndexPage(
                Link(str(response.url)), bytes(content), response.encoding, content_type
            )
        # A remote page must not point at this machine's files.
        return [link for link in _parse(url, page) if not is_local(link.url)]

    return client.retry(url, attempt)


def _parse(url: str, page: IndexPage) -> list[FileLink]:
    """Return the links in an HTML or JSON page. Raise if it is not an index page."""
    if not page.content_type.startswith((_JSON, *_HTML)):
        raise _not_an_index(url, f"its content type is {page.content_type}")
    try:
        if page.content_type.startswith(_JSON):
            text = page.content.decode("utf-8-sig")
            files = msgspec.json.decode(text, type=_JsonPage).files
            return [file.link(page.link.url) for file in files if file.url]
        return [FileLink.to(link.url, yanked=link.is_yanked) for link in parse_html_page(page)]
    except (ValueError, TypeError, msgspec.DecodeError, AssertionError, RecursionError):
        raise _not_an_index(url, "it is malformed") from None


def _not_an_index(url: str, reason: str) -> InputError:
    return InputError(
        f"this is not a page of a package index: {reason}",
        where=redact(url),
        hint="Check the index's URL. It usually ends in /simple.",
    )
