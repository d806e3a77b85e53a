"""Downloads whole files into the cache."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from wheelmend.disk import CHUNK_SIZE, digest_of
from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.cache import Cache
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.urls import is_local, local_path, redact

if TYPE_CHECKING:
    from wheelmend.sources.http.client import Client

# Ranges and hashes are about the file's own bytes, not about a compressed form of them.
UNENCODED = {"Accept-Encoding": "identity"}
_DAMAGED_HINT = "Try again. If it stays so, the server's copy is damaged or was tampered with."


class HashMismatchError(InputError):
    """The file does not have the hash that a pin or the index gives for it."""


@dataclass(frozen=True)
class Download:
    """A file on disk, which has been checked against its hash if one is known."""

    path: Path
    """The file, under its real name. Read it only: it belongs to the cache or to the user."""
    sha256: str | None = None
    """The hash that a pin or the index gives for it, if any."""


@dataclass(frozen=True)
class DownloadRequest:
    """A file to get, and the hash that it must have."""

    filename: str
    url: str = field(repr=False)
    origin: str
    sha256: str | None
    pinned: bool = False
    other_hash: str = ""

    def check_other_hash(self, path: Path) -> None:
        """Raise if the file does not have the hash that was given instead of a SHA-256."""
        if not self.other_hash:
            return
        algorithm, _, expected = self.other_hash.partition("=")
        actual = digest_of(path, algorithm)
        if actual != expected:
            raise HashMismatchError(
                f"the file does not have the {algorithm} hash that its link gives",
                where=self.filename,
                details=f"expected {expected}\nfound    {actual}",
                hint=_DAMAGED_HINT,
            )

    def mismatch(self, actual: str) -> HashMismatchError:
        """Return the error for a file that has the hash `actual` instead of the expected one."""
        if self.pinned:
            what, label = "this is not the file that was pinned", "pinned"
            hint = (
                "It was replaced, damaged or tampered with. If you trust the new file, "
                "delete its line under [pins] in vendor.toml and run `wheelmend pin` again."
            )
        else:
            what, label = "the file does not have the SHA-256 that its link gives", "expected"
            hint = _DAMAGED_HINT
        details = [f"{label:8} {self.sha256}", f"{'found':8} {actual}"]
        if self.url:
            details.append(f"{'at':8} {redact(self.url)}")
        return HashMismatchError(what, where=self.filename, details="\n".join(details), hint=hint)


def find_cached(connection: Connection, filename: str, sha256: str) -> Download | None:
    """Return the cached file with this hash, if there is one."""
    path = connection.cache.find(sha256, filename)
    return Download(path, sha256) if path else None


def download(connection: Connection, wanted: DownloadRequest) -> Download:
    """Return the requested file from the cache, or else fetch it and check its hash."""
    if wanted.sha256:
        cached = find_cached(connection, wanted.filename, wanted.sha256)
        if cached:
            return cached
    if is_local(wanted.url):
        return Download(_from_disk(connection, wanted), wanted.sha256)
    return Download(_from_network(connection, wanted), wanted.sha256)


def last_download(connection: Connection, origin: str, filename: str) -> tuple[Path | None, str]:
    """Return the cached file that last came from a URL and its ETag, or (None, "")."""
    if record := connection.cache.recall(f"download {origin}"):
        sha256, etag = json.loads(record)
        return connection.cache.find(sha256, filename), etag
    return None, ""


def _from_disk(connection: Connection, wanted: DownloadRequest) -> Path:
    """Return a local file. One with a hash is copied, so that it cannot change once checked."""
    path = local_path(wanted.url)
    try:
        source = path.open("rb")
    except OSError as error:
        what = f"this file cannot be read: {error.strerror}"
        raise InputError(what, where=str(path), hint="Check the link that names it.") from None
    with source:
        if not wanted.sha256 and not wanted.other_hash:
            return path
        with connection.cache.partial_file() as partial:
            writer = _HashingWriter(wanted, partial)
            while chunk := source.read(CHUNK_SIZE):
                writer.write(chunk)
            return writer.keep_in(connection.cache)


def _from_network(connection: Connection, wanted: DownloadRequest) -> Path:
    """Download a file into the cache, and return its path there."""
    # With no hash to go by, only the server can tell whether an earlier download is still good.
    earlier, etag = None, ""
    if not wanted.sha256:
        earlier, etag = last_download(connection, wanted.origin, wanted.filename)
    if earlier:
        try:
            wanted.check_other_hash(earlier)
        except HashMismatchError:
            earlier = None
    if earlier and connection.offline:
        return earlier
    client = connection.client(wanted.filename)
    with connection.cache.partial_file() as partial:
        writer = _HashingWriter(wanted, partial)
        unless = etag if earlier else ""
        received = client.retry(
            wanted.url, lambda: writer.receive(client, connection.reporter, unless_etag=unless)
        )
        if earlier and not received:
            return earlier
        path = writer.keep_in(connection.cache)
    record = json.dumps([writer.sha256, writer.etag]).encode()
    connection.cache.remember(f"download {wanted.origin}", record)
    return path


class _HashingWriter:
    """Writes and hashes one download, and resumes it after a failed attempt."""

    def __init__(self, wanted: DownloadRequest, file: BinaryIO) -> None:
        self.etag = ""
        self._wanted = wanted
        self._file = file
        self._hash = hashlib.sha256()

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._hash.update(chunk)

    def keep_in(self, cache: Cache) -> Path:
        """Move the file into the cache, and return its path. Raise if it has the wrong hash."""
        if self._wanted.sha256 not in (None, self.sha256):
            raise self._wanted.mismatch(self.sha256)
        self._file.flush()
        self._wanted.check_other_hash(Path(self._file.name))
        return cache.keep(self._file, self.sha256, self._wanted.filename)

    def receive(self, client: "Client", reporter: Reporter, *, unless_etag: str) -> bool:
        """Download the rest of the file. Return False if it still has the ETag `unless_etag`."""
        from wheelmend.sources.http.client import TransientError

        headers, allow = dict(UNENCODED), set()
        # Resume only if the hash or the ETag would show that the file has changed meanwhile.
        offset = self._file.tell()
        if offset and (self._wanted.sha256 or self.etag):
            headers["Range"] = f"bytes={offset}-"
            if self.etag:
                headers["If-Range"] = self.etag
            allow = {416}
        elif unless_etag:
            headers["If-None-Match"] = unless_etag
            allow = {304}
        with client.get(self._wanted.url, headers, allow=allow) as response:
            if response.status_code == 304:
                return False
            if response.status_code == 200:
                self._start_over()
                self.etag = strong_etag(response.headers.get("ETag", ""))
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {offset}-"):
                self._start_over()
                raise TransientError("the server did not send the part that was asked for")
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            with reporter.transfer(f"Downloading {self._wanted.filename}", total) as advance:
                for chunk in response.iter_raw():
                    self.write(chunk)
                    advance(len(chunk))
        return True

    def _start_over(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._hash = hashlib.sha256()


def strong_etag(header: str) -> str:
    """Return the ETag if it is strong, which means that it identifies exact bytes. Else ""."""
    return header if header.isascii() and not header.startswith("W/") else ""
