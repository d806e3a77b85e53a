"""`cache`: says what the cache holds, and removes what no running command uses."""

import re
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelmend.disk import locked
from wheelmend.errors import InputError
from wheelmend.sources.cache import PARTIAL_NAME, Cache, is_download, is_record

_SECONDS_PER_DAY = 24 * 60 * 60
_HASH = "[0-9a-f]{64}"


@dataclass(frozen=True)
class CacheUsage:
    """A number of files, and their size in bytes."""

    count: int
    size: int

    @classmethod
    def of(cls, sizes: list[int]) -> "CacheUsage":
        return cls(len(sizes), sum(sizes))


@dataclass(frozen=True)
class CacheInfo:
    """The result of `cache_info`.

    Attributes:
        folder: The cache folder. It may not exist yet.
        downloads: The wheels and sdists.
        records: The listings of indexes, and the pieces of wheels that were read in parts.
        partial: The files that are being written, or that killed runs left.
    """

    folder: Path
    downloads: CacheUsage
    records: CacheUsage
    partial: CacheUsage


@dataclass(frozen=True)
class PrunedCache:
    """The result of `prune_cache`.

    Attributes:
        kept: What is recent, is used by a running command, or may not be removed by this user.
    """

    folder: Path
    removed: CacheUsage
    kept: CacheUsage


def cache_info() -> CacheInfo:
    """Return where the cache is, and how much it holds. WHEELMEND_CACHE_DIR names another cache."""
    root = Cache().root
    return CacheInfo(
        root,
        downloads=CacheUsage.of(_sizes(_downloads(root))),
        records=CacheUsage.of(_sizes(_records(root))),
        partial=CacheUsage.of(_sizes(_partial_files(root))),
    )


def prune_cache(*, older_than: float = 0) -> PrunedCache:
    """Remove the cache's files, except the downloads that running commands use or are writing.

    Files that wheelmend did not write stay, and links are not followed.

    Args:
        older_than: Keep what was used within this number of days.

    Raises:
        InputError: `older_than` is negative.
    """
    if not older_than >= 0:
        raise InputError("this must be 0 or more days", where="--older-than")
    cache = Cache()
    root = cache.root
    cutoff = time.time() - older_than * _SECONDS_PER_DAY
    removed = cache.clear_leftovers()
    for folder in _entries(root / "files", _HASH, stat.S_IFDIR):
        with suppress(OSError), locked(folder, wait=False) as is_unused:
            if is_unused and folder.stat().st_mtime <= cutoff:
                removed += _remove(list(_downloads_in(folder)))
                folder.rmdir()
    # A reader takes a whole record at once, and fetches a missing one again.
    for record in _records(root):
        with suppress(OSError):
            if record.stat().st_mtime <= cutoff:
                removed += _remove([record])
    kept = _sizes([*_downloads(root), *_records(root), *_partial_files(root)])
    return PrunedCache(root, CacheUsage.of(removed), CacheUsage.of(kept))


def _downloads(root: Path) -> Iterator[Path]:
    for folder in _entries(root / "files", _HASH, stat.S_IFDIR):
        yield from _downloads_in(folder)


def _downloads_in(folder: Path) -> Iterator[Path]:
    return filter(is_download, _entries(folder, ".+", stat.S_IFREG))


def _records(root: Path) -> Iterator[Path]:
    for folder in _entries(root / "records", "[0-9a-f]{2}", stat.S_IFDIR):
        yield from filter(is_record, _entries(folder, _HASH, stat.S_IFREG))


def _partial_files(root: Path) -> list[Path]:
    return _entries(root / "partial", PARTIAL_NAME, stat.S_IFREG)


def _entries(folder: Path, name: str, file_type: int) -> list[Path]:
    """Return the entries of this type whose names match a regular expression. A link has none."""
    entries = []
    for path in [] if folder.is_symlink() else folder.glob("*"):
        with suppress(OSError):  # Another run has just removed it.
            if re.fullmatch(name, path.name) and stat.S_IFMT(path.lstat().st_mode) == file_type:
                entries.append(path)
    return entries


def _sizes(paths: Iterable[Path]) -> list[int]:
    sizes = []
    for path in paths:
        with suppress(OSError):
            sizes.append(path.stat().st_size)
    return sizes


def _remove(paths: Iterable[Path]) -> list[int]:
    """Remove the files that this user may remove, and return their sizes."""
    sizes = []
    for path in paths:
        with suppress(OSError):
            size = path.stat().st_size
            path.unlink()
            sizes.append(size)
    return sizes
