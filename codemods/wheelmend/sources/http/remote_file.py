"""A file on a server, read in cached blocks through HTTP range requests."""

import io
import json
import os
import re
from itertools import groupby
from typing import TYPE_CHECKING

from wheelmend.errors import InputError
from wheelmend.sources.artifact import Artifact
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.http.download import UNENCODED, strong_etag
from wheelmend.sources.urls import redact

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_SIZE = 32 << 10
_NO_RANGES = (400, 405, 416, 501)


class RemoteFile(io.RawIOBase):
    """A seekable, read-only file on a server. Only one thread may use it at a time."""

    def __init__(self, connection: Connection, artifact: Artifact, size: int, etag: str) -> None:
        self._connection = connection
        self._artifact = artifact
        self._size = size
        self._etag = etag
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset
        if whence == os.SEEK_CUR:
            position += self._position
        elif whence == os.SEEK_END:
            position += self._size
        if position < 0:
            raise OSError("cannot seek to before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(max(self._size - self._position, 0)) or b""

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        start, end = self._position, min(self._position + len(view), self._size)
        if start >= end:
            return 0
        blocks = self._blocks(range(start // _BLOCK_SIZE, (end - 1) // _BLOCK_SIZE + 1))
        skipped = start % _BLOCK_SIZE
        view[: end - start] = blocks[skipped : skipped + end - start]
        self._position = end
        return end - start

    def _blocks(self, numbers: range) -> bytes:
        """Return these blocks joined. Missing blocks that are neighbours share one request."""
        cache = self._connection.cache
        blocks = {number: cache.recall(self._key(number)) or b"" for number in numbers}
        by_presence = groupby(numbers, key=lambda number: bool(blocks[number]))
        runs = [list(run) for is_cached, run in by_presence if not is_cached]
        for run in runs:
            end = min((run[-1] + 1) * _BLOCK_SIZE, self._size)
            content = io.BytesIO(self._request(run[0] * _BLOCK_SIZE, end))
            for number in run:
                blocks[number] = content.read(_BLOCK_SIZE)
                cache.remember(self._key(number), blocks[number])
        return b"".join(blocks.values())

    def _key(self, number: int) -> str:
        return f"block {number} of {_identity(self._artifact)} {self._etag}"

    def _request(self, start: int, end: int) -> bytes:
        """Fetch the bytes from `start` up to `end`. Raise if the file changed on the server."""
        client, url = self._connection.client(self._artifact.filename), self._artifact.url
        span = f"{start}-{end - 1}"

        def attempt() -> bytes:
            from wheelmend.sources.http.client import TransientError

            with client.get(url, {**UNENCODED, "Range": f"bytes={span}"}) as response:
                changed = self._etag and response.headers.get("ETag") != self._etag
                if changed or response.headers.get("Content-Range") != f"bytes {span}/{self._size}":
                    what = "the file changed on the server, or is no longer served in parts"
                    raise InputError(what, where=redact(url), hint="Run the command again.")
                content = bytearray()
                for chunk in response.iter_raw():
                    content += chunk
                    if len(content) > end - start:
                        break
            if len(content) != end - start:
                raise TransientError("the server sent a part of the wrong length")
            return bytes(content)

        return client.retry(url, attempt)


def open_remote(connection: Connection, artifact: Artifact) -> RemoteFile | None:
    """Open a file for range requests. Return None if it can only be downloaded whole."""
    key = f"shape of {_identity(artifact)}"
    if connection.offline:
        size_and_etag = json.loads(connection.cache.recall(key) or "null")
    else:
        size_and_etag = _probe(connection, artifact)
        connection.cache.remember(key, json.dumps(size_and_etag).encode())
    return RemoteFile(connection, artifact, *size_and_etag) if size_and_etag else None


def _probe(connection: Connection, artifact: Artifact) -> tuple[int, str] | None:
    """Return the file's size and ETag, or None if it cannot safely be read in parts.

    The ETag is needed only if the index lists no hash. Otherwise it is "".
    """
    client = connection.client(artifact.filename)

    def attempt() -> tuple[int, str] | None:
        # The first byte, not the last ones: several hosts refuse a range counted from the end.
        headers = {**UNENCODED, "Range": "bytes=0-0"}
        with client.get(artifact.url, headers, allow=_NO_RANGES) as response:
            span = re.fullmatch(r"bytes 0-0/(\d{1,15})", response.headers.get("Content-Range", ""))
            etag = "" if artifact.sha256 else strong_etag(response.headers.get("ETag", ""))
            if response.status_code != 206 or not span or not (artifact.sha256 or etag):
                return None
            if response.headers.get("Content-Length") == "1":
                response.read()  # Only a response that is read to its end frees the connection.
            return int(span[1]), etag

    return client.retry(artifact.url, attempt)


def _identity(artifact: Artifact) -> str:
    """Return the name under which a file's blocks are cached.

    It includes the URL. A block cannot be checked against the hash, so servers must not share any.
    """
    return f"{artifact.origin} {artifact.sha256}"
