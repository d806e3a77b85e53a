"""A command that is killed leaves a vendor's old specs or its new ones, and never a mixture."""

import shutil
from itertools import count
from pathlib import Path

import pytest

from tests.support.kills import run_until
from tests.support.projects import replacement
from wheelmend import load_vendors
from wheelmend.errors import InputError

SPECS = Path("vendor_specs")
FOLDER = SPECS / "acme"


def importing(project):
    for name in "ab":
        diff = f"--- /dev/null\n+++ b/acme/{name}.py\n@@ -0,0 +1 @@\n+x = 1\n"
        Path(f"{name}.patch").write_text(diff)
    return ["import", "acme", "a.patch", "b.patch", "--version", "1"]


def importing_a_new_vendor(project):
    shutil.rmtree(FOLDER)
    return importing(project)


def amending(project):
    project.json("unpack", "acme", "--version", "1", "--out", "work")
    Path("work/acme/old.bin").write_bytes(b"\0old")
    project.json("capture", "acme", "data", "--edited", "work", "--summary", "Missing.")
    shutil.rmtree("work")
    project.json("unpack", "acme", "--version", "1", "--out", "work", "--patched")
    Path("work/acme/old.bin").unlink()
    Path("work/acme/new.bin").write_bytes(b"\0new")
    return ["capture", "acme", "data", "--edited", "work", "--amend"]


def rebasing(project):
    project.release("2", "LIMIT = 1\nLIMIT = 3\n")
    project.vendor(first=replacement("==1"), second=replacement("==1", "3", "4"))
    return ["rebase", "acme", "--version", "2"]


def fixing(project):
    project.release("2", "warnings.warn(os.sep)\n")
    return ["audit", "acme", "--version", "2", "--fix"]


def pinning(project):
    return ["pin", "acme", "--version", "1"]


def specs():
    return [dict(vendor.files) for vendor in load_vendors(SPECS)]


@pytest.fixture(autouse=True)
def vendor(project):
    project.release("1", "LIMIT = 1\nLIMIT = 3\n")
    project.vendor()


def restore_specs():
    for folder in (SPECS, "rebase-acme"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("saved", SPECS)


@pytest.mark.parametrize(
    "prepare", [importing, importing_a_new_vendor, amending, rebasing, fixing, pinning]
)
def test_the_specs_are_the_old_or_the_new(project, prepare):
    command = prepare(project)
    old = specs()
    shutil.copytree(SPECS, "saved")
    if prepare is amending:
        shutil.copytree("work", "saved-work")
    project.json(*command)
    new = specs()
    assert new != old

    for moment in count():
        restore_specs()
        if prepare is amending:
            shutil.copytree("saved-work", "work", dirs_exist_ok=True)
        if run_until(moment, *command, "--offline", events={"os.rename", "os.remove"}) >= 0:
            break
        assert specs() in (old, new)
    assert moment > 0
    assert specs() == new


def test_an_edit_made_after_the_kill_is_not_overwritten(project):
    command = importing(project)
    shutil.copytree(SPECS, "saved")
    for moment in count():
        restore_specs()
        assert run_until(moment, *command, events={"os.rename"}) < 0
        if (FOLDER / "a.toml").exists():
            break
    (FOLDER / "b.toml").write_text("mine")
    with pytest.raises(InputError, match="edited since"):
        specs()
    (FOLDER / "b.toml").rename("mine.toml")
    assert b"acme/b.py" in specs()[0]["b.toml"]
