"""Files are written whole or not at all."""

import errno

import pytest

from wheelmend.disk import locked, write_file, write_files
from wheelmend.errors import InputError


def test_a_failure_in_a_later_file_changes_none(tmp_path):
    def breaking_off():
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    write_file(tmp_path / "first", b"old")
    with pytest.raises(InputError, match="no room here"):
        write_files(tmp_path, {"first": b"new", "below/second": breaking_off()})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"first": b"old"}


@pytest.mark.parametrize(
    ("before", "executable", "after"),
    [(0o750, None, 0o750), (0o640, {"file": True}, 0o750), (0o750, {"file": False}, 0o640)],
    ids=["kept", "set", "cleared"],
)
def test_a_replaced_file_keeps_its_mode_but_for_the_execute_bits(
    tmp_path, before, executable, after
):
    (tmp_path / "file").touch()
    (tmp_path / "file").chmod(before)
    write_files(tmp_path, {"file": b"new"}, executable=executable)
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
