"""Wheels and vendor folders as people really have them."""

import zipfile
from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.specs import edit, patch_toml, refusal, run
from tests.support.wheels import wheel_files

METADATA = "acme-1.0.dist-info/METADATA"
PURELIB = "acme-1.0.data/purelib/"
DIFF = "--- a/acme/core.py\n+++ b/acme/core.py\n@@ -1 +1 @@\n-LIMIT = 1\n+LIMIT = 2\n"


def build(project, wheel):
    """Return the fixed wheel and the warnings."""
    result = project.run("build", "acme", "--from", wheel)
    assert result.exit_code == 0, result.output
    (fixed,) = Path("dist").glob("*.whl")
    return fixed, " ".join(result.stderr.split())


def add_to_vendor(files):
    for name, content in files.items():
        path = Path("vendor_specs/acme", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


@pytest.mark.parametrize(
    ("old", "change", "expected"),
    [
        ("PyYAML (>=5.1.*)", {"to": "PyYAML>=5.1"}, "PyYAML>=5.1"),
        ("PyYAML (>=5.1.*)", {"to": "PyYAML"}, "PyYAML"),
        ("PyYAML[c] >5<7 ; os_name == 'nt'", {"to": "PyYAML>5"}, 'PyYAML[c]>5; os_name == "nt"'),
        (
            "PyYAML; python_version > 3 and extra == 'io'",
            {"to": "PyYAML; os_name == 'nt'", "extra": "io"},
            'PyYAML; os_name == "nt" and extra == "io"',
        ),
    ],
)
def test_a_requirement_that_pip_rejects_can_be_changed_or_removed(old, change, expected):
    files = {METADATA: f"Name: acme\nRequires-Dist: {old}\n"}
    _, changed = run(files, edit("change_requirement", name="pyyaml", **change))
    assert changed[METADATA].decode() == f"Name: acme\nRequires-Dist: {expected}\n"
    _, removed = run(files, edit("remove_requirement", name="pyyaml", extra="*"))
    assert removed[METADATA] == b"Name: acme\n"


def test_an_invalid_marker_is_not_dropped():
    files = {METADATA: "Name: acme\nRequires-Dist: six; python_version < 3\n"}
    assert "is invalid" in refusal(files, edit("change_requirement", name="six", to="six>1"))


def test_build_and_verify_warn_until_the_requirement_is_fixed(project):
    wheel = project.release("1.0", requires=["PyYAML (>=5.1.*)"])
    project.vendor(limit=replacement(">=1"))
    fixed, warnings = build(project, wheel)
    assert "`PyYAML (>=5.1.*)` is invalid" in warnings
    assert "is invalid" in project.json("verify", fixed)["warnings"][0]

    project.vendor(pin=patch_toml(edit("change_requirement", name="PyYAML", to="PyYAML>=5.1")))
    fixed, warnings = build(project, wheel)
    assert "is invalid" not in warnings
    assert project.json("verify", fixed)["warnings"] == []


def test_a_symbolic_link_is_named(project):
    wheel = project.release("1.0")
    with zipfile.ZipFile(wheel, "a") as archive:
        link = zipfile.ZipInfo("acme/libx.so")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "libx.so.1")
    project.vendor(limit=replacement(">=1"))
    assert "symbolic links: acme/libx.so" in build(project, wheel)[1]


@pytest.mark.parametrize(
    "change",
    [
        edit("replace", file="acme/core.py", match="1", code="2"),
        edit("replace", file="acme/*.py", match="1", code="2"),
        edit("replace", file="*.data/purelib/acme/core.py", match="1", code="2"),
        edit("put_file", file="acme/core.py", content="LIMIT = 2\n", replaces="any"),
        edit("apply_diff", source="d.patch"),
    ],
)
def test_a_package_under_purelib_takes_its_installed_paths(change):
    files = {f"{PURELIB}acme/core.py": "LIMIT = 1\n", f"{PURELIB}acme/old.txt": ""}
    add = edit("put_file", file="acme/new.txt", content="x")
    delete = edit("delete_file", file="acme/old.txt")
    _, after = run(files, change, add, delete, payloads={"d.patch": DIFF})
    assert after == {f"{PURELIB}acme/core.py": b"LIMIT = 2\n", f"{PURELIB}acme/new.txt": b"x"}


def test_litter_is_left_out_of_a_folder(project):
    project.vendor(data=patch_toml(edit("put_file", file="acme/data", source="files")))
    names = ["a.json", "a.json~", ".a.json.swp", "sub/.DS_Store", ".history/a_2026.json"]
    add_to_vendor({f"files/{name}": "{}" for name in names})
    fixed, _ = build(project, project.release("1.0"))
    assert [path for path in wheel_files(fixed) if "/data/" in path] == ["acme/data/a.json"]


def test_a_diff_is_captured_for_a_package_under_purelib(project):
    files = {"acme/core.py": None, f"{PURELIB}acme/core.py": "LIMIT = 1\n"}
    wheel = project.release("1.0", files=files)
    Path("fix.patch").write_text(DIFF)
    result = project.run("capture", "acme", "fix", "--diff", "fix.patch", "--from", wheel)
    assert result.exit_code == 0, result.output
    assert 'file = "acme/core.py"' in Path("vendor_specs/acme/fix.toml").read_text()
    fixed, _ = build(project, wheel)
    (path,) = [path for path in wheel_files(fixed) if path.endswith(".data/purelib/acme/core.py")]
    assert wheel_files(fixed)[path] == b"LIMIT = 2\n"
