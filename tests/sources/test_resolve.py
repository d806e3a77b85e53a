"""Opening a package by its name alone, without a vendor."""

import random

import pytest

from tests.support.wheels import make_wheel, sha256_of
from wheelmend.errors import InputError
from wheelmend.sources.request import Source, WrongPackageError
from wheelmend.sources.resolve import open_package
from wheelmend.wheels import hashing


def test_a_release_is_opened_from_the_index_under_any_spelling(wheel):
    with open_package("ACME", Source(version="1.0")) as opened:
        assert opened["acme/__init__.py"] == b"x = 1\n"


def test_a_file_of_another_package_is_refused(wheel):
    with pytest.raises(WrongPackageError) as caught, open_package("b", Source(origin=str(wheel))):
        pass
    assert caught.value.found == "acme"


def test_a_release_must_match_its_pin(wheel):
    opening = open_package("acme", Source(version="1.0"), pins={wheel.name: "0" * 64})
    with pytest.raises(InputError, match="not the file that was pinned"), opening:
        pass


def test_a_source_must_name_a_release(server):
    with pytest.raises(InputError, match="no release is named"), open_package("acme", Source()):
        pass


def test_a_large_download_is_not_put_through_sha256_again(server, tmp_path, monkeypatch):
    large = make_wheel(tmp_path, {"acme/kernel.so": random.Random(0).randbytes(17 * 2**20)})
    server.add(large)
    monkeypatch.setattr(hashing, "Hashes", None)  # The download has its own reference.

    with open_package("acme", Source(version="1.0")) as opened:
        assert opened.verify() == sha256_of(large)
