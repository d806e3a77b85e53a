"""Maps the paths that an installer recorded back to the paths that the wheel had."""

import posixpath
import re
from dataclasses import dataclass

from wheelmend.sources.installed.filesystem import File
from wheelmend.sources.installed.installation import Member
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
class Place:
    """A recorded file's path in the wheel, and where it may be on disk."""

    path: str
    locations: tuple[str, ...]


@dataclass(frozen=True)
class Scheme:
    """Where an installer put a wheel's parts, judging by the site folder."""

    site: str
    data_folder: str
    installer: str

    def place(self, recorded: str) -> Place | None:
        """None for a path outside the environment, which no wheel can have installed."""
        location = posixpath.normpath(posixpath.join(self.site, recorded))
        inside = posixpath.relpath(location, self.site)
        is_target = not self.site.endswith(SITE_NAMES)
        if not inside.startswith("../"):
            is_script = is_target and self.installer == "uv" and inside.startswith("bin/")
            return Place(self._in_wheel(inside) if is_script else inside, (location,))
        if recorded.startswith("../../") and not recorded.startswith("../../../"):
            # `pip --target` installs into HOME/lib/python, then moves everything into one folder.
            moved = posixpath.normpath(recorded.removeprefix("../../"))
            if (is_target or moved.startswith("bin/")) and not moved.startswith(".."):
                return Place(self._in_wheel(moved), (f"{self.site}/{moved}", location))
        prefix = posixpath.normpath(f"{self.site}/../../..")
        from_prefix = posixpath.relpath(location, prefix)
        if is_target or from_prefix.startswith(".."):
            return None
        return Place(self._in_wheel(from_prefix), (location,))

    def _in_wheel(self, from_prefix: str) -> str:
        if from_prefix.startswith("bin/"):
            return f"{self.data_folder}/scripts/{from_prefix.removeprefix('bin/')}"
        if header := _HEADER.fullmatch(from_prefix):
            return f"{self.data_folder}/headers/{header[1]}"
        if module := _OTHER_LIBRARY.fullmatch(from_prefix):
            return module[1]
        return f"{self.data_folder}/data/{from_prefix}"


def portable_script(file: File) -> Member:
    """A script with `#!python` in place of the path of one environment's interpreter."""
    match = _SHEBANG.match(file.head(8192))
    if not match:
        return Member(file)
    return Member(file, b"#!python" + (match["options"] or b"") + file.read()[match.end() :])
