"""Opening a package by its name alone, without a vendor."""

import pytest

from wheelmend.errors import InputError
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
