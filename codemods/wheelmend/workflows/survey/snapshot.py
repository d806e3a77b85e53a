"""A release's files, fetched ahead of planning, and a record of what a plan asks of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256

from wheelmend.editing.edit import alternatives
from wheelmend.editing.globs import matching
from wheelmend.editing.overlay import HasModes
from wheelmend.editing.workspace import Workspace
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.spec.patch import Patch


@dataclass
class Observations:
    """Everything that a plan asked about a release. Equal answers lead to the same plan.

    Attributes:
        exists: Whether each path was a file.
        executable: Whether each file had its execute bit set.
        digests: The SHA-256 of each file that was read.
        globs: The paths that each glob matched.
        listing: A digest of all paths, or None if the files were never listed.
    """

    exists: dict[str, bool] = field(default_factory=dict)
    executable: dict[str, bool] = field(default_factory=dict)
    digests: dict[str, bytes] = field(default_factory=dict)
    globs: dict[str, set[str]] = field(default_factory=dict)
    listing: bytes | None = None

    def hold_for(self, files: "Snapshot") -> bool:
        """Return whether another release gives the same answers."""
        return (
            all((path in files) == seen for path, seen in self.exists.items())
            and all(files.matching(glob) == seen for glob, seen in self.globs.items())
            and (self.listing is None or self.listing == _digest_of_names(files))
            and all(files.is_executable(path) == seen for path, seen in self.executable.items())
            and all(sha256(files[path]).digest() == seen for path, seen in self.digests.items())
        )


class Snapshot(Mapping[str, bytes]):
    """A release's files. It reads each once, and records in `observed` what it is asked."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.observed = Observations()
        self._files = files
        self._read: dict[str, bytes] = {}

    def fetch(self, globs: Iterable[str]) -> None:
        """Read these files now, so that planning, which is serial, never waits for the network."""
        for path in Workspace(self).existing(list(globs)):
            self._content(path)

    def __getitem__(self, path: str) -> bytes:
        if path not in self:
            raise KeyError(path)
        content = self._content(path)
        self.observed.digests[path] = sha256(content).digest()
        return content

    def __contains__(self, path: object) -> bool:
        return self.observed.exists.setdefault(str(path), path in self._files)

    def __iter__(self) -> Iterator[str]:
        self.observed.listing = self.observed.listing or _digest_of_names(self._files)
        return iter(self._files)

    def __len__(self) -> int:
        return sum(1 for _ in self)  # iterating records the listing

    def matching(self, glob: str) -> set[str]:
        """Return the paths that match a glob."""
        if glob not in self.observed.globs:
            self.observed.globs[glob] = matching(glob, self._files)
        return self.observed.globs[glob]

    def is_executable(self, path: str) -> bool:
        """Return whether the file has its execute bit set."""
        files = self._files
        mode = path in self and isinstance(files, HasModes) and files.is_executable(path)
        return self.observed.executable.setdefault(path, mode)

    def _content(self, path: str) -> bytes:
        if path not in self._read:
            self._read[path] = self._files[path]
        return self._read[path]


def named_files(patch: Patch, payloads: Mapping[str, bytes]) -> Iterator[str]:
    """Yield the paths and globs that a patch is likely to read. Any other is fetched when read."""
    for part in (*patch.fixed_when, *patch.edits):
        if isinstance(part, ApplyDiff):
            yield from (diff.old for diff in part.diffs(payloads) if diff.old)
        else:  # The edits that name no file are those of the metadata.
            yield from alternatives(getattr(part, "file", "*.dist-info/METADATA"))


def _digest_of_names(paths: Iterable[str]) -> bytes:
    return sha256("\0".join(paths).encode(errors="surrogatepass")).digest()
