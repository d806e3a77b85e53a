"""Reads the links on an index page or a find-links page, remote or local.

This module is slow to import.
"""

from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

import msgspec

from wheelmend.errors import InputError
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


class _Page(NamedTuple):
    """An index page. `url` is where it was found, after any redirects."""

    url: str
    content: bytes
    content_type: str
    encoding: str | None = None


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


class _HtmlPage(HTMLParser):
    """The anchors of a page in the form of PEP 503, and its first `<base>`."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._base: str | None = None
        self._anchors: list[tuple[str, bool]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        href = attributes.get("href")
        if tag == "base" and self._base is None:
            self._base = href
        elif tag == "a" and href is not None:
            self._anchors.append((href, "data-yanked" in attributes))

    def links(self, url: str) -> list[FileLink]:
        base = urljoin(url, self._base)
        return [FileLink.to(urljoin(base, href), yanked=yanked) for href, yanked in self._anchors]


def local_links(path: Path) -> list[FileLink]:
    """Return the links in a local HTML file."""
    url = path.as_uri()
    return _parse(url, _Page(url, path.read_bytes(), "text/html"))


def remote_links(client: Client, url: str, location: IndexLocation) -> list[FileLink]:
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
                is_bucket = response.headers.get("Server") == "AmazonS3" and not location.flat
                if anonymous and is_bucket and _is_public(client, location):
                    return []  # An S3 bucket answers 403 for any file that it does not have.
                raise status_error(url, response)
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _LARGEST_PAGE:
                    raise _not_an_index(url, f"it is larger than {_LARGEST_PAGE >> 20} MiB")
            content_type = response.headers.get("Content-Type", "none").lower()
            page = _Page(str(response.url), bytes(content), content_type, response.encoding)
        # A remote page must not point at this machine's files.
        return [link for link in _parse(url, page) if not is_local(link.url)]

    return client.retry(url, attempt)


def _is_public(client: Client, location: IndexLocation) -> bool:
    """Return whether an index shows its top page. A private one may have the project after all."""
    with client.get(location.url.rstrip("/") + "/", {"Accept": _ACCEPT}, allow={403, 404}) as top:
        return top.is_success


def _parse(url: str, page: _Page) -> list[FileLink]:
    """Return the links in an HTML or JSON page. Raise if it is not an index page."""
    if not page.content_type.startswith((_JSON, *_HTML)):
        raise _not_an_index(url, f"its content type is {page.content_type}")
    try:
        if page.content_type.startswith(_JSON):
            text = page.content.decode("utf-8-sig")
            files = msgspec.json.decode(text, type=_JsonPage).files
            return [file.link(page.url) for file in files if file.url]
        return _HtmlPage(page.content.decode(page.encoding or "utf-8")).links(page.url)
    except (ValueError, TypeError, msgspec.DecodeError, AssertionError, RecursionError):
        raise _not_an_index(url, "it is malformed") from None


def _not_an_index(url: str, reason: str) -> InputError:
    return InputError(
        f"this is not a page of a package index: {reason}",
        where=redact(url),
        hint="Check the index's URL. It usually ends in /simple.",
    )
