import hashlib

import pytest

from tests.support.wheels import make_wheel, sha256_of, wheel_files
from tests.wheels.mending import FILES, FIX, Warnings, mend, plan_of
from wheelmend.errors import InputError
from wheelmend.formats.protected import stand_in_for
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.pack import pack_wheel
from wheelmend.wheels.reader import open_wheel
from wheelmend.wheels.undo import restore_upstream
from wheelmend.wheels.writer import write_mended

CHANGES = {**FIX, "acme/new.py": b"new", "acme/gone.py": None, "Acme-1.0.data/purelib/x.py": b"2"}
MODES = {"acme/__init__.py": True, "acme/core.py": False}


@pytest.fixture
def upstream(tmp_path):
    files = {
        **FILES,
        "acme/": "",
        "acme/gone.py": "gone",
        "acme/core.pyc": "bytecode",
        "Acme-1.0.data/purelib/x.py": "1",
        "Acme-1.0.dist-info/RECORD.jws": "signature",
    }
    return make_wheel(tmp_path, files, dist_info="Acme-1.0.dist-info", executable=["acme/core.py"])


def repacked(mended, folder, edit):
    files = wheel_files(mended)
    edit(files)
    return pack_wheel([(path, data, False) for path, data in files.items()], folder)


def test_a_wheel_without_a_record_is_returned_as_it_is(upstream):
    with open_wheel(upstream) as wheel:
        assert restore_upstream(wheel) is wheel


@pytest.mark.parametrize("keep_version", [False, True])
def test_everything_is_restored_but_the_content_of_deleted_files(upstream, out, keep_version):
    mended = mend(upstream, out, CHANGES, executable=MODES, keep_version=keep_version)
    with restore_upstream(open_wheel(mended.path)) as wheel:
        expected = wheel_files(upstream)
        for path in ("acme/gone.py", "acme/core.pyc"):
            expected[path] = stand_in_for(hashlib.sha256(expected[path]).hexdigest())
        assert dict(wheel) == expected
        assert [path for path in wheel if wheel.is_executable(path)] == ["acme/core.py"]
        assert (str(wheel.version), wheel.dist_info) == ("1.0", "Acme-1.0.dist-info")
        assert (wheel.filename, wheel.verify()) == (upstream.name, sha256_of(upstream))


@pytest.mark.parametrize("keep_version", [False, True])
@pytest.mark.parametrize("changes", [CHANGES, {"acme/core.py": b"other", "acme/gone.py": None}])
def test_mending_a_mended_wheel_equals_mending_upstream(tmp_path, upstream, changes, keep_version):
    first = mend(upstream, tmp_path / "a", CHANGES, executable=MODES, keep_version=keep_version)
    again = mend(first.path, tmp_path / "a", changes).path
    direct = mend(upstream, tmp_path / "b", changes).path
    assert (again.name, again.read_bytes()) == (direct.name, direct.read_bytes())


@pytest.mark.parametrize("changes", [{}, {"acme/gone.py": b"new"}], ids=["left", "replaced"])
def test_a_stand_in_never_gets_into_a_wheel(tmp_path, upstream, out, changes):
    first = mend(upstream, tmp_path / "first", CHANGES).path
    with pytest.raises(InputError, match="only its hash"):
        mend(first, out, FIX | changes)
    with restore_upstream(open_wheel(first)) as wheel:
        moved = {"acme/gone.py": None, "acme/moved.py": wheel["acme/gone.py"]}
    with pytest.raises(InputError, match="only its hash"):
        mend(first, out, moved)


def test_suffixes_cannot_stack(upstream, out):
    with open_wheel(mend(upstream, out).path) as wheel, pytest.raises(InputError, match="undone"):
        write_mended(wheel, plan_of({"x": b""}), out)


def test_an_installed_copy_is_restored(tmp_path, upstream, out):
    mended = mend(upstream, out, CHANGES)

    def install(files):
        files["x.py"] = files.pop(f"acme-{mended.version}.data/purelib/x.py")

    with restore_upstream(open_wheel(repacked(mended.path, tmp_path / "env", install))) as wheel:
        assert (wheel["x.py"], wheel["acme/core.py"]) == (b"1", b"state = 'broken'\n")


def test_later_edits_are_kept_with_a_warning(tmp_path, upstream, out):
    mended = mend(upstream, out, CHANGES)
    metadata = f"acme-{mended.version}.dist-info/METADATA"

    def edit(files):
        files["acme/core.py"] = b"by hand"
        files[metadata] += b"Requires-Dist: extra\n"

    warnings, edited = Warnings(), repacked(mended.path, tmp_path / "env", edit)
    with restore_upstream(open_wheel(edited), reporter=warnings) as wheel:
        assert (wheel["acme/core.py"], "acme/new.py" in wheel) == (b"by hand", False)
        again = write_mended(wheel, plan_of({"acme/gone.py": None}), out)
    (warning,) = warnings.seen
    assert "acme/core.py" in warning
    assert str(again.version).count("mend") == 1
    audit_wheel(again.path)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("/originals/", lambda _: b"altered", "missing or altered"),
        ("record.json", lambda _: b"{", "damaged"),
        ("record.json", lambda text: text.replace(b'"format": 2', b'"format": 3'), "Upgrade"),
        ("record.json", lambda text: text.replace(b'"Acme-1.0.dist', b'"../x.dist'), "not safe"),
        ("record.json", lambda text: text.replace(b'"1.0"', b'"one"'), "invalid version"),
    ],
)
def test_a_damaged_record_is_refused(tmp_path, upstream, out, part, change, message):
    def edit(files):
        files.update({path: change(data) for path, data in files.items() if part in path})

    damaged = repacked(mend(upstream, out).path, tmp_path / "env", edit)
    with open_wheel(damaged) as wheel, pytest.raises(InputError, match=message):
        restore_upstream(wheel)
