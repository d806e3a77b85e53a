import io
import random
import struct
import zipfile

import pytest
from packaging.tags import Tag
from packaging.version import Version

from tests.support.sampling import cases
from tests.support.wheels import make_wheel, sha256_of, wheel_files
from tests.wheels.mending import FILES, METADATA, Warnings, mend, python_output
from wheelmend.errors import InputError, WheelmendError
from wheelmend.wheels import limits
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.reader import open_wheel, read_wheel

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


def refusal(path, **options):
    with pytest.raises(InputError) as caught, open_wheel(path, **options) as wheel:
        wheel.verify()
    assert caught.value.where
    assert caught.value.hint
    return caught.value


def overwrite(path, marker, offset, new):
    data = bytearray(path.read_bytes())
    start = data.index(marker) + offset
    data[start : start + len(new)] = new
    path.write_bytes(data)


@pytest.mark.parametrize("method", METHODS)
def test_a_wheel_maps_paths_to_bytes(tmp_path, method):
    files = {**FILES, "acme/": "", "acme/run": "#!/bin/sh", "acme/zeros": bytes(3 << 20), "é": ""}
    path = make_wheel(tmp_path, files, executable=["acme/run"], compression=method)
    with open_wheel(path) as wheel:
        assert dict(wheel) == wheel_files(path)
        assert (wheel.name, wheel.version, wheel.filename) == ("acme", Version("1.0"), path.name)
        assert wheel.tags == {Tag("py3", "none", "any")}
        assert [name for name in wheel if wheel.is_executable(name)] == ["acme/run"]
        assert wheel.verify() == sha256_of(path)


def test_an_archive_comment_is_skipped(upstream):
    with zipfile.ZipFile(upstream, "a") as archive:
        archive.comment = b"c" * 60
    with open_wheel(upstream) as wheel:
        assert dict(wheel) == wheel_files(upstream)


def test_a_stream_is_read_only_where_asked(tmp_path):
    path = make_wheel(tmp_path, {**FILES, "acme/big": random.Random(0).randbytes(200_000)})

    class Counting(io.BytesIO):
        total = 0

        def read(self, size):
            data = super().read(min(size, 50))
            self.total += len(data)
            return data

    stream = Counting(path.read_bytes())
    wheel = read_wheel(stream, path.name)
    assert "acme/big" in wheel
    assert wheel["acme/core.py"] == b"state = 'broken'\n"
    assert stream.total < 700


@pytest.mark.parametrize(
    ("files", "message"),
    [
        *[
            ({name: ""}, "not safe")
            for name in ["/etc/x", "../x", "a/../../x", "a\\b", "C:/x", "a//b", "./a", "a\x1b[2J"]
        ],
        ({"acme/core.py/x": "", "acme/core.py.bak": ""}, "both a file and a folder"),
        ({"other-1.0.dist-info/METADATA": ""}, "several .dist-info"),
        ({"acme-1.0.data/data/a": "", "Acme-1.0.data/data/b": ""}, "several .data"),
        ({METADATA: None}, "has no acme-1.0.dist-info/METADATA"),
        ({"acme-1.0.dist-info/WHEEL": "Wheel-Version: 2.0\n"}, "only 1.x"),
        ({METADATA: "Name: other\nVersion: 1.0\n"}, "METADATA says 'other' 1.0"),
        ({METADATA: "Name: acme\nVersion: 2.0\n"}, "METADATA says 'acme' 2.0"),
        ({METADATA: "Name: acme\n\nVersion: 1.0\n"}, "invalid version"),
    ],
)
def test_unsound_contents_are_refused(tmp_path, files, message):
    assert message in refusal(make_wheel(tmp_path, {**FILES, **files})).what


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acme.whl", "not a wheel's file name"),
        ("other-1.0-py3-none-any.whl", "is named for other"),
        ("acme-1.1-py3-none-any.whl", "is named for acme 1.1"),
    ],
)
def test_a_renamed_file_is_refused(upstream, name, message):
    assert message in refusal(upstream.rename(upstream.with_name(name))).what


def test_a_local_version_in_the_file_name_alone_is_accepted(upstream):
    renamed = upstream.rename(upstream.with_name("acme-1.0+cu12-py3-none-any.whl"))
    with open_wheel(renamed) as wheel:
        assert wheel.version == Version("1.0+cu12")


def test_files_that_are_no_wheels_are_refused(upstream):
    assert "No such file" in refusal(upstream.with_name("gone.whl")).what
    assert "Is a directory" in refusal(upstream.parent).what
    for content in (upstream.read_bytes()[:-30], b"<html>", b""):
        upstream.write_bytes(content)
        assert "not a ZIP file" in refusal(upstream).what
    zipfile.ZipFile(upstream, "w").close()
    assert "has no .dist-info" in refusal(upstream).what


