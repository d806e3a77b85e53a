"""Checks a wheel's bytes in background threads, while the caller plans its patches."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from wheelmend.errors import InputError
from wheelmend.formats.paths import RECORD_FILES
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter
from wheelmend.wheels.hashing import Records, hash_file
from wheelmend.wheels.record import Row, format_hash, parse_record_file
from wheelmend.wheels.zip.format import Member
from wheelmend.wheels.zip.reader import Archive, unreadable_file

_MAX_MEMBER_THREADS = 4
_SHA256 = re.compile(r"sha256=[\w-]{43}", re.ASCII)


class HashMismatchError(InputError):
    """The file does not have the hash that a pin or the index gives for it."""


class FileHash:
    """Hashes an open file in the background. `expected` is the SHA-256 that it must have."""

    def __init__(
        self, descriptor: int, where: str, expected: str | None, records: Records | None = None
    ) -> None:
        self.expected = expected and expected.lower()
        self._where = where
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(1, "wheelmend-hash")
        self._actual = self._pool.submit(self._hash, descriptor, records)
        self._pool.shutdown(wait=False)  # its thread ends with the file

    def cancel(self) -> None:
        """Stop the thread, and wait until it no longer reads the file."""
        self._stop.set()
        self._pool.shutdown()

    def when_done(self, callback: Callable[[], None]) -> None:
        """Have a function called, in any thread, as soon as `result` need not wait."""
        self._actual.add_done_callback(lambda _future: callback())

    def result(self) -> str:
        """Return the file's hash. Raise HashMismatchError if another one was expected."""
        actual = self._actual.result()
        if self.expected and actual != self.expected:
            raise HashMismatchError(
                "the file does not have the expected SHA-256",
                where=self._where,
                details=f"expected {self.expected}\n   found {actual}",
                hint="Download it again. If it was replaced on purpose, review it and pin it anew.",
            )
        return actual

    def _hash(self, descriptor: int, records: Records | None) -> str:
        try:
            return hash_file(descriptor, records, lambda: _check_not_stopped(self._stop))
        except OSError as error:
            raise unreadable_file(self._where, error) from error


class Verification:
    """A wheel's hash, and those of its members. They are read too if no hash is expected."""

    def __init__(
        self, archive: Archive, dist_info: str, file: FileHash, reporter: Reporter
    ) -> None:
        self.file = file
        self._archive = archive
        self._dist_info = dist_info
        self._reporter = reporter
        self._stop = threading.Event()
        threads = 0 if file.expected else min(_MAX_MEMBER_THREADS, os.cpu_count() or 1)
        by_size = sorted(archive.members.values(), key=lambda m: -m.size) if threads else []
        self._pool = ThreadPoolExecutor(_MAX_MEMBER_THREADS, "wheelmend-verify")
        self._shares = [
            self._pool.submit(self._hash_members, by_size[first::threads])
            for first in range(threads)
        ]

    def cancel(self) -> None:
        """Stop the threads, and wait until they no longer read the file."""
        self._stop.set()
        self.file.cancel()
        self._pool.shutdown()

    @cached_property
    def member_hashes(self) -> dict[str, str]:
        """Each file's SHA-256 as RECORD spells it, by its name in the archive."""
        known = {name: value for share in self._shares for name, value in share.result().items()}
        own = {f"{self._dist_info}/{name}" for name in RECORD_FILES}
        record = self._archive.members.get(f"{self._dist_info}/RECORD")
        content = self._archive.read(record) if record else b""
        rows = parse_record_file(content, where=self._archive.where)
        hashes, wrong = {}, []
        for name, member in self._archive.members.items():
            if name.endswith("/") or name in own:
                continue
            _, claimed, size = rows.get(name) or Row(name)
            if name in known:
                hashes[name] = known[name]
            elif size == str(member.size) and _SHA256.fullmatch(claimed):
                hashes[name] = claimed
            else:
                hashes[name] = format_hash(self._archive.digest(member))
            if hashes[name] != claimed and _SHA256.fullmatch(claimed):
                wrong.append(name)
        if wrong:
            self._reporter.warn(
                f"{self._archive.where}: RECORD has the wrong hash for {list_some(wrong)}. "
                "A mended wheel gets the right one."
            )
        return hashes

    def _hash_members(self, members: Sequence[Member]) -> dict[str, str]:
        hashes = {}
        for member in members:
            hasher = hashlib.sha256()
            for piece in self._archive.pieces(member):
                _check_not_stopped(self._stop)
                hasher.update(piece)
            hashes[member.name] = format_hash(hasher.digest())
        return hashes


def _check_not_stopped(stop: threading.Event) -> None:
    if stop.is_set():
        raise ValueError("the wheel was closed before it was verified")
