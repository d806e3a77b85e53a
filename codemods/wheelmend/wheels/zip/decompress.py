"""Decompresses a member in pieces of bounded size, however far it expands."""

import zlib
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from wheelmend.wheels.limits import MIB
from wheelmend.wheels.zip import format as fmt

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

PIECE = 1 * MIB
_MAX_LZMA_MEMORY = 128 * MIB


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
