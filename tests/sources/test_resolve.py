"""Opening a package by its name alone, without a vendor."""

import zipfile

import pytest

from tests.support.installs import unzip_into
from tests.support.wheels import make_wheel, sha256_of
from wheelmend.errors import InputError
from wheelmend.sources.http.download import HashMismatchError
from wheelmend.sources.request import Source, WrongPackageError
from wheelmend.sources.resolve import open_package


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


@pytest.mark.parametrize(
    "marker", [b"x = 1", b"PK\5\6", b"Name: acme"], ids=["code", "directory", "metadata"]
)
def test_any_damage_to_a_pinned_file_is_a_hash_mismatch(server, tmp_path, marker):
    path = make_wheel(tmp_path, {"acme/__init__.py": "x = 1\n"}, compression=zipfile.ZIP_STORED)
    source, sha256 = Source(origin=str(path)), sha256_of(path)
    pins = {path.name: sha256.upper()}
    with open_package("acme", source, pins=pins) as opened:
        assert opened.verify() == sha256

    path.write_bytes(path.read_bytes().replace(marker, b"?" + marker[1:]))
    with pytest.raises(HashMismatchError, match=sha256), open_package("acme", source, pins=pins):
        pass
    assert path.exists()


@pytest.mark.parametrize(
    ("site", "python"), [("lib/python3.9/site-packages", (3, 9)), ("target", None)]
)
def test_an_installed_source_knows_its_python(server, tmp_path, site, python):
    unzip_into(tmp_path / site, {"acme/__init__.py": ""})
    with open_package("acme", Source(origin=f"env:{tmp_path / site}")) as opened:
        assert opened.python == python
