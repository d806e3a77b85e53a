"""Edits that are made before the build are merged in the source tree."""

from tests.support.checkouts import PROJECT, write_files
from tests.support.specs import edit
from tests.support.wheels import wheel_files


def checkout(project, version, flag):
    setup = f'VERSION = "{version}"\n\n\nFILES = {{"acme/flag.txt": "{flag}"}}\n'
    files = {**PROJECT, "setup.py": setup, "PKG-INFO": f"Name: acme\nVersion: {version}\n"}
    write_files(project.root / version, files)
    return project.root / version


def built(project, folder):
    files = wheel_files(project.json("build", "acme", "--from", folder, "--no-isolation")["wheel"])
    return files["acme/flag.txt"], files["acme/core.py"]


def test_a_conflict_in_the_source_tree_is_resolved_and_then_the_wheel_is_rebased(project):
    old, new = checkout(project, "1.0", "slow"), checkout(project, "2.0", "slower")
    project.patch(
        edit("replace", file="setup.py", match='"slow"', code='"fast"', before_build=True),
        edit("replace", match="LIMIT = 1", code="LIMIT = 2"),
    )
    sources = ["--from", new, "--base-from", old, "--no-isolation"]
    (conflict,) = project.json("rebase", "acme", *sources, status=1)["conflicts"]
    assert conflict["file"] == "setup.py"

    resolved = (new / "setup.py").read_text().replace("slower", "faster")
    (project.work / "setup.py").write_text(resolved)
    assert [one["result"] for one in project.resume()["edits"]] == ["merged", "carried"]
    assert built(project, new) == (b"faster", b"LIMIT = 2\n")
    assert built(project, old) == (b"fast", b"LIMIT = 2\n")


def test_a_wheel_cannot_take_them(project):
    project.releases("LIMIT = 1\n", "LIMIT = 1\n")
    spec = project.patch(edit("replace", file="setup.py", match="1", code="2", before_build=True))
    assert "give --from an sdist" in project.rebase()["left_alone"]["fix"]
    assert project.spec() == spec
