"""A spec file, which can point an error at one of its lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from wheelmend.errors import SpecError, WheelmendError
from wheelmend.spec.lines import KeyPath, key_lines
from wheelmend.spec.toml import spec_text


@dataclass(frozen=True, eq=False)
class SpecFile:
    """A patch file or a vendor.toml. Its lines are looked up only when a message needs one.

    The methods name a table by its path: `("edit", 0)` is the first `[[edit]]`,
    and an empty path is the top of the file.

    Attributes:
        path: The path to show to the user. It must never be written into a wheel.
        data: The file's content, which is valid TOML.
    """

    path: str
    data: bytes = field(repr=False)

    def line_of(self, *path: str | int) -> int | None:
        """Return the line of a table or a key, or None if the file does not have it."""
        return self._lines.get(path)

    def locate(self, error: WheelmendError, *table: str | int) -> None:
        """Point an error at the line of its key in this table, or else at the table's line."""
        line = None
        if error.key:
            line = self.line_of(*table, error.key)
        error.locate(spec_file=self.path, spec_line=line or self.line_of(*table))

    @contextmanager
    def locating(self, *table: str | int) -> Iterator[None]:
        """Call `locate` for any SpecError that is raised inside the block."""
        try:
            yield
        except SpecError as error:
            self.locate(error, *table)
            raise

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return key_lines(spec_text(self.data))
