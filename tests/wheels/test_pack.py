import pytest

from tests.support.wheels import wheel_files
from tests.wheels.mending import METADATA, names_in
from wheelmend.errors import InputError
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.pack import pack_wheel
from wheelmend.wheels.reader import open_wheel

WHEEL = b"Wheel-Version: 1.0\nBuild: 2\nTag: py3-none-any\nTag: py2-none-any\n"
BASE = [
    (METADATA, b"Name: Acme\nVersion: 1.0\n", False),
    ("acme-1.0.dist-info/WHEEL", WHEEL, False),
]


def test_files_and_bytes_become_the_same_sound_wheel(tmp_path):
    content = bytes(range(256)) * 9000
    (tmp_path / "tool").write_bytes(content)
    stale = ("acme-1.0.dist-info/RECORD", b"gone.py,,", False)
    packed = pack_wheel(iter([("a,b", tmp_path / "tool", True), *BASE, stale]), tmp_path / "a")
    assert names_in(tmp_path / "a") == ["acme-1.0-2-py2.py3-none-any.whl"]
    assert audit_wheel(packed).file_count == 4
    assert wheel_files(packed)["a,b"] == content
    with open_wheel(packed) as wheel:
        assert wheel.is_executable("a,b")
    again = pack_wheel([("a,b", content, True), *BASE], tmp_path / "b")
    assert again.read_bytes() == packed.read_bytes()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([*BASE, BASE[0]], "twice"),
        ([*BASE, ("../x", b"", False)], "not safe"),
        ([*BASE, ("a", b"", False), ("a/b", b"", False)], "both a file and a folder"),
        (BASE[:1], "METADATA and WHEEL"),
        ([BASE[0], (BASE[1][0], b"", False)], "no Tag"),
        ([(METADATA, b"Name: ../x\nVersion: 1\n", False), BASE[1]], "not a wheel's file name"),
    ],
)
def test_files_that_make_no_wheel_are_refused(out, files, message):
    with pytest.raises(InputError, match=message):
        pack_wheel(files, out)
    assert names_in(out) == []


def test_a_missing_file_is_named(tmp_path, out):
    with pytest.raises(InputError, match="gone: is not a regular file"):
        pack_wheel([*BASE, ("x", tmp_path / "gone", False)], out)
