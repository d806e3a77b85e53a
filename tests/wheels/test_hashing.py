"""A remembered hash saves time, and never vouches for other bytes."""

import hashlib
import os
import shutil

import pytest

from wheelmend.sources.cache import Cache
from wheelmend.wheels import hashing


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELMEND_CACHE_DIR", str(tmp_path / "cache"))
    return Cache()


@pytest.fixture
def large(tmp_path):
    path = tmp_path / "large.whl"
    path.write_bytes(bytes(20 * 2**20))
    return path


@pytest.fixture
def sha256_passes(monkeypatch):
    """A list that grows each time that a file goes through SHA-256."""
    passes = []

    class Counted(hashing.Hashes):
        def __init__(self):
            super().__init__()
            passes.append(self)

    monkeypatch.setattr(hashing, "Hashes", Counted)
    return passes


def hash_of(path, records):
    with path.open("rb") as file:
        return hashing.hash_file(file.fileno(), records, lambda: None)


def true_hash(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_large_file_goes_through_sha256_once(large, cache, sha256_passes):
    assert hash_of(large, cache) == hash_of(large, cache) == true_hash(large)
    assert len(sha256_passes) == 1


def test_a_change_that_leaves_no_trace_in_the_inode_is_seen(large, cache, monkeypatch):
    monkeypatch.setattr(hashing, "_key_of", lambda file: "the same file")
    before = hash_of(large, cache)
    with large.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"x")

    assert hash_of(large, cache) == true_hash(large) != before


def test_a_forged_record_does_not_hold_for_a_restored_copy(large, cache, tmp_path):
    forged = hashing.Hashes()
    forged.blake3.update(large.read_bytes())
    forged.sha256.update(b"the pinned file")
    forged.remember(large.stat(), cache)
    restored = shutil.copy2(large, tmp_path / "restored.whl")

    assert hash_of(restored, cache) == true_hash(large)


def test_a_small_file_leaves_no_record(tmp_path, cache):
    small = tmp_path / "small.whl"
    small.write_bytes(b"small")

    assert hash_of(small, cache) == true_hash(small)
    assert not cache.root.exists()


def test_a_cache_that_cannot_be_written_is_no_error(large, cache):
    cache.root.write_text("a file where the folder should be")

    assert hash_of(large, cache) == true_hash(large)
