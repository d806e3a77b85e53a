"""`upgrade`: a rebase that ends with the default release and its pins."""

import pytest

import wheelmend
from tests.support.installs import unzip_into
from tests.support.specs import edit
from tests.support.wheels import make_wheel

CORE = "def size():\n    return 1\n"
CHECK = "def test_it():\n    from acme import core\n    assert core.size() == 2\n"


@pytest.fixture
def project(project):
    project.release("1.0", CORE)
    project.patch(edit("replace", match="return 1", code="return 2"))
    project.write("vendor.toml", 'format = 2\npackage = "acme"\ndefault_version = "1.0"  # Why.\n')
    return project


def settings():
    return wheelmend.load_vendor("acme").settings


def upgrade(project, *arguments, status=0):
    return project.json("upgrade", *arguments, status=status)["upgrades"]


def test_the_newest_final_release_becomes_the_default_once(project):
    for version in ("2.0", "3.0rc1", "2.0+mend.1.h0123abcd"):
        project.release(version, CORE)
    project.server.add(make_wheel("yanked", {"acme/core.py": CORE}, version="2.5"), yanked=True)
    (report,) = upgrade(project)
    assert (report["version"], report["todo"], len(report["written"])) == ("2.0", [], 2)
    assert (settings().default_version, settings().pins) == ("2.0", {})
    assert b"# Why." in project.folder()["vendor.toml"]
    assert project.json("build", "acme")["upstream_version"] == "2.0"

    before = project.folder()
    again = project.run("upgrade")
    assert (again.exit_code, again.stdout) == (0, "Nothing to move: acme is at acme 2.0 already.\n")
    assert project.folder() == before


def test_a_default_that_is_newer_than_every_final_release_stays(project):
    project.release("2.0rc1", CORE)
    upgrade(project, "acme", "--version", "2.0rc1")
    assert upgrade(project)[0]["is_current"]
    assert settings().default_version == "2.0rc1"


def test_continue_finishes_an_upgrade_with_its_pins(project):
    project.json("pin", "acme")
    wheel = project.release("2.0", CORE.replace("1", "5"))
    before = project.folder()
    stopped = project.run("upgrade", "--markdown")
    assert (stopped.exit_code, project.folder()) == (1, before)
    assert "### Conflicts" in stopped.stdout
    assert "wheelmend rebase acme --continue" in stopped.stdout

    hint = upgrade(project, status=2)[0]["error"]["hint"]
    assert "`wheelmend rebase acme --continue`" in hint

    (project.work / "acme/core.py").write_text(CORE.replace("1", "6"))
    finished = project.run("rebase", "acme", "--continue", "--markdown")
    assert "| fix | 1.0 | 1 merged |" in finished.stdout
    assert (settings().default_version, wheel.name in settings().pins) == ("2.0", True)


def test_a_failed_check_keeps_the_default_so_that_the_next_run_fails_too(project):
    project.release("2.0", CORE + "\n\nsize = lambda: 1\n")
    project.write("fix_check.py", CHECK)
    for _ in range(2):
        failed = project.run("upgrade", "--markdown")
        assert (failed.exit_code, settings().default_version) == (1, "1.0")
        assert "## Move acme to acme 2.0" in failed.stdout
        assert "### Failed" in failed.stdout


def test_a_patch_that_cannot_be_moved_fails_it(project):
    project.release("2.0", CORE)
    source_edit = edit("replace", file="setup.py", match="1", code="2", before_build=True)
    project.patch(source_edit, name="flags")
    assert upgrade(project, status=1)[0]["error"]["kind"] == "left_behind"
    assert settings().default_version is None


def test_an_environment_gives_the_version_and_the_vendors(project):
    for version in ("2.0", "3.0"):
        project.release(version, CORE)
    unzip_into(project.root / "site", {"acme/core.py": CORE}, version="2.0")
    other = project.vendor(name="other", fix=project.spec())
    other.write_text(other.read_text().replace("acme", "absent"))
    assert [report["version"] for report in upgrade(project, "--from", "env:site")] == ["2.0"]
    assert settings().default_version == "2.0"
    assert upgrade(project, "--from", "env:site")[0]["is_current"]
    upgrade(project, "other", "--from", "env:site", status=2)


def test_a_build_that_no_index_has_is_pinned_and_is_no_default(project):
    project.json("pin", "acme")
    wheel = make_wheel("own", {"acme/core.py": CORE}, version="2.0")
    upgrade(project, "--from", wheel)
    assert (settings().default_version, wheel.name in settings().pins) == ("1.0", True)


def test_one_vendors_failure_does_not_stop_the_next(project):
    project.release("2.0", CORE)
    project.vendor(name="a_broken", fix="summary = 1")
    broken, moved = upgrade(project, status=2)
    assert (broken["error"]["kind"], moved["version"]) == ("invalid_spec", "2.0")


def test_builds_that_no_index_has_move_from_one_environment_to_another(project):
    project.server.files.clear()
    unzip_into(project.root / "old", {"acme/core.py": CORE}, version="1.0")
    unzip_into(project.root / "new", {"acme/core.py": CORE}, version="2.0")
    unzip_into(project.root / "unrelated", {"other/core.py": CORE}, name="other")
    upgrade(project, "--from", "env:new", "--base-from", "env:unrelated", status=2)
    (report,) = upgrade(project, "--from", "env:new", "--base-from", "env:old")
    assert (report["version"], report["bases"]) == ("2.0", {"fix": "1.0"})


def test_a_vendor_with_a_source_hint_is_looked_up_only_for_a_named_version(project):
    project.release("2.0", CORE)
    project.write("vendor.toml", 'format = 2\npackage = "acme"\nsource_hint = "In the image."\n')
    assert upgrade(project) == []
    assert "stranger" in upgrade(project, "acme", status=2)[0]["error"]["what"]
    assert upgrade(project, "--version", "2.0")[0]["version"] == "2.0"


@pytest.mark.parametrize("base", [[], ["--base-from", "env:old"]], ids=["no base", "a base"])
@pytest.mark.parametrize("hint", ["", "source_hint = 'Ours.'\n"], ids=["no hint", "a hint"])
def test_a_namesake_on_the_index_never_becomes_the_default(project, hint, base):
    project.release("2.0", "STRANGER = True\n")
    project.write("vendor.toml", f'format = 2\npackage = "acme"\n{hint}')
    unzip_into(project.root / "old", {"acme/core.py": CORE}, version="1.0")
    unzip_into(project.root / "new", {"acme/core.py": CORE}, version="2.0")
    before = project.folder()["vendor.toml"]
    assert upgrade(project, "--from", "env:new", *base)[0]["bases"] == {"fix": "1.0"}
    assert upgrade(project, "--from", "env:new", *base)[0]["is_current"]
    assert project.folder()["vendor.toml"] == before
    assert bool(project.server.requests) != bool(hint and base)
