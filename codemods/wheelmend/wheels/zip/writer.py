"""Writes an archive whose bytes depend on its members and their order alone.

Every header is fresh: one timestamp, two modes, no data descriptors. New contents are stored,
because zlib and zlib-ng compress the same bytes differently.
"""

import os
import stat
import struct
import time
import zlib
from collections.abc import Iterable
from typing import BinaryIO

from msgspec import structs

from wheelmend.errors import InputError
from wheelmend.wheels.zip import format as fmt
from wheelmend.wheels.zip.format import Member
from wheelmend.wheels.zip.reader import Archive

_PLAIN_VERSION, _ZIP64_VERSION = 20, 45
_MADE_ON_UNIX = 3 << 8
_FOLDER_ATTRIBUTES = (stat.S_IFDIR | 0o755) << 16 | 0x10
_FILE_ATTRIBUTES = {False: (stat.S_IFREG | 0o644) << 16, True: (stat.S_IFREG | 0o755) << 16}
_EARLIEST, _LATEST = 315_532_800, 4_354_819_198  # ZIP's dates run from 1980 to 2107


class ZipWriter:
    """Appends members to an empty, buffered file. `finish` makes it an archive."""

    def __init__(self, file: BinaryIO) -> None:
        self.members: list[Member] = []
        self._file = file
        self._position = 0
        self._timestamp = _dos_timestamp()

    def add(self, name: str, content: bytes = b"", *, executable: bool = False) -> None:
        """Store these bytes. A name that ends in a slash makes a directory entry."""
        size = len(content)
        self._begin(name, fmt.STORED, zlib.crc32(content), size, size, executable=executable)
        self._file.write(content)

    def add_pieces(
        self, name: str, pieces: Iterable[bytes], size: int, *, executable: bool
    ) -> None:
        """Store pieces that come to exactly `size` bytes."""
        member = self._begin(name, fmt.STORED, 0, size, size, executable=executable)
        crc = 0
        for piece in pieces:
            crc = zlib.crc32(piece, crc)
            self._file.write(piece)
        self.members[-1] = structs.replace(member, crc=crc)
        self._file.seek(member.offset)
        self._file.write(self._local_header(self.members[-1]))
        self._file.seek(self._position)

    def copy(self, name: str, source: Archive, member: Member, *, executable: bool) -> None:
        """Copy a member's packed bytes, or store it if installers may not know its method."""
        if not member.size:
            self.add(name, executable=executable)
        elif member.method not in (fmt.STORED, fmt.DEFLATED):
            self.add_pieces(name, source.pieces(member), member.size, executable=executable)
        else:
            size = member.packed_size
            self._begin(name, member.method, member.crc, size, member.size, executable=executable)
            self._file.writelines(source.packed_pieces(member))

    def finish(self) -> None:
        """Write the central directory."""
        start, count = self._position, len(self.members)
        length = sum(self._file.write(self._entry(member)) for member in self.members)
        if count >= fmt.FULL_16 or max(start, length) >= fmt.FULL_32:
            head = (fmt.END64_SIGNATURE, fmt.END64.size - 12, _ZIP64_VERSION, _ZIP64_VERSION, 0, 0)
            self._file.write(fmt.END64.pack(*head, count, count, length, start))
            self._file.write(fmt.LOCATOR.pack(fmt.LOCATOR_SIGNATURE, 0, start + length, 1))
        count = min(count, fmt.FULL_16)
        place = min(length, fmt.FULL_32), min(start, fmt.FULL_32)
        self._file.write(fmt.END.pack(fmt.END_SIGNATURE, 0, 0, count, count, *place, 0))
        self._file.flush()

    def _begin(
        self, name: str, method: int, crc: int, packed_size: int, size: int, *, executable: bool
    ) -> Member:
        """Write a member's local header. The caller must write its packed bytes next."""
        member = Member(name, method, crc, packed_size, size, self._position, executable)
        self.members.append(member)
        self._position += self._file.write(self._local_header(member)) + member.packed_size
        return member

    def _local_header(self, member: Member) -> bytes:
        fields, name, extra = self._describe(member, [])
        return fmt.LOCAL_HEADER.pack(fmt.LOCAL_SIGNATURE, *fields) + name + extra

    def _entry(self, member: Member) -> bytes:
        """Return a member's entry in the central directory."""
        wide = [member.offset] if member.offset >= fmt.FULL_32 else []
        fields, name, extra = self._describe(member, wide)
        is_folder = member.name.endswith("/")
        attributes = _FOLDER_ATTRIBUTES if is_folder else _FILE_ATTRIBUTES[member.executable]
        made_by = _MADE_ON_UNIX | fields[0]
        offset = min(member.offset, fmt.FULL_32)
        entry = fmt.ENTRY.pack(fmt.ENTRY_SIGNATURE, made_by, *fields, 0, 0, 0, attributes, offset)
        return entry + name + extra

    def _describe(self, member: Member, wide: list[int]) -> tuple[tuple[int, ...], bytes, bytes]:
        """Return the fields, the name and the ZIP64 extra, which both kinds of header share."""
        size, packed_size = member.size, member.packed_size
        if size >= fmt.FULL_32 or packed_size >= fmt.FULL_32:
            wide = [size, packed_size, *wide]
            size = packed_size = fmt.FULL_32
        extra = b""
        if wide:
            extra = struct.pack(f"<2H{len(wide)}Q", fmt.ZIP64_EXTRA_ID, 8 * len(wide), *wide)
        version = _ZIP64_VERSION if wide or member.offset >= fmt.FULL_32 else _PLAIN_VERSION
        flags = 0 if member.name.isascii() else fmt.UTF8_FLAG
        raw = member.name.encode()
        fields = (version, flags, member.method, self._timestamp, member.crc, packed_size, size)
        return (*fields, len(raw), len(extra)), raw, extra


def _dos_timestamp() -> int:
    """Return SOURCE_DATE_EPOCH, or else the earliest date, in ZIP's format."""
    setting = os.environ.get("SOURCE_DATE_EPOCH") or "0"
    try:
        seconds = int(setting)
    except ValueError:
        raise InputError(
            f"{setting!r} is not a whole number of seconds",
            where="SOURCE_DATE_EPOCH",
            hint="Set it to a Unix time, or unset it.",
        ) from None
    year, month, day, hour, minute, second = time.gmtime(min(max(seconds, _EARLIEST), _LATEST))[:6]
    return (year - 1980) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | second // 2
