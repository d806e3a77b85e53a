"""Files are written whole or not at all."""

import errno

import pytest

from wheelmend.disk import locked, write_file, write_files
from wheelmend.errors import InputError


def test_a_failure_halfway_leaves_the_old_file(tmp_path):
    def breaking_off():
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    write_file(tmp_path / "file", b"old")
    with pytest.raises(InputError, match="no room here"):
        write_file(tmp_path / "file", breaking_off())
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_a_file_and_a_folder_can_trade_places(tmp_path):
    write_files(tmp_path, {"a": b"1", "b/c": b"2"})
    write_files(tmp_path, {"a/c": b"3", "b": b"4", "a": None, "b/c": None})
    assert [(tmp_path / name).read_bytes() for name in ("a/c", "b")] == [b"3", b"4"]


@pytest.mark.parametrize(
    ("before", "executable", "after"),
    [(0o750, None, 0o750), (0o640, True, 0o750), (0o750, False, 0o640)],
    ids=["kept", "set", "cleared"],
)
def test_a_replaced_file_keeps_its_mode_but_for_the_execute_bits(
    tmp_path, before, executable, after
):
    (tmp_path / "file").touch()
    (tmp_path / "file").chmod(before)
    write_file(tmp_path / "file", b"new", executable=executable)
    assert (tmp_path / "file").stat().st_mode & 0o777 == after


def test_a_hard_link_keeps_the_old_content(tmp_path):
    write_file(tmp_path / "file", b"old")
    (tmp_path / "link").hardlink_to(tmp_path / "file")
    write_file(tmp_path / "file", b"new")
    assert (tmp_path / "link").read_bytes() == b"old"


def test_the_holder_of_a_folders_lock_can_write_into_it(tmp_path):
    with locked(tmp_path):
        write_file(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
