"""Parse and write the file name of a wheel."""

import re
from dataclasses import dataclass

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelmend.errors import InputError

# A label after the platform: pkg-1.0-py3-none-any-cu128.whl.
_VARIANT = re.compile(r"[\w.]+-\d[\w.+!]*(-\d\w*)?-[a-z][\w.]*(-[\w.]+){3}\.whl", re.ASCII)


@dataclass(frozen=True)
class WheelName:
    """The parts of a file name. `build` and `tag` stay as they were spelled."""

    project: str
    version: Version
    build: str
    tag: str

    @classmethod
    def parse(cls, filename: str) -> "WheelName":
        """Split a wheel's file name into its parts, or raise InputError."""
        try:
            if "/" in filename or not filename.isprintable():
                raise ValueError(filename)
            project, version, _, _ = parse_wheel_filename(filename)
        except ValueError:
            if _VARIANT.fullmatch(filename):
                raise InputError(
                    "this is a wheel variant, which wheelmend cannot mend yet",
                    where=filename,
                    hint="Give a wheel of this release that has no variant label.",
                ) from None
            raise InputError(
                "this is not a wheel's file name",
                where=filename if filename.isprintable() else repr(filename),
                hint="If the file was renamed, give it back its name: "
                "NAME-VERSION-PYTHON-ABI-PLATFORM.whl.",
            ) from None
        parts = filename.removesuffix(".whl").split("-")
        return cls(project, version, "".join(parts[2:-3]), "-".join(parts[-3:]))

    @property
    def tags(self) -> frozenset[Tag]:
        return parse_tag(self.tag)

    @property
    def stem(self) -> str:
        """What precedes `.dist-info` and `.data`."""
        return f"{canonicalize_name(self.project).replace('-', '_')}-{self.version}"

    def __str__(self) -> str:
        return "-".join(filter(None, [self.stem, self.build, self.tag])) + ".whl"
