import errno

import pytest

from tests.support.projects import backport, replacement
from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel, sha256_of
from wheelmend.workflows import vendors


def pins():
    return vendors.load_vendor("acme").pins


def test_the_default_version_and_every_donor_are_pinned(project):
    project.vendor("default_version = '1.0'", extra=backport("==1.0", "2.0"))
    files = [
        project.release("1.0", tag="cp310-cp310-linux_aarch64"),
        project.release("1.0", tag="cp310-cp310-linux_x86_64"),
        project.release("2.0"),
    ]
    project.release("3.0")
    assert project.run("pin", "acme").exit_code == 0
    assert pins() == {file.name: sha256_of(file) for file in files}
    assert not project.server.file_requests


def test_a_second_run_leaves_the_file_alone(project):
    path, wheel = project.vendor(), project.release("1.0")
    expected = {wheel.name: sha256_of(wheel)}
    assert project.json("pin", "acme", "--version", "1")["added"] == expected
    before = path.stat()
    again = project.json("pin", "acme", "--version", "1")
    assert (again["added"], again["kept"], path.stat().st_ino) == ({}, expected, before.st_ino)


@pytest.mark.parametrize(
    ("newline", "encoding"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "utf-16")],
)
def test_comments_line_endings_and_the_mode_are_kept(project, newline, encoding):
    path, wheel = project.vendor(), project.release("1.0")
    text = (
        f"# für uns\nformat = 1\npackage='acme'  # why\n\n[pins]\n# old\n'a.whl' = '{'0' * 64}'\n"
    )
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    path.chmod(0o640)
    project.run("pin", "acme", "--version", "1.0")
    text += f'"{wheel.name}" = "{sha256_of(wheel)}"\n'
    assert path.read_bytes() == text.replace("\n", newline).encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("table", ["pins = {{ {} }}", "pins.{}\nrevision = 2", "[pins]\r\n{}"])
def test_pins_may_be_spelled_in_any_form_of_toml(project, table):
    path, wheel = project.vendor(table.format(f"'a.whl' = '{'0' * 64}'")), project.release("1.0")
    path.write_bytes(path.read_bytes().rstrip())
    project.run("pin", "acme", "--version", "1.0")
    assert pins() == {"a.whl": "0" * 64, wheel.name: sha256_of(wheel)}


def test_a_changed_hash_is_refused_and_nothing_is_written(project):
    wheel = project.release("1.0")
    project.release("1.0", tag="py2-none-any")
    path = project.vendor(f"[pins]\n'{wheel.name}' = '{'0' * 64}'")
    before = path.read_bytes()
    result = project.run("pin", "acme", "--version", "1.0")
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert "0" * 64 in result.stderr
    assert sha256_of(wheel) in result.stderr


def test_local_files_are_pinned_without_the_index(project):
    project.vendor()
    files = [make_wheel("in", {"acme/core.py": ""}, version="1.0+npu"), make_sdist("in", {})]
    for file in files:
        project.run("pin", "acme", "--from", file)
    assert pins() == {file.name: sha256_of(file) for file in files}
    assert not project.server.requests


def test_a_mended_wheel_is_not_pinned(project):
    project.vendor(limit=replacement("==1.0"))
    upstream = project.release("1.0")
    mended = project.json("build", "acme", "--from", upstream, "--no-test")["wheel"]
    result = project.run("pin", "acme", "--from", mended)
    assert (result.exit_code, pins()) == (2, {})
    assert f"Pin {upstream.name} instead" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to pin"),
        (["--version", "9"], "nearest versions are 1.0"),
        (["--version", "one"], "not a version"),
        (["--from", "absent.whl"], "does not exist"),
        (["--from", "other-1.0-py3-none-any.whl"], "not named like a wheel or an sdist of acme"),
        (["--from", "other-1.0-py3-none-any.whl", "--version", "1"], "exclude each other"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(project, arguments, message):
    project.vendor()
    project.release("1.0")
    make_wheel(".", {}, name="other")
    result = project.run("pin", "acme", *arguments)
    assert (result.exit_code, pins()) == (2, {})
    assert message in result.stderr


def test_a_full_disk_loses_nothing(project, monkeypatch):
    def no_room(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path, sdist = project.vendor(), make_sdist("in", {})
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", no_room)
    assert "No space left" in project.run("pin", "acme", "--from", sdist).stderr
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_the_packaged_specs_are_never_written(project, monkeypatch):
    project.vendor()
    project.release("1.0")
    packaged = (project.root / "vendor_specs").rename(project.root / "packaged")
    monkeypatch.setattr(vendors, "PACKAGED_SPECS", packaged)
    result = project.run("pin", "acme", "--version", "1.0")
    assert (result.exit_code, pins()) == (2, {})
    assert "Copy it into ./vendor_specs" in result.stderr