def test_duplicate_names_are_refused(upstream):
    with zipfile.ZipFile(upstream, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("acme/core.py", "")
    assert "two members are named acme/core.py" in refusal(upstream).what


@pytest.mark.parametrize(
    ("marker", "offset", "new", "message"),
    [
        (b"PK\1\2", 8, b"\1", "is encrypted"),
        (b"PK\1\2", 10, b"\x5d", "compression method 93"),
        (b"PK\1\2", 16, b"crc!", "fails its CRC check"),
        (b"PK\1\2", 20, b"\xff", "overlaps"),
        (b"PK\1\2", 24, b"\1", "fails its CRC check"),
        (b"PK\3\4", 30, b"X", "header of acme/__init__.py is garbled"),
    ],
)
def test_damage_is_refused(upstream, marker, offset, new, message):
    overwrite(upstream, marker, offset, new)
    assert message in refusal(upstream).what


def test_members_of_a_vouched_file_are_not_read(upstream):
    overwrite(upstream, b"PK\1\2", 16, b"crc!")
    with open_wheel(upstream, checked_sha256=sha256_of(upstream)) as wheel:
        assert wheel.verify() == sha256_of(upstream)


def test_a_wrong_record_hash_is_reported_once_and_corrected(tmp_path, out):
    def swap(rows):
        rows[0][1] = rows[1][1]
        return rows

    warnings = Warnings()
    mended = mend(make_wheel(tmp_path, FILES, record=swap), out, reporter=warnings)
    (warning,) = warnings.seen
    assert "wrong hash for acme/__init__.py" in warning
    audit_wheel(mended.path)


@pytest.mark.parametrize("method", METHODS)
def test_fuzzed_archives_raise_only_our_errors(tmp_path, method):
    plain = make_wheel(tmp_path, {**FILES, "acme/": ""}, compression=method)
    dice = random.Random(method)
    refused = 0
    for seed in (plain, mend(plain, tmp_path / "first").path):
        original = seed.read_bytes()
        directory = original.index(b"PK\1\2")
        for _ in range(cases(150)):
            data = bytearray(original)
            for _ in range(dice.randint(1, 3)):
                start = dice.randrange(dice.choice([0, directory]), len(original))
                junk = dice.choice([dice.randbytes(1), b"\xff" * 4, b"\0" * 2, b"/"])
                data[start : start + dice.choice([len(junk)] * 9 + [0])] = junk
            seed.write_bytes(data)
            try:
                mended = mend(seed, tmp_path / "dist")
            except WheelmendError:
                refused += 1
            else:
                audit_wheel(mended.path)
    assert 0 < refused < 2 * cases(150)


def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    def claiming(folder, count, length):
        path = make_wheel(tmp_path / folder, FILES)
        with path.open("wb") as file:
            file.seek(length)
            file.write(struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, *[0] * 4, count, count, length, 0))
            file.write(struct.pack("<4sLQL", b"PK\6\7", 0, length, 1) + b"PK\5\6" + bytes(18))
        return path

    def expanding(folder, size):
        path = make_wheel(tmp_path / folder, {METADATA: "x"})
        overwrite(path, b"PK\1\2", 24, struct.pack("<L", size))
        return path

    rows = {"acme-1.0.dist-info/RECORD": b"\n" * (limits.MAX_RECORD_LINES + 1)}
    cases = {
        "number of members": claiming("a", limits.MAX_MEMBERS + 1, 100),
        "directory's size": claiming("b", 5, 1 << 30),
        "unpacked size": expanding("c", 3 << 30),
        f"size in bytes of {METADATA}": expanding("d", 500 << 20),
        "length of RECORD": make_wheel(tmp_path / "e", rows),
    }
    code = """
import resource
from wheelmend.errors import InputError
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
for path in sys.argv[1:]:
    try:
        open_wheel(path).verify()
    except InputError as error:
        print(error.what)
"""
    messages = python_output(code, *cases.values()).splitlines()
    for expected, message in zip(cases, messages, strict=True):
        assert expected in message
        assert "past the limit" in message


@pytest.mark.parametrize("length", [0, 28, 29, 500])
def test_packed_bytes_are_found_past_an_extra_field_of_any_length(tmp_path, length):
    path = make_wheel(tmp_path, {"acme/__init__.py": ""})
    info = zipfile.ZipInfo("acme/last.txt")
    info.extra = b"\xfe\xca" + length.to_bytes(2, "little") + bytes(length)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(info, b"stored as it is")

    with open_wheel(path) as wheel:
        assert (
            b"".join(wheel.archive.packed_pieces(wheel.members[info.filename]))
            == b"stored as it is"
        )
