"""Reads the members of an archive, from any thread, and refuses what no wheel should hold."""

import hashlib
import os
import stat
import struct
import threading
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, TYPE_CHECKING

from wheelmend.disk import unreadable_file
from wheelmend.errors import InputError
from wheelmend.formats.paths import check_path
from wheelmend.wheels import limits
from wheelmend.wheels.zip import format as fmt
from wheelmend.wheels.zip.format import DamagedArchiveError, Member

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor


ReadAt = Callable[[int, int], bytes]

_END_RECORDS = fmt.END64.size + fmt.LOCATOR.size + fmt.END.size

PIECE = limits.MIB
_MAX_LZMA_MEMORY = 128 * limits.MIB


class Archive:
    """A ZIP archive in a seekable stream."""

    def __init__(self, stream: IO[bytes], where: str) -> None:
        self.where = where
        self._stream = stream
        self._lock = threading.Lock()
        self.size = stream.seek(0, os.SEEK_END)
        self.members = read_directory(self.read_at, self.size, where=where)

    def close(self) -> None:
        self._stream.close()

    def read_at(self, offset: int, size: int) -> bytes:
        """Return exactly `size` bytes of the archive."""
        data = b""
        while len(data) < size:
            try:
                with self._lock:
                    self._stream.seek(offset + len(data))
                    more = self._stream.read(size - len(data))
            except OSError as error:
                raise unreadable_file(self.where, error) from error
            if not more:
                raise DamagedArchiveError("it is cut short", where=self.where)
            data += more
        return data

    def packed_pieces(self, member: Member) -> Iterator[bytes]:
        """Return the member's packed bytes, in pieces."""
        fixed = fmt.LOCAL_HEADER.size
        # No encoding makes a name longer than UTF-8 does, and the directory always follows.
        header = self.read_at(member.offset, fixed + len(member.name.encode()))
        signature, *_, name_length, extra_length = fmt.LOCAL_HEADER.unpack_from(header)
        name = decode_name(header[fixed : fixed + name_length])
        if signature != fmt.LOCAL_SIGNATURE or name != member.name:
            raise DamagedArchiveError(f"the header of {member.name} is garbled", where=self.where)
        return self.span(member.offset + fixed + name_length + extra_length, member.packed_size)

    def span(self, start: int, size: int) -> Iterator[bytes]:
        """Yield `size` bytes of the archive from `start`, in pieces."""
        for offset in range(start, start + size, PIECE):
            yield self.read_at(offset, min(PIECE, start + size - offset))

    def pieces(self, member: Member) -> Iterator[bytes]:
        """Yield the member's contents in pieces. Raise at the end if its size or CRC is wrong."""
        if member.content is not None:
            yield member.content
            return
        packed = self.packed_pieces(member)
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


def read_directory(read_at: ReadAt, size: int, *, where: str) -> dict[str, Member]:
    """Return the members of an archive of `size` bytes, by name. Folders' names end in a slash."""
    members: dict[str, Member] = {}
    try:
        count, start, length = _locate(read_at, size, where)
        limits.enforce(count, limits.MAX_MEMBERS, "the number of members", where=where)
        limits.enforce(length, limits.MAX_DIRECTORY_BYTES, "the directory's size", where=where)
        for member in _entries(read_at(start, length), count, where):
            check_path(member.name.removesuffix("/"), where=where)
            if members.setdefault(member.name, member) is not member:
                raise DamagedArchiveError(f"two members are named {member.name}", where=where)
    except struct.error:
        raise DamagedArchiveError("its directory is cut short", where=where) from None

    unpacked = sum(member.size for member in members.values())
    allowed = max(limits.EXPANSION_ALLOWANCE, size * limits.MAX_EXPANSION)
    allowed = min(allowed, limits.MAX_UNPACKED_BYTES)
    limits.enforce(unpacked, allowed, "the unpacked size in bytes", where=where)

    boundary = start
    for member in sorted(members.values(), key=lambda member: -member.offset):
        if member.offset + fmt.LOCAL_HEADER.size + member.packed_size > boundary:
            raise DamagedArchiveError(f"{member.name} overlaps what follows it", where=where)
        boundary = member.offset
    return members


def decode_name(raw: bytes) -> str:
    """Decode a member's name. The UTF-8 flag is ignored, because many tools do not set it."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp437")


def _locate(read_at: ReadAt, size: int, where: str) -> tuple[int, int, int]:
    """Return the directory's number of entries, offset and length."""
    for longest_comment in (0, fmt.FULL_16):
        base = max(0, size - _END_RECORDS - longest_comment)
        tail = read_at(base, size - base)
        last_possible = len(tail) - fmt.END.size + len(fmt.END_SIGNATURE)
        end = tail.rfind(fmt.END_SIGNATURE, 0, max(0, last_possible))
        if end >= 0 and (base == 0 or end + fmt.END.size >= _END_RECORDS):
            break
    else:
        raise DamagedArchiveError("it is cut short, or is not a ZIP file at all", where=where)

    count, length, start = fmt.END.unpack_from(tail, end)[4:7]
    end64 = end - fmt.LOCATOR.size - fmt.END64.size
    if end64 >= 0 and tail.startswith(fmt.LOCATOR_SIGNATURE, end - fmt.LOCATOR.size):
        count, length, start = fmt.END64.unpack_from(tail, end64)[-3:]
        end = end64
    if start + length != base + end:
        raise DamagedArchiveError("its directory is not where it should be", where=where)
    return count, start, length


