"""Checks a wheel's bytes, and gives the hashes that a mended wheel needs."""

import hashlib
import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from wheelmend.formats.paths import RECORD_FILES
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter
from wheelmend.wheels.record import Row, format_hash, parse_record_file
from wheelmend.wheels.zip.reader import Archive

_MAX_THREADS = 4
_WORTH_A_THREAD = 64 * 1024
_SHA256 = re.compile(r"sha256=[\w-]{43}", re.ASCII)


class Hashes(NamedTuple):
    """A sound wheel's SHA-256 in hexadecimal, and each member's as RECORD should spell it."""

    file: str
    members: Mapping[str, str]


def verify_archive(
    archive: Archive, dist_info: str, checked_sha256: str | None, reporter: Reporter
) -> Hashes:
    """Unpack every member, unless the file's hash was checked. Warn of wrong hashes in RECORD."""
    sha256, known = (checked_sha256, {}) if checked_sha256 else _hash_everything(archive)
    own = {f"{dist_info}/{name}" for name in RECORD_FILES}
    record = archive.members.get(f"{dist_info}/RECORD")
    rows = parse_record_file(archive.read(record) if record else b"", where=archive.where)
    hashes, wrong = {}, []
    for name, member in archive.members.items():
        if name.endswith("/") or name in own:
            continue
        _, claimed, size = rows.get(name) or Row(name)
        if name in known:
            hashes[name] = known[name]
        elif size == str(member.size) and _SHA256.fullmatch(claimed):
            hashes[name] = claimed
        else:
            hashes[name] = format_hash(archive.digest(member))
        if hashes[name] != claimed and _SHA256.fullmatch(claimed):
            wrong.append(name)
    if wrong:
        reporter.warn(
            f"{archive.where}: RECORD has the wrong hash for {list_some(wrong)}. "
            "A mended wheel gets the right one."
        )
    return Hashes(sha256, hashes)


def _hash_everything(archive: Archive) -> Hashes:
    """Hash the file and each member. Raise if a member is damaged."""
    by_size = sorted(archive.members.values(), key=lambda member: -member.size)
    large = [member for member in by_size if member.size >= _WORTH_A_THREAD]
    pool = ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1))
    try:
        in_threads = pool.map(archive.digest, large)
        file = hashlib.sha256()
        for piece in archive.span(0, archive.size):
            file.update(piece)
        small = [archive.digest(member) for member in by_size[len(large) :]]
        digests = zip(by_size, [*in_threads, *small], strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    members = {member.name: format_hash(digest) for member, digest in digests}
    return Hashes(file.hexdigest(), members)
