"""Reads the members of an archive, from any thread."""

import hashlib
import os
import threading
import zlib
from collections.abc import Iterator
from typing import IO

from wheelmend.errors import InputError
from wheelmend.wheels import limits
from wheelmend.wheels.zip import format as fmt
from wheelmend.wheels.zip.decompress import PIECE, BadStreamError, decompress
from wheelmend.wheels.zip.directory import decode_name, read_directory
from wheelmend.wheels.zip.format import DamagedArchiveError, Member

_USUAL_EXTRA = 32  # bytes; less than an entry of the directory


class Archive:
    """A ZIP archive in a seekable stream. With a file's `descriptor`, reads need no lock."""

    def __init__(self, stream: IO[bytes], where: str, descriptor: int | None = None) -> None:
        self.where = where
        self.descriptor = descriptor
        self._stream = stream
        self._lock = threading.Lock()
        self.size = stream.seek(0, os.SEEK_END)
        self.members = read_directory(self.read_at, self.size, where=where)

    def close(self) -> None:
        """Close the stream."""
        self.descriptor = None  # its number may soon name another file
        self._stream.close()

    def read_at(self, offset: int, size: int) -> bytes:
        """Return exactly `size` bytes of the archive."""
        data = b""
        while len(data) < size:
            try:
                more = self._read_some(offset + len(data), size - len(data))
            except OSError as error:
                raise unreadable_file(self.where, error) from error
            if not more:
                raise DamagedArchiveError("it is cut short", where=self.where)
            data += more
        return data

    def _read_some(self, offset: int, size: int) -> bytes:
        if self.descriptor is not None:
            return os.pread(self.descriptor, size, offset)
        with self._lock:
            self._stream.seek(offset)
            return self._stream.read(size)

    def data_offset(self, member: Member) -> int:
        """Return where the member's packed bytes start."""
        header_size, _ = self._read_header(member, and_next=0)
        return member.offset + header_size

    def packed_bytes(self, member: Member) -> bytes:
        """Return the member's packed bytes, whole. Most come in one read with their header."""
        start, data = self._read_header(member, and_next=_USUAL_EXTRA + member.packed_size)
        if start + member.packed_size > len(data):
            return self.read_at(member.offset + start, member.packed_size)
        return data[start : start + member.packed_size]

    def _read_header(self, member: Member, *, and_next: int) -> tuple[int, bytes]:
        """Read a local header and some bytes past its name. Return its size, and what was read."""
        fixed = fmt.LOCAL_HEADER.size
        # No encoding makes a name longer than UTF-8 does, and the directory always follows.
        data = self.read_at(member.offset, fixed + len(member.name.encode()) + and_next)
        signature, *_, name_length, extra_length = fmt.LOCAL_HEADER.unpack_from(data)
        name = decode_name(data[fixed : fixed + name_length])
        if signature != fmt.LOCAL_SIGNATURE or name != member.name:
            raise DamagedArchiveError(f"the header of {member.name} is garbled", where=self.where)
        return fixed + name_length + extra_length, data

    def span(self, start: int, size: int) -> Iterator[bytes]:
        """Yield `size` bytes of the archive from `start`, in pieces."""
        for offset in range(start, start + size, PIECE):
            yield self.read_at(offset, min(PIECE, start + size - offset))

    def pieces(self, member: Member) -> Iterator[bytes]:
        """Yield the member's contents in pieces. Raise at the end if its size or CRC is wrong."""
        packed = self.span(self.data_offset(member), member.packed_size)
        size = crc = 0
        try:
            for piece in decompress(member.method, packed):
                size += len(piece)
                if size > member.size:
                    break
                crc = zlib.crc32(piece, crc)
                yield piece
        except BadStreamError:
            raise DamagedArchiveError(f"{member.name} does not unpack", where=self.where) from None
        if (size, crc) != (member.size, member.crc):
            raise DamagedArchiveError(f"{member.name} fails its CRC check", where=self.where)

    def read(self, member: Member) -> bytes:
        """Return the member's contents, whole."""
        what = f"the size in bytes of {member.name}"
        limits.enforce(member.size, limits.MAX_BYTES_IN_MEMORY, what, where=self.where)
        return b"".join(self.pieces(member))

    def digest(self, member: Member, algorithm: str = "sha256") -> bytes:
        """Return the hash of the member's contents."""
        hasher = hashlib.new(algorithm)
        for piece in self.pieces(member):
            hasher.update(piece)
        return hasher.digest()


def unreadable_file(where: str, error: OSError) -> InputError:
    """Return the error for a file that the system would not let us read."""
    return InputError(
        f"cannot be read: {error.strerror or error}",
        where=where,
        hint="Check the path and its permissions.",
    )
