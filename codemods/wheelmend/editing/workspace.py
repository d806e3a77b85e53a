"""The files that edits read and write."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import accumulate

import libcst as cst

from wheelmend.editing.edit import Edit
from wheelmend.editing.globs import is_glob, similar_path
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import ErrorKind, PatchError, located
from wheelmend.formats.protected import check_may_delete, check_may_write
from wheelmend.patterns.document import Document
from wheelmend.progress import SILENT, Reporter

Releases = Callable[[str], Mapping[str, bytes]]
"""Returns the files of another release of the same package, given its version."""


@dataclass(eq=False, repr=False)
class Workspace(Overlay):
    """Upstream's files with the edits so far, and everything else that an edit may need.

    A file is parsed once, however many edits follow. It stays a tree until it is read.

    Attributes:
        payloads: The files of the vendor folder, by path.
        executable_payloads: The payloads that have their execute bit set.
        releases: Opens other releases, for backports.
        edits: All of the vendor's edits for this release.
        inserted: The statements that those edits have added in this run.
        recognised: The code that they had added before, for each version of a file so far.
        reporter: Follows an edit that searches several files.
    """

    changes: dict[str, bytes | Document | None] = field(default_factory=dict)
    executable: dict[str, bool] = field(default_factory=dict)
    payloads: Mapping[str, bytes] = field(default_factory=dict)
    executable_payloads: frozenset[str] = frozenset()
    releases: Releases | None = None
    edits: tuple[Edit, ...] = ()
    inserted: frozenset[cst.CSTNode] = frozenset()
    recognised: dict[object, frozenset[cst.CSTNode]] = field(default_factory=dict)
    reporter: Reporter = SILENT
    _parsed: dict[bytes, Document] = field(default_factory=dict)
    _folders: set[str] = field(default_factory=set)  # every folder that any fork has had

    def fork(self) -> "Workspace":
        """Return a copy to try a patch on. The caller drops it if the patch fails."""
        return replace(self, changes=dict(self.changes), executable=dict(self.executable))

    def untouched(self) -> "Workspace":
        """Return a workspace with upstream's files, as they were before any edit."""
        return replace(self, changes={}, executable={}, inserted=frozenset())

    def existing(self, globs: Sequence[str]) -> list[str]:
        """Return the files that these paths and globs name, each once."""
        found: list[str] = []
        for glob in globs:
            if glob in self:
                found.append(self.stored_path(glob))
            elif is_glob(glob):
                found += sorted(self.matching(glob))
        return list(dict.fromkeys(found))

    def select(self, globs: Sequence[str]) -> list[str]:
        """Return the files that these paths and globs name, or raise if there is none."""
        found = self.existing(globs)
        if not found:
            raise self.no_such_file(globs)
        return found

    def no_such_file(self, globs: Sequence[str]) -> PatchError:
        """Return the error for paths and globs that name no file."""
        error = PatchError(
            "this release has no such file",
            kind=ErrorKind.NO_SUCH_FILE,
            hint=similar_path(globs[0], self) or "Paths are those inside the wheel.",
        )
        if len(globs) == 1:
            error.path = globs[0]
        else:
            error.subject = " or ".join(globs)
        return error

    def read(self, path: str) -> bytes:
        """Return a file's bytes, or raise PatchError if it does not exist."""
        if path not in self:
            raise self.no_such_file([path])
        return self[path]

    def document(self, path: str) -> Document:
        """Return a Python file as a tree."""
        content = self.changes.get(self.stored_path(path))
        if isinstance(content, Document):
            return content
        return self.parse(self.read(path), path)

    def parse(self, source: bytes, path: str) -> Document:
        """Return Python source as a tree. `path` names the file in errors."""
        if source not in self._parsed:
            with located(path=path):
                self._parsed[source] = Document.parse(source)
        return self._parsed[source]

    def write(
        self, path: str, content: bytes | cst.Module, *, executable: bool | None = None
    ) -> None:
        """Create or replace a file. It keeps its execute bit unless `executable` is given."""
        path = self.stored_path(path)
        check_may_write(path, self.upstream)
        if path not in self:
            self._check_room_for(path)
        if isinstance(content, cst.Module):
            self.changes[path] = self.document(path).with_module(content)
        else:
            self.changes[path] = content
        if executable is not None:
            self.executable[path] = executable

    def put(
        self,
        path: str,
        content: bytes,
        *,
        replaces: Sequence[str],
        executable: bool | None,
    ) -> bool:
        """Write a file, and return whether that changed anything.

        Raise PatchError if it exists with other content, unless `replaces` has that content's
        SHA-256 or "any". If `executable` is None, the execute bit stays as it is.
        """
        if path in self:
            old = self.read(path)
            if old == content and executable in (None, self.is_executable(path)):
                return False
            digest = sha256(old).hexdigest()
            may_overwrite = digest in replaces or "any" in replaces
            if old != content and not may_overwrite:
                raise PatchError(
                    "this release has the file, with content that the edit does not expect",
                    path=path,
                    hint=f'Read it. If it should be overwritten, add "{digest}" to `replaces`.',
                )
        self.write(path, content, executable=executable)
        return True

    def delete(self, path: str) -> None:
        path = self.stored_path(path)
        check_may_delete(path)
        self.changes[path] = None
        self.executable.pop(path, None)

    def _check_room_for(self, path: str) -> None:
        """Raise if a new file would have the name of a folder, or lie below another file."""
        if not self._folders:
            self._folders.update(*map(_folders_of, [*self.upstream, *self.changes]))
        folders = _folders_of(path)
        self._folders.update(folders)
        below_a_file = any(up in self.upstream or up in self.changes for up in folders)
        if path not in self._folders and not below_a_file:
            return
        for other in self:
            if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
                raise PatchError(
                    f"a file and a folder would share a name, because of `{other}`",
                    path=path,
                    hint="Give the new file's whole path, with its name.",
                )


def _folders_of(path: str) -> list[str]:
    """Return `a` and `a/b` for `a/b/c`."""
    return list(accumulate(path.split("/")[:-1], posixpath.join))
