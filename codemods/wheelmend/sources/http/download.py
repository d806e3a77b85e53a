"""Bringing a whole file into the cache."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.cache import CHUNK_SIZE
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.urls import is_local, local_path, redact
from wheelmend.wheels.verification import HashMismatchError

if TYPE_CHECKING:
    from wheelmend.sources.http.client import Client

# Ranges and hashes are about the file's own bytes, not about a compressed form of them.
UNENCODED = {"Accept-Encoding": "identity"}


@dataclass(frozen=True)
class Download:
    path: Path
    """The file, under its real name. Read it only: it belongs to the cache or to the user."""
    sha256: str | None
    """The hash that a pin or the index vouches for, if any does."""


@dataclass(frozen=True)
class DownloadRequest:
    """A file to get, and the hash that it must have."""

    filename: str
    url: str = field(repr=False)
    origin: str
    sha256: str | None
    pinned: bool = False

    def mismatch(self, actual: str) -> HashMismatchError:
        if self.pinned:
            what, label = "this is not the file that was pinned", "pinned"
            hint = (
                "It was replaced, damaged or tampered with. If you trust the new file, "
                "delete its line under [pins] in vendor.toml and run `wheelmend pin` again."
            )
        else:
            what, label = "the file does not have the SHA-256 that its link gives", "expected"
            hint = "Try again. If it stays so, the server's copy is damaged or was tampered with."
        details = [f"{label:8} {self.sha256}", f"{'found':8} {actual}"]
        details += [f"{'at':8} {redact(self.url)}"] if self.url else []
        return HashMismatchError(what, where=self.filename, details="\n".join(details), hint=hint)


def find_cached(connection: Connection, filename: str, sha256: str) -> Download | None:
    """A wheel is not hashed here: its reader does that while the build gets under way."""
    path = connection.cache.find(sha256, filename, verify=not filename.endswith(".whl"))
    return Download(path, sha256) if path else None


def download(connection: Connection, wanted: DownloadRequest) -> Download:
    if wanted.sha256 and (cached := find_cached(connection, wanted.filename, wanted.sha256)):
        return cached
    if is_local(wanted.url):
        return Download(_from_disk(connection, wanted), wanted.sha256)
    return Download(_from_network(connection, wanted), wanted.sha256)


def last_download(connection: Connection, origin: str, filename: str) -> tuple[Path | None, str]:
    """The cached file that last came from a URL, and the ETag that it had."""
    if record := connection.cache.recall(f"download {origin}"):
        sha256, etag = json.loads(record)
        return connection.cache.find(sha256, filename, verify=True), etag
    return None, ""


def _from_disk(connection: Connection, wanted: DownloadRequest) -> Path:
    """A file that is vouched for is copied, so that it cannot change once it is verified."""
    path = local_path(wanted.url)
    try:
        source = path.open("rb")
    except OSError as error:
        what = f"this file cannot be read: {error.strerror}"
        raise InputError(what, where=str(path), hint="Check the link that names it.") from None
    with source:
        if not wanted.sha256:
            return path
        with connection.cache.partial_file() as partial:
            receiver = _Receiver(wanted, partial)
            while chunk := source.read(CHUNK_SIZE):
                receiver.write(chunk)
            return connection.cache.keep(partial, receiver.verified_sha256(), wanted.filename)


def _from_network(connection: Connection, wanted: DownloadRequest) -> Path:
    # With no hash to go by, only the server can tell whether an earlier download is still good.
    earlier, etag = None, ""
    if not wanted.sha256:
        earlier, etag = last_download(connection, wanted.origin, wanted.filename)
    if earlier and connection.offline:
        return earlier
    client = connection.client(wanted.filename)
    with connection.cache.partial_file() as partial:
        receiver = _Receiver(wanted, partial)
        unless = etag if earlier else ""
        received = client.retry(
            wanted.url, lambda: receiver.receive(client, connection.reporter, unless_etag=unless)
        )
        if earlier and not received:
            return earlier
        sha256 = receiver.verified_sha256()
        path = connection.cache.keep(partial, sha256, wanted.filename)
    record = json.dumps([sha256, receiver.etag]).encode()
    connection.cache.remember(f"download {wanted.origin}", record)
    return path


class _Receiver:
    """Writes and hashes one file, over as many attempts as that takes."""

    def __init__(self, wanted: DownloadRequest, file: BinaryIO) -> None:
        self.etag = ""
        self._wanted = wanted
        self._file = file
        self._digest = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._digest.update(chunk)

    def verified_sha256(self) -> str:
        actual = self._digest.hexdigest()
        if self._wanted.sha256 not in (None, actual):
            raise self._wanted.mismatch(actual)
        return actual

    def receive(self, client: "Client", reporter: Reporter, *, unless_etag: str) -> bool:
        """Get the rest of the file. False if the server still has the one with that ETag."""
        from wheelmend.sources.http.client import TransientError

        headers, allow = dict(UNENCODED), set()
        # Two parts are joined only if a hash or the server will notice that the file changed.
        if (offset := self._file.tell()) and (self._wanted.sha256 or self.etag):
            headers |= {"Range": f"bytes={offset}-"} | (
                {"If-Range": self.etag} if self.etag else {}
            )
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
        self._digest = hashlib.sha256()


def strong_etag(header: str) -> str:
    """The ETag if it stands for exact bytes, else ""."""
    return header if header.isascii() and not header.startswith("W/") else ""
