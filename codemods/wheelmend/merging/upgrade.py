"""The two releases of a merge, and the searches across their files."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from posixpath import basename, splitext

from packaging.version import Version

from wheelmend.analysis.packages import Module, Package
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.entries import Entry, module_of
from wheelmend.merging.homes import added_statements
from wheelmend.merging.source import SourceText, decode

_MIN_SHARE_KEPT = 0.5  # of a file's lines, for another file to count as its new name
_MIN_SHARE_OF_DATA = 0.95  # two settings files for different things share most lines
_MAX_SHARE_IN_STUB = 0.25  # a file that keeps less may be a stub that points to the new name
_MIN_LEAD = 0.15
_SAME_NAME_BONUS = 0.2
_IMPORT_LINE = re.compile(rb"(from[\w.]+)?import")


class Upgrade:
    """A base release and a new one. A file is read and parsed at most once, and only if needed."""

    def __init__(self, base: Mapping[str, bytes], release: Mapping[str, bytes]) -> None:
        self.base, self.release = base, release
        self._modules: dict[str, Entry | None] = {}
        self._added: dict[str, list[Entry]] = {}
        self._paths: dict[SourceText, str] = {}

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """The Python files of the new release."""
        paths = [path for path in self.release if path.endswith(PYTHON_SUFFIXES)]
        return {path: self.release[path] for path in paths}

    @cached_property
    def old_package(self) -> Package:
        """The modules of the base."""
        return package_of(self.base)

    @cached_property
    def new_package(self) -> Package:
        """The modules of the new release."""
        return package_of(self.release)

    def module(self, path: str) -> Entry | None:
        """Return a file of the new release, or None if it is not there or does not parse."""
        if path not in self._modules:
            # Two files may have the same text, and still need entries of their own.
            content = self.release.get(path)
            module = None if content is None else parsed(content, module_of.__wrapped__)
            self._modules[path] = module
            if module:
                self._paths[module.source] = path
        return self._modules[path]

    def path_of(self, entry: Entry) -> str:
        """Return the file of the new release that an entry is in."""
        return self._paths[entry.source]

    def added_near(self, texts: Sequence[str], *, skipped: str) -> list[Entry]:
        """Return the new statements of each other file in which one of these texts is new."""
        wanted = [text.encode() for text in texts]
        found = []
        for path, content in self.sources.items():
            held = [text for text in wanted if text in content]
            if held and path != skipped and splitext(path)[1] == splitext(skipped)[1]:
                old = self.base.get(path, b"")
                if any(content.count(text) > old.count(text) for text in held):
                    found += self._added_in(path)
        return found

    def _added_in(self, path: str) -> list[Entry]:
        if path not in self._added:
            old, new = parsed(self.base.get(path, b"")), self.module(path)
            self._added[path] = list(added_statements(old, new)) if old and new else []
        return self._added[path]

    def new_path_of(self, path: str) -> str:
        """Return the path that a file of the base has in the new release, or else the old one."""
        lines = _lines_in(self.base[path])
        if (
            path in self.release
            and _share(lines, _lines_in(self.release[path])) > _MAX_SHARE_IN_STUB
        ):
            return path
        scores = {}
        for candidate in self._new_files:
            if splitext(candidate)[1] == splitext(path)[1]:
                share = _share(lines, self._new_files[candidate])
                is_namesake = basename(candidate) == basename(path)
                is_data = not is_namesake and not path.endswith(PYTHON_SUFFIXES)
                if share >= (_MIN_SHARE_OF_DATA if is_data else _MIN_SHARE_KEPT):
                    scores[candidate] = share + (_SAME_NAME_BONUS if is_namesake else 0)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        if not ranked or (len(ranked) > 1 and scores[ranked[1]] > scores[ranked[0]] - _MIN_LEAD):
            return path
        return path if self._has_rival(path, ranked[0]) else ranked[0]

    def _has_rival(self, path: str, new_path: str) -> bool:
        """Return whether another deleted file is as much like the new one."""
        if basename(path) == basename(new_path):
            return False
        lines = self._new_files[new_path]
        own = _share(lines, _lines_in(self.base[path]))
        rivals = [other for other in self.base if other not in self.release and other != path]
        return any(_share(lines, _lines_in(self.base[other])) >= own for other in rivals)

    @cached_property
    def _new_files(self) -> dict[str, Counter[bytes]]:
        """The lines of each file that only the new release has."""
        paths = [path for path in self.release if path not in self.base]
        return {path: _lines_in(self.release[path]) for path in paths}


def package_of(files: Mapping[str, bytes]) -> Package:
    """Return the modules among some files."""
    return Package("", Version("0"), files)


def module_at(path: str, package: Package) -> Module | None:
    """Return the module that a file is, if it can be imported."""
    return next((module for module in package.modules.values() if module.path == path), None)


def parsed(content: bytes, parse: Callable[[str], Entry] = module_of) -> Entry | None:
    """Return the entry for a Python file, or None if this Python cannot parse it."""
    try:
        return parse(decode(content))
    except SyntaxError:
        return None


def _lines_in(content: bytes) -> Counter[bytes]:
    """Count the lines that say something, in a form that most reformatting leaves alone."""
    if b"\0" in content:
        return Counter([content])
    lines = content.translate(None, b" \t\r\"',").split(b"\n")
    lines = [line for line in lines if line.strip(b"()[]{}:") and line[:1] != b"#"]
    # Unrelated modules have the same imports, so those count only where there is nothing else.
    return Counter([line for line in lines if not _IMPORT_LINE.match(line)] or lines)


def _share(lines: Counter[bytes], others: Counter[bytes]) -> float:
    """Return the share of these lines that are among the others."""
    shared = sum(min(lines[line], others[line]) for line in lines.keys() & others.keys())
    return shared / lines.total() if lines else 0
