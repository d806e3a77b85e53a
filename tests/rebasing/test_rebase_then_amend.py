"""`capture --amend` on the specs that a series has after some upgrades."""

from hashlib import sha256

from tests.support.specs import edit

CORE = "def size():\n    return 1\n\n\ndef name():\n    return 'a'\n"


def amend(project, *changes, path="acme/core.py", version="2.0", status=0):
    project.json("unpack", "acme", "--version", version, "--through", "fix", "--out", "work")
    file = project.root / "work" / path
    for old, new in changes:
        file.write_text(file.read_text().replace(old, new))
    result = project.run("capture", "acme", "fix", "--edited", "work", "--amend")
    assert result.exit_code == status, result.stderr
    return result


def test_each_amended_edit_keeps_its_own_range(project):
    project.releases(CORE, CORE.replace("1", "5"))
    project.patch(
        edit("replace", scope="size", match="return 1", code="return 2", versions="<2"),
        edit("replace", scope="size", match="return 5", code="return 6", versions=">=2"),
        edit("replace", scope="name", match="'a'", code="'b'"),
        versions=">=1",
    )
    amend(project, ("6", "7"), ("'b'", "'c'"))
    assert project.core("1.0") == CORE.replace("1", "2").replace("'a'", "'c'")
    assert project.core("2.0") == CORE.replace("1", "7").replace("'a'", "'c'")


def test_an_edit_that_would_stand_for_two_ranges_is_refused(project):
    project.releases("x = [1, 'a']\n", "x = [5, 'a']\n")
    spec = project.patch(
        edit("replace", match="5", code="6", versions=">=2"),
        edit("replace", match="'a'", code="'b'"),
        versions=">=1",
    )
    assert "different `versions`" in amend(project, ("6, 'b'", "7, 'c'"), status=2).stderr
    assert project.spec() == spec


def test_a_payload_that_another_patch_uses_is_not_overwritten(project):
    project.releases(CORE, CORE)
    project.write("files/fix/acme/a.bin", "\0one")
    put = edit("put_file", file="acme/a.bin", source="files/fix/acme/a.bin")
    project.patch(put, versions="==2.0")
    project.patch(put, name="older", head='[[left_out]]\nversions = ">=2"\nreason = "See fix."')
    project.json("unpack", "acme", "--version", "2.0", "--out", "plain")
    (project.root / "plain/acme/a.bin").write_text("\0three")
    report = project.json("capture", "acme", "fix", "--edited", "plain", "--force", status=2)
    assert "older uses this file too" in report["error"]["what"]
    amend(project, ("one", "two"), path="acme/a.bin")
    assert project.files("1.0")["acme/a.bin"] == b"\0one"
    assert project.files("2.0")["acme/a.bin"] == b"\0two"


def test_taking_away_a_name_that_a_later_patch_imports_draws_a_warning(project):
    project.release("2.0", CORE, {"acme/user.py": "x = 1\n"})
    project.patch(edit("insert", at="end", code="def extra():\n    return 3"), versions="==2.0")
    user = "from acme.core import extra\n"
    project.patch(
        edit(
            "put_file", file="acme/user.py", content=user, replaces=sha256(b"x = 1\n").hexdigest()
        ),
        name="later",
        versions="==2.0",
        head='depends_on = ["fix"]',
    )
    assert "`build` will refuse later" in amend(project, ("extra", "more")).stderr
