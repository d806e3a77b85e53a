"""Hashes a whole file. A large one goes through SHA-256 only once.

Without SHA instructions, SHA-256 takes longer than all the rest of a build. So the result is
remembered with the file's BLAKE3 hash, which is as hard to forge and several times faster.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from blake3 import blake3

from wheelmend.errors import InputError
from wheelmend.wheels.limits import MIB

# A thread waits for the GIL after each call, but larger pieces leave the processor's cache.
_CHUNK = 4 * MIB
_SMALLEST_REMEMBERED = 16 * MIB


class Records(Protocol):
    """A store of small records, such as the cache."""

    def recall(self, key: str) -> bytes | None: ...

    def remember(self, key: str, content: bytes) -> None: ...


class Hashes:
    """The SHA-256 and the BLAKE3 hash of the same bytes."""

    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()
        self.blake3 = blake3()

    def update(self, chunk: bytes | memoryview) -> None:
        self.sha256.update(chunk)
        self.blake3.update(chunk)

    def remember(self, file: os.stat_result, records: Records) -> None:
        """Store both as the hashes of this file, if it is large and the store can be written."""
        if file.st_size >= _SMALLEST_REMEMBERED:
            with suppress(InputError):
                content = f"{self.blake3.hexdigest()} {self.sha256.hexdigest()}"
                records.remember(_key_of(file), content.encode())


def hash_file(descriptor: int, records: Records | None, on_chunk: Callable[[], None]) -> str:
    """Return the SHA-256 of an open file, whose position stays as it is. Every byte is read.

    Args:
        descriptor: The file.
        records: Where hashes are remembered, if anywhere.
        on_chunk: Is called before each piece is hashed. It can end the work by raising an error.
    """
    file = os.fstat(descriptor)
    if records and (record := records.recall(_key_of(file))):
        known_blake3, known_sha256 = record.decode().split()
        quick = blake3()
        for chunk in _chunks_of(descriptor, on_chunk):
            quick.update(chunk)
        if quick.hexdigest() == known_blake3:
            return known_sha256
    hashes = Hashes()
    for chunk in _chunks_of(descriptor, on_chunk):
        hashes.update(chunk)
    if records:
        hashes.remember(file, records)
    return hashes.sha256.hexdigest()


def _key_of(file: os.stat_result) -> str:
    """Return a key that only this copy of a file has.

    No archive can set an inode's change time. So files in a restored CI cache are hashed again.
    """
    return f"hashes of {file.st_dev} {file.st_ino} {file.st_ctime_ns}"


def _chunks_of(descriptor: int, on_chunk: Callable[[], None]) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(min(_CHUNK, os.fstat(descriptor).st_size)))
    offset = 0
    while count := os.preadv(descriptor, [buffer], offset):
        on_chunk()
        yield buffer[:count]
        offset += count
