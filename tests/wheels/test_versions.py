import re

import pytest
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tests.support.wheels import make_wheel, wheel_files
from tests.wheels.mending import FILES, FIX, METADATA, mend
from wheelmend.formats.filename import WheelName
from wheelmend.formats.headers import with_header
from wheelmend.wheels.changes import mended_name


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1.0", "1.0+mend.2.h00123456"),
        ("0.6.3+corex.3.2.3", "0.6.3+corex.3.2.3.mend.2.h00123456"),
        ("1!2.0rc1.dev3", "1!2.0rc1.dev3+mend.2.h00123456"),
    ],
)
def test_the_suffix_sorts_above_upstream(version, expected):
    name = WheelName("acme", Version(version), "", "py3-none-any")
    mended = mended_name(name, "00123456", revision=2, keep_version=False).version
    assert str(mended) == expected
    assert mended > Version(version)


def test_only_the_metadata_gets_the_version(upstream, out):
    mended = mend(upstream, out)
    assert re.fullmatch(r"1\.0\+mend\.1\.h[0-9a-f]{8}", str(mended.version))
    files = wheel_files(mended.path)
    assert files["acme/__init__.py"] == b"__version__ = '1.0'\n"
    expected = wheel_files(upstream)[METADATA].replace(b"1.0", str(mended.version).encode())
    assert files[f"acme-{mended.version}.dist-info/METADATA"] == expected


@pytest.mark.parametrize("build", [None, "7zz"])
def test_keep_version_raises_the_build_tag(tmp_path, out, build):
    upstream = make_wheel(tmp_path, FILES, version="2.5.1+cu118", build=build)
    mended = mend(upstream, out, keep_version=True)
    _, version, tag, _ = parse_wheel_filename(mended.path.name)
    assert version == mended.version == Version("2.5.1+cu118")
    assert tag > parse_wheel_filename(upstream.name)[2]
    wheel = wheel_files(mended.path)["acme-2.5.1+cu118.dist-info/WHEEL"].decode()
    assert re.findall("Build: (.*)", wheel) == [f"{tag[0]}{tag[1]}"]


def test_upstreams_build_tag_and_tags_stay(tmp_path, out):
    mended = mend(make_wheel(tmp_path, FILES, build="3", tag="py2.py3-none-any"), out)
    assert mended.path.name == f"acme-{mended.version}-3-py2.py3-none-any.whl"


def test_every_kind_of_change_moves_the_digest(tmp_path, out):
    upstream = make_wheel(tmp_path, FILES, entry_points="[a]\nx = y\n[b]\n")
    metadata = wheel_files(upstream)[METADATA]
    variants = [
        (FIX, {}),
        (FIX, {"acme/core.py": True}),
        ({}, {"acme/core.py": True}),
        ({"acme/core.py": b""}, {}),
        ({"acme/core.py": None}, {}),
        ({"acme/other.py": FIX["acme/core.py"]}, {}),
        ({METADATA: metadata + b"Requires-Dist: a\n"}, {}),
        ({METADATA: metadata + b"Requires-Dist: b\n"}, {}),
        ({"acme-1.0.dist-info/entry_points.txt": b"[a]\n[b]\nx = y\n"}, {}),
        ({"acme-1.0.dist-info/entry_points.txt": b"[a]\n[b]\n[c]\nx = y\n"}, {}),
    ]
    versions = {mend(upstream, out, files, executable=modes).version for files, modes in variants}
    assert len(versions) == len(variants)


def test_the_digest_ignores_how_upstream_was_packed(tmp_path, out):
    plain = mend(make_wheel(tmp_path, FILES), out).version
    files = FILES | {"acme/__pycache__/core.cpython-311.pyc": "", "acme/": ""}
    assert mend(make_wheel(tmp_path, files, dist_info="Acme-1.0.dist-info"), out).version == plain


def test_a_file_that_no_patch_changes_moves_the_digest(tmp_path, out):
    others = [{}, {"acme/x.so": "1"}, {"acme/x.so": "2"}, {"acme/y.so": "2"}]
    assert len({mend(make_wheel(tmp_path, FILES | other), out).version for other in others}) == 4


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        (b"A: \xff\r\nkey:1\r\n\r\nKey: 1\n", "2", b"A: \xff\r\nkey:2\r\n\r\nKey: 1\n"),
        (b"A: x\n Key: 1\n \nB-Key: 1\nKey: 1", "2", b"A: x\n Key: 1\n \nB-Key: 1\nKey: 2"),
        (b"A: x\r\n\r\nKey: 1\n", "2", b"A: x\r\nKey: 2\r\n\r\nKey: 1\n"),
        (b"A: x", "2", b"A: x\nKey: 2\n"),
        (b"Key: 1\nA: x\n", "", b"A: x\n"),
    ],
)
def test_a_header_is_edited_as_bytes(before, value, after):
    assert with_header(before, "Key", value) == after
