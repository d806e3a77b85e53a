"""A damaged wheel in the cache is downloaded again, as it is for a build."""

import os

import pytest

from tests.support.specs import edit
from wheelmend.sources.cache import Cache


@pytest.mark.parametrize("pinned", [False, True], ids=["unpinned", "pinned"])
@pytest.mark.parametrize("version", ["1.0", "2.0"], ids=["the base", "the new release"])
def test_a_changed_byte_in_a_cached_wheel_is_healed(project, version, pinned):
    project.releases("LIMIT = 1\n", "LIMIT = 1\nOTHER = 3\n")
    project.patch(edit("replace", match="LIMIT = 1", code="LIMIT = 2"), versions=">=1")
    if pinned:
        project.json("pin", "acme", "--version", version)
    project.files(version)
    (cached,) = Cache().root.rglob(f"acme-{version}-*.whl")
    sound, times = cached.read_bytes(), cached.stat()
    damaged = bytearray(sound)
    damaged[sound.index(b"acme/core.py") + len("acme/core.py") + 3] ^= 1
    cached.write_bytes(damaged)
    os.utime(cached, ns=(times.st_atime_ns, times.st_mtime_ns))  # as a failing disk leaves it

    assert project.results() == ["carried"]
    assert project.core("2.0") == "LIMIT = 2\nOTHER = 3\n"
    assert not cached.exists() or cached.read_bytes() == sound  # a base may be read in parts
