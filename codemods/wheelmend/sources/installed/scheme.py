"""Maps the paths that an installer recorded back to the paths that the wheel had."""

import posixpath
import re
from dataclasses import dataclass

from wheelmend.sources.installed.filesystem import File
from wheelmend.sources.installed.installation import WheelEntry
from wheelmend.sources.installed.search import SITE_NAMES

_HEADER = re.compile(r"include/(?:site/)?(?:python|pypy)[^/]*/[^/]+/(.+)")
_OTHER_LIBRARY = re.compile(r"lib(?:64)?/python[^/]*/(?:site|dist)-packages/(.+)")
_PYTHON = rb"(?:python|pypy)[\d.]*[dmtw]?"
_SHEBANG = re.compile(
    # For a long or spaced path, or a relocatable environment, uv starts Python through the shell.
    rb"#!/bin/sh\r?\n'''exec' .*?%b['\"]?(?P<options>(?: -\S+)*) \"\$0\" \"\$@\"\r?\n' '''"
    rb"|#!\"?/(?![^\n]*\benv )[^\n]*/%b\"?(?=\s)" % (_PYTHON, _PYTHON)
)


@dataclass(frozen=True)
class RecordedPath:
    """A recorded file's path in the wheel, and the paths on disk where it may be."""

    path: str
    locations: tuple[str, ...]


@dataclass(frozen=True)
class Scheme:
    """The folders into which an installer put a wheel's files, inferred from the site folder.

    Attributes:
        site: The site folder, or the folder that was given to `--target`.
        data_folder: The name of the wheel's `.data` folder.
        installer: The contents of INSTALLER, such as "pip" or "uv".
    """

    site: str
    data_folder: str
    installer: str

    def place(self, recorded: str) -> RecordedPath | None:
        """Map a path in RECORD to the wheel. Return None if it is outside the environment."""
        location = posixpath.normpath(posixpath.join(self.site, recorded))
        inside = posixpath.relpath(location, self.site)
        is_target = not self.site.endswith(SITE_NAMES)
        if not inside.startswith("../"):
            if is_target and self.installer == "uv" and inside.startswith("bin/"):
                return RecordedPath(self._in_wheel(inside), (location,))
            return RecordedPath(inside, (location,))
        if recorded.startswith("../../") and not recorded.startswith("../../../"):
            # `pip --target` installs into HOME/lib/python, then moves everything into one folder.
            moved = posixpath.normpath(recorded.removeprefix("../../"))
            if (is_target or moved.startswith("bin/")) and not moved.startswith(".."):
                return RecordedPath(self._in_wheel(moved), (f"{self.site}/{moved}", location))
        prefix = posixpath.normpath(f"{self.site}/../../..")
        from_prefix = posixpath.relpath(location, prefix)
        if is_target or from_prefix.startswith(".."):
            return None
        return RecordedPath(self._in_wheel(from_prefix), (location,))

    def _in_wheel(self, from_prefix: str) -> str:
        """Return the path in the wheel for a path that is relative to the install prefix."""
        if from_prefix.startswith("bin/"):
            return f"{self.data_folder}/scripts/{from_prefix.removeprefix('bin/')}"
        if header := _HEADER.fullmatch(from_prefix):
            return f"{self.data_folder}/headers/{header[1]}"
        if module := _OTHER_LIBRARY.fullmatch(from_prefix):
            return module[1]
        return f"{self.data_folder}/data/{from_prefix}"


def portable_script(file: File) -> WheelEntry:
    """Return a script with `#!python` in place of the interpreter's path, as a wheel has it."""
    match = _SHEBANG.match(file.head(8192))
    if not match:
        return WheelEntry(file)
    options = match["options"] or b""
    rest = file.read()[match.end() :]
    return WheelEntry(file, content=b"#!python" + options + rest)
