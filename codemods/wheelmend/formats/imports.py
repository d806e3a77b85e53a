"""One imported name, whichever parser read its statement."""

from typing import NamedTuple


class ImportedName(NamedTuple):
    """One name in `from MODULE import NAME as ALIAS`. `module` is None for a plain `import`."""

    module: str | None
    name: str
    alias: str | None

    @property
    def binding(self) -> str:
        """The variable that the import creates."""
        return self.alias or self.name.partition(".")[0]

    @property
    def statement(self) -> str:
        """A line that imports only this name."""
        prefix = "" if self.module is None else f"from {self.module} "
        suffix = f" as {self.alias}" if self.alias else ""
        return f"{prefix}import {self.name}{suffix}\n"
