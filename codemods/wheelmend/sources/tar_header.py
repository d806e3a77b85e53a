"""Reads the headers of a tar archive that may be damaged or hostile."""

import tarfile

from wheelmend.wheels import limits

_MAX_HEADER_BYTES = limits.MIB
_BAD_HEADER = (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError)  # type: ignore[attr-defined]


class StrictHeader(tarfile.TarInfo):
    """A TarInfo that raises on a damaged or oversized header. Pass it as `tarinfo=`.

    It does not override `frombuf`, because recent Pythons no longer call that.
    """

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> "StrictHeader":
        """Read the next header. Raise ReadError if it is invalid or cut short."""
        try:
            return super().fromtarfile(archive)
        except _BAD_HEADER as error:
            # tarfile would take it for the end of the archive, and drop the rest in silence.
            raise tarfile.ReadError(error) from None

    def _proc_member(self, archive: tarfile.TarFile) -> "StrictHeader":
        # tarfile would read a long name or an extended header whole, however long it claims to be.
        if self.size < 0 or (not self.isreg() and self.size > _MAX_HEADER_BYTES):
            raise tarfile.ReadError("a header has an impossible size")
        header: StrictHeader = super()._proc_member(archive)  # type: ignore[misc]
        return header
