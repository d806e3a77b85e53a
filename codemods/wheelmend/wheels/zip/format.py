"""The parts of the ZIP format (PKWARE's APPNOTE) that wheels use.

The standard library cannot copy a member without recompressing it, nor bound what it allocates
for a hostile directory, so this layer reads and writes the format itself.
"""

import zlib
from struct import Struct

import msgspec

from wheelmend.errors import InputError

STORED, DEFLATED, BZIP2, LZMA = 0, 8, 12, 14
ENCRYPTED_FLAGS = 0x41
UTF8_FLAG = 0x800

# A field with all bits set says that its value stands in a ZIP64 record.
FULL_16 = 0xFFFF
FULL_32 = 0xFFFF_FFFF
ZIP64_EXTRA_ID = 1

# signature, version needed, flags, method, time and date, CRC, packed size, size, two lengths
LOCAL_HEADER, LOCAL_SIGNATURE = Struct("<4s3H4L2H"), b"PK\3\4"
# signature, made by, the local header's fields, comment length, disk, two attributes, offset
ENTRY, ENTRY_SIGNATURE = Struct("<4s4H4L5H2L"), b"PK\1\2"
# signature, two disks, count on this disk, count, directory size, its offset, comment length
END, END_SIGNATURE = Struct("<4s4H2LH"), b"PK\5\6"
# signature, own length, two versions, two disks, two counts, directory size, its offset
END64, END64_SIGNATURE = Struct("<4sQ2H2L4Q"), b"PK\6\6"
# signature, disk, offset of END64, number of disks
LOCATOR, LOCATOR_SIGNATURE = Struct("<4sLQL"), b"PK\6\7"
EXTRA_HEADER = Struct("<2H")


class Member(msgspec.Struct, frozen=True):
    """One entry of an archive. `offset` is where its local header starts.

    With `content`, it is a file that the archive does not have.
    """

    name: str
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int
    executable: bool
    is_link: bool = False
    content: bytes | None = None

    @classmethod
    def holding(cls, name: str, content: bytes, executable: bool) -> "Member":
        """Return a member that reads as these bytes."""
        size = len(content)
        return cls(name, STORED, zlib.crc32(content), size, size, 0, executable, content=content)


class DamagedArchiveError(InputError):
    """The file is not a sound ZIP archive."""

    def __init__(self, what: str, *, where: str) -> None:
        super().__init__(
            f"damaged archive: {what}", where=where, hint="Download or build the wheel again."
        )