def _entries(directory: bytes, count: int, where: str) -> Iterator[Member]:
    """Yield the member that each entry of the central directory describes."""
    position = 0
    for _ in range(count):
        (
            signature, _, _, flags, method, _, crc, packed_size, size,
            name_length, extra_length, comment_length, _, _, attributes, offset,
        ) = fmt.ENTRY.unpack_from(directory, position)  # fmt: skip
        if signature != fmt.ENTRY_SIGNATURE:
            raise DamagedArchiveError("its directory is garbled", where=where)
        name_end = position + fmt.ENTRY.size + name_length
        name = decode_name(directory[name_end - name_length : name_end])
        position = name_end + extra_length + comment_length

        if fmt.FULL_32 in (size, packed_size, offset):
            extra = directory[name_end : name_end + extra_length]
            size, packed_size, offset = _widen([size, packed_size, offset], extra)
        if flags & fmt.ENCRYPTED_FLAGS:
            raise _unreadable(f"{name!r} is encrypted", where)
        if method not in (fmt.STORED, fmt.DEFLATED, fmt.BZIP2, fmt.LZMA):
            raise _unreadable(f"{name!r} uses the unsupported compression method {method}", where)
        if method == fmt.STORED and size != packed_size:
            raise DamagedArchiveError(f"{name!r} has two different sizes", where=where)
        mode = attributes >> 16
        is_link = stat.S_ISLNK(mode)
        executable = bool(mode & 0o111) and not is_link
        yield Member(name, method, crc, packed_size, size, offset, executable, is_link)
    if position != len(directory):
        raise DamagedArchiveError("its directory does not match its member count", where=where)


def _widen(fields: list[int], extra: bytes) -> list[int]:
    """Replace the fields that overflowed 32 bits with their values from the ZIP64 extra."""
    position = 0
    while True:
        kind, length = fmt.EXTRA_HEADER.unpack_from(extra, position)
        position += fmt.EXTRA_HEADER.size
        if kind == fmt.ZIP64_EXTRA_ID:
            wide = iter(struct.unpack_from(f"<{fields.count(fmt.FULL_32)}Q", extra, position))
            return [next(wide) if field == fmt.FULL_32 else field for field in fields]
        position += length


def _unreadable(what: str, where: str) -> InputError:
    return InputError(what, where=where, hint="Ask for a wheel that is a plain, deflated ZIP file.")


class BadStreamError(Exception):
    """The bytes are not a stream of this compression method."""


def decompress(method: int, packed: Iterator[bytes]) -> Iterator[bytes]:
    """Return a member's unpacked pieces, given its packed pieces."""
    if method == fmt.STORED:
        return packed
    decompressors = {fmt.DEFLATED: _inflate, fmt.BZIP2: _bunzip, fmt.LZMA: _unlzma}
    return decompressors[method](packed)


def _inflate(packed: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        for data in packed:
            if inflater.eof:
                raise BadStreamError
            yield inflater.decompress(data, PIECE)
            while not inflater.eof:
                piece = inflater.decompress(inflater.unconsumed_tail, PIECE)
                if not piece:
                    break
                yield piece
    except zlib.error as error:
        raise BadStreamError from error


def _bunzip(packed: Iterator[bytes]) -> Iterator[bytes]:
    import bz2

    return _drain(bz2.BZ2Decompressor(), packed, OSError)


def _unlzma(packed: Iterator[bytes]) -> Iterator[bytes]:
    import lzma

    # ZIP's header is 4 bytes of its own and the 5 of properties. Those, followed by "size
    # unknown", are the header of the .lzma format.
    first = next(packed, b"")
    stream = chain([first[4:9] + b"\xff" * 8 + first[9:]], packed)
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _MAX_LZMA_MEMORY)
    return _drain(decompressor, stream, lzma.LZMAError)


def _drain(
    decompressor: "BZ2Decompressor | LZMADecompressor",
    packed: Iterator[bytes],
    failure: type[Exception],
) -> Iterator[bytes]:
    """Yield all that a bzip2 or LZMA decompressor makes of the packed pieces."""
    for data in packed:
        try:
            yield decompressor.decompress(data, PIECE)
            while not (decompressor.eof or decompressor.needs_input):
                yield decompressor.decompress(b"", PIECE)
        except (failure, EOFError) as error:
            raise BadStreamError from error
