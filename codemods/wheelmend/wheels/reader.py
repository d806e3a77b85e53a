"""Opens a wheel as a lazy mapping from path to bytes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.disk import unreadable_file
from wheelmend.errors import InputError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.progress import SILENT, Reporter
from wheelmend.wheels.distribution import Distribution
from wheelmend.wheels.verification import Hashes, verify_archive
from wheelmend.wheels.zip.format import Member
from wheelmend.wheels.zip.reader import Archive

_REBUILD = "Installers refuse such a wheel: build or download it again."


class Wheel(Distribution):
    """A wheel's files. `members` says where each lies in the archive; `name` is normalised."""

    python: tuple[int, int] | None = None
    """The version of Python in the environment that the wheel was packed from, if any."""
    pinned_by: tuple[str, ...] = ()
    """The requirements in that environment that would reject a longer version."""
    edited: frozenset[str] = frozenset()
    """The files that were changed, added or removed there after the install."""

    def __init__(
        self,
        filename: str,
        archive: Archive,
        entries: Mapping[str, Member],
        *,
        checked_sha256: str | None = None,
        reporter: Reporter = SILENT,
    ) -> None:
        self.filename = filename
        self.archive = archive
        self._checked_sha256 = checked_sha256
        self._reporter = reporter
        self.members = {path: entry for path, entry in entries.items() if not path.endswith("/")}
        self.folders = [path for path in entries if path.endswith("/")]
        self._named = WheelName.parse(filename)
        self.name = self._named.project
        self.version = self._named.version
        self.tags = self._named.tags
        self.dist_info = self._find_dist_info()
        self.data_folder = self._find_data_folder()
        paths.check_no_clash(self.members, where=archive.where)

    def __getitem__(self, path: str) -> bytes:
        return self.archive.read(self.members[path])

    def __contains__(self, path: object) -> bool:
        return path in self.members

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __enter__(self) -> "Wheel":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def wheel_name(self) -> WheelName:
        """The file name's parts, with the version that an install would have."""
        return replace(self._named, version=self.version)

    def is_executable(self, path: str) -> bool:
        return self.members[path].executable

    def pieces(self, path: str) -> Iterator[bytes]:
        """Return a file's contents, in pieces: for files that may be too large to read whole."""
        return self.archive.pieces(self.members[path])

    def sha256_of(self, path: str) -> str:
        """Return the SHA-256 of a file's contents, computed now."""
        return self.archive.digest(self.members[path]).hex()

    def verify(self) -> str:
        """Raise unless the wheel is sound, and return its SHA-256. It is read only once."""
        return self.hashes.file

    @cached_property
    def hashes(self) -> Hashes:
        """The hashes of the file and, by `Member.name`, of its members. This verifies the wheel."""
        return verify_archive(self.archive, self.dist_info, self._checked_sha256, self._reporter)

    def close(self) -> None:
        self.archive.close()

    def _find_dist_info(self) -> str:
        """Return the `.dist-info` folder. Raise unless there is exactly one, and it is valid."""
        where = self.archive.where
        found = paths.top_folders(self.members, ".dist-info")
        if len(found) != 1:
            what = f"has several .dist-info folders: {', '.join(found)}"
            raise InputError(what if found else "has no .dist-info", where=where, hint=_REBUILD)
        if not paths.belongs_to(found[0], self.name):
            raise _renamed(f"is named for {self.name}, but holds {found[0]}", where)
        for name in ("METADATA", "WHEEL"):
            if f"{found[0]}/{name}" not in self.members:
                raise InputError(f"has no {found[0]}/{name}", where=where, hint=_REBUILD)
        return found[0]

    def _find_data_folder(self) -> str | None:
        tops = paths.top_folders([*self.members, *self.folders], ".data")
        found = [folder for folder in tops if paths.belongs_to(folder, self.name)]
        if len(found) > 1:
            what = f"has several .data folders: {', '.join(found)}"
            raise InputError(what, where=self.archive.where, hint=_REBUILD)
        return found[0] if found else None


def data_folder_of(wheel: Wheel) -> str:
    """Return the name that the wheel's `.data` folder has, or would have."""
    return wheel.data_folder or paths.data_folder_for(wheel.dist_info)


def read_wheel(stream: IO[bytes], filename: str) -> Wheel:
    """Open a wheel in a seekable stream. Only its directory is read until a file is needed.

    The name, version and tags are the file name's. Closing the wheel closes the stream.
    """
    archive = Archive(stream, filename)
    return Wheel(filename, archive, archive.members)


def open_wheel(
    path: str | os.PathLike[str], *, checked_sha256: str | None = None, reporter: Reporter = SILENT
) -> Wheel:
    """Open a wheel on disk.

    Give `checked_sha256` only if the file was just found to have the hash of a pin or an index.
    `Wheel.verify` then does not unpack the members.
    """
    path, where = Path(path), os.fspath(path)
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(path.open("rb", buffering=0))
        except OSError as error:
            raise unreadable_file(where, error) from error
        archive = Archive(file, where)
        wheel = Wheel(
            path.name, archive, archive.members, checked_sha256=checked_sha256, reporter=reporter
        )
        wheel.version = _declared_version(wheel)
        on_failure.pop_all()
    return wheel


def _declared_version(wheel: Wheel) -> Version:
    """Return the version with its local part. Raise if METADATA and the file name disagree."""
    where = wheel.archive.where
    layout = headers.get(wheel[f"{wheel.dist_info}/WHEEL"], "Wheel-Version")
    if layout.partition(".")[0] != "1":
        what = f"has Wheel-Version {layout!r}, and only 1.x is known"
        raise InputError(what, where=where, hint="Use a wheel in the 1.x format.")
    metadata = wheel[f"{wheel.dist_info}/METADATA"]
    name, spelled = headers.get(metadata, "Name"), headers.get(metadata, "Version")
    try:
        version = Version(spelled)
    except ValueError:
        what = f"METADATA has the invalid version {spelled!r}"
        raise InputError(what, where=where, hint=_REBUILD) from None
    # Vendors often put the local part in only one of the two places, and pip accepts that.
    named = wheel.version
    agree = version in (named, Version(named.public)) or named == Version(version.public)
    if canonicalize_name(name) != wheel.name or not agree:
        what = f"is named for {wheel.name} {named}, but its METADATA says {name!r} {version}"
        raise _renamed(what, where)
    return version if version.local else named


def _renamed(what: str, where: str) -> InputError:
    return InputError(what, where=where, hint="If the file was renamed, give it back its name.")
