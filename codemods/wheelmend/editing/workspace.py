"""Upstream's files with the edits so far laid over them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import libcst as cst

from wheelmend.editing.globs import is_glob, matching, similar_path
from wheelmend.editing.inserted import InsertedCode
from wheelmend.errors import PatchError
from wheelmend.formats.protected import check_may_delete, check_may_write
from wheelmend.patterns.document import Document

Releases = Callable[[str], Mapping[str, bytes]]
"""Gives the files of another release of the same package, by its version."""


@runtime_checkable
class HasModes(Protocol):
    def is_executable(self, path: str) -> bool: ...


@runtime_checkable
class AnswersGlobs(Protocol):
    """Files that need not be listed to be searched, so that a plan depends on fewer of them."""

    def matching(self, glob: str) -> set[str]: ...


@dataclass(eq=False)
class Workspace:
    """A file is parsed once, however many edits follow, and stays a tree until it is read."""

    upstream: Mapping[str, bytes]
    payloads: Mapping[str, bytes] = field(default_factory=dict)
    executable_payloads: frozenset[str] = frozenset()
    releases: Releases | None = None
    inserted: InsertedCode = field(default_factory=dict)
    changes: dict[str, bytes | Document | None] = field(default_factory=dict)
    executable: dict[str, bool] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _parsed: dict[bytes, Document] = field(default_factory=dict)

    def fork(self) -> "Workspace":
        """A copy to try a patch on, which is dropped if the patch fails."""
        return replace(
            self, changes=dict(self.changes), executable=dict(self.executable), warnings=[]
        )

    def __contains__(self, path: str) -> bool:
        return self.changes[path] is not None if path in self.changes else path in self.upstream

    def __iter__(self) -> Iterator[str]:
        return (path for path in dict.fromkeys([*self.upstream, *self.changes]) if path in self)

    def existing(self, globs: Sequence[str]) -> list[str]:
        """The files that these paths and globs name."""
        found: list[str] = []
        for glob in globs:
            if glob in self:
                found.append(glob)
            elif is_glob(glob):
                known = self._upstream_matching(glob) | matching(glob, self.changes)
                found += sorted(path for path in known if path in self)
        return list(dict.fromkeys(found))

    def select(self, globs: Sequence[str]) -> list[str]:
        """As `existing`, but finding none is a failure."""
        if found := self.existing(globs):
            return found
        raise self.no_such_file(globs)

    def no_such_file(self, globs: Sequence[str]) -> PatchError:
        return PatchError(
            "this release has no such file",
            where=" or ".join(globs),
            hint=similar_path(globs[0], self) or "Paths are those inside the wheel.",
        )

    def read(self, path: str) -> bytes:
        if path not in self:
            raise self.no_such_file([path])
        content = self.changes.get(path)
        if isinstance(content, Document):
            return content.source
        return self.upstream[path] if content is None else content

    def is_executable(self, path: str) -> bool:
        """A plain mapping has no modes; a distribution has."""
        if path in self.executable or path not in self.upstream:
            return self.executable.get(path, False)
        return isinstance(self.upstream, HasModes) and self.upstream.is_executable(path)

    def document(self, path: str) -> Document:
        content = self.changes.get(path)
        return content if isinstance(content, Document) else self.parse(self.read(path), path)

    def parse(self, source: bytes, path: str) -> Document:
        if source not in self._parsed:
            try:
                self._parsed[source] = Document.parse(source)
            except PatchError as error:
                error.where = path
                raise
        return self._parsed[source]

    def write(
        self, path: str, content: bytes | cst.Module, *, executable: bool | None = None
    ) -> None:
        check_may_write(path, self.upstream)
        if path not in self:
            self._check_room_for(path)
        if isinstance(content, cst.Module):
            self.changes[path] = self.document(path).with_module(content)
        else:
            self.changes[path] = content
        if executable is not None:
            self.executable[path] = executable

    def delete(self, path: str) -> None:
        check_may_delete(path)
        self.changes[path] = None
        self.executable.pop(path, None)

    def _upstream_matching(self, glob: str) -> set[str]:
        files = self.upstream
        return files.matching(glob) if isinstance(files, AnswersGlobs) else matching(glob, files)

    def _check_room_for(self, path: str) -> None:
        for other in self:
            if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
                raise PatchError(
                    f"a file and a folder would share a name, because of `{other}`",
                    where=path,
                    hint="Give the new file's whole path, with its name.",
                )
