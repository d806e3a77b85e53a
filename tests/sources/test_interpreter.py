import sys

import pytest

from wheelmend.errors import InputError
from wheelmend.sources.interpreter import find_interpreter


@pytest.fixture
def python(tmp_path, monkeypatch):
    """The interpreter of a virtual environment in the home folder, which is the working one."""
    link = tmp_path / "venv/bin/python"
    link.parent.mkdir(parents=True)
    link.symlink_to(sys.executable)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "venv/bin")
    return link


@pytest.mark.parametrize(
    "name", ["python", "venv", "venv/", "./venv", "~/venv", "venv/bin/python", "~/venv/bin/python"]
)
def test_each_way_to_name_an_interpreter_gives_the_link_and_not_its_target(python, name):
    assert find_interpreter(name) == str(python)


def test_a_program_in_the_working_folder_comes_after_a_command(python, tmp_path):
    for name in ("python", "other"):
        (tmp_path / name).symlink_to(sys.executable)
    assert find_interpreter("python") == str(python)
    assert find_interpreter("./python") == str(tmp_path / "python")
    assert find_interpreter("other") == str(tmp_path / "other")


@pytest.mark.parametrize("name", ["pyhton", "venv/bin", "notes.txt", "~no-such-user/venv"])
def test_a_name_that_leads_to_no_program_is_reported_with_its_option(python, tmp_path, name):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="no such program") as caught:
        find_interpreter(name, option="BUILD_PYTHON")
    assert caught.value.where == f"BUILD_PYTHON {name}"


def test_an_empty_name_does_not_mean_the_working_folder(python, monkeypatch):
    monkeypatch.chdir("venv")
    with pytest.raises(InputError, match="no such program"):
        find_interpreter("")
