import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.wheels import make_wheel, wheel_files
from wheelmend.spec.toml import read_toml

CORE = "def fetch(url):\n    link = open(url)\n    return link.read()\n"
FIXED = CORE.replace("open(url)", 'open(url, mode="rb")')
PATCH = Path("vendor_specs/acme/fix.toml")
ADD_MODE = {
    "op": "add_item",
    "file": "acme/core.py",
    "scope": "fetch",
    "part": "arguments",
    "nested_in": [],
    "match": "link = open($$$)",
    "positional": 1,
    "code": 'mode="rb"',
}


def diff_of(path):
    return (
        f"--- a/{path}\n+++ b/{path}\n@@ -1,3 +1,3 @@\n def fetch(url):\n"
        '-    link = open(url)\n+    link = open(url, mode="rb")\n     return link.read()\n'
    )


def succeed(project, *arguments):
    result = project.run(*arguments)
    assert result.exit_code == 0, result.output
    return result


def refuse(project, *arguments, status=2):
    before = sorted(project.root.glob("vendor_specs/**/*"))
    result = project.run(*arguments)
    assert result.exit_code == status, result.output
    assert sorted(project.root.glob("vendor_specs/**/*")) == before
    return result.stderr


def written():
    return read_toml(PATCH.read_bytes())


@pytest.fixture
def edited(project):
    """acme 1.0, unpacked and fixed by hand, with no vendor folder yet."""
    project.release(
        "1.0", CORE, {"acme/run.sh": "true\n", "acme/old.txt": "x"}, executable=["acme/run.sh"]
    )
    succeed(project, "unpack", "acme", "--version", "1.0", "--out", "work")
    Path("work/acme/core.py").write_text(FIXED)
    return Path("work")


def test_from_a_hand_edit_to_a_wheel(project, edited):
    for litter in (
        "core.py~",
        ".core.py.swp",
        "core.py.orig",
        "__pycache__/core.cpython-311.pyc",
        "../.git/HEAD",
        "../.history/core_2024.py",
    ):
        (edited / "acme" / litter).parent.mkdir(exist_ok=True)
        (edited / "acme" / litter).write_text("litter")
    result = succeed(project, "capture", "acme", "fix", "--edited", edited)
    assert written() == {
        "summary": "Changes acme/core.py.",
        "versions": "==1.0",
        "edit": [ADD_MODE],
    }
    assert "1 edit, 1 structural" in result.stdout
    assert result.stdout.endswith("  wheelmend survey acme\n")
    assert wheel_files(project.json("build", "acme")["wheel"])["acme/core.py"] == FIXED.encode()


def test_changes_of_whitespace_alone_are_named_and_can_be_left_out(project, edited):
    (edited / "acme/run.sh").write_text("true  \n")
    result = succeed(project, "capture", "acme", "fix", "--edited", edited)
    assert "Only whitespace changed in acme/run.sh, line 1." in result.stderr
    assert len(written()["edit"]) == 2
    options = ("--edited", edited, "--force", "--ignore-whitespace")
    assert project.json("capture", "acme", "fix", *options)["whitespace"] == {"acme/run.sh": [1]}
    assert written()["edit"] == [ADD_MODE]


def test_an_edit_to_a_file_that_upstream_ships_is_captured_or_named(project):
    shipped = ["acme/.vscode/settings.json", "acme/notes.bak", "acme/fast.pyc"]
    project.release("1.0", CORE, dict.fromkeys(shipped, "old\n"))
    succeed(project, "unpack", "acme", "--version", "1.0", "--out", "work")
    for path in [*shipped, "acme/.vscode/mine.json"]:
        Path("work", path).write_text("new\n")
    result = succeed(project, "capture", "acme", "fix", "--edited", "work")
    assert [edit["file"] for edit in written()["edit"]] == shipped[:2]
    assert "acme/fast.pyc differs from upstream's" in result.stderr


def test_a_name_that_is_defined_again_is_allowed_with_a_warning(project, edited):
    (edited / "acme/core.py").write_text(f"{CORE}\n\ndef fetch(url):\n    return url\n")
    result = succeed(project, "capture", "acme", "fix", "--edited", edited)
    assert written()["allow_redefined"] == ["fetch"]
    assert "`fetch` or defines it again" in result.stderr


def test_litter_in_a_diff_is_left_out(project, edited):
    litter = "--- /dev/null\n+++ b/acme/core.py.orig\n@@ -0,0 +1 @@\n+old\n"
    Path("fix.patch").write_text(diff_of("acme/core.py") + litter)
    result = succeed(project, "capture", "acme", "fix", "--diff", "fix.patch", "--version", "1.0")
    assert written()["edit"] == [ADD_MODE]
    assert "Skipping acme/core.py.orig" in result.stderr


def test_files_come_and_go_and_the_report_says_so(project, edited):
    (edited / "acme/old.txt").unlink()
    (edited / "acme/new.bin").write_bytes(b"\0\xff")
    (edited / "acme/new.bin").chmod(0o755)
    report = project.json("capture", "acme", "fix", "--edited", edited, "--versions", ">=1,<2")
    assert (report["edits"], report["structural"], written()["versions"]) == (3, 1, ">=1,<2")
    assert report["fallbacks"].keys() == {"acme/old.txt", "acme/new.bin"}
    with zipfile.ZipFile(project.json("build", "acme")["wheel"]) as wheel:
        assert "acme/old.txt" not in wheel.namelist()
        assert wheel.read("acme/new.bin") == b"\0\xff"
        assert wheel.getinfo("acme/new.bin").external_attr >> 16 & 0o100


def test_a_patch_is_overwritten_only_by_force_and_its_old_files_go(project, edited):
    (edited / "acme/new.txt").write_text("new")
    succeed(project, "capture", "acme", "fix", "--edited", edited)
    (edited / "acme/new.txt").unlink()
    PATCH.write_text(PATCH.read_text() + "broken")
    assert "--force" in refuse(project, "capture", "acme", "fix", "--edited", edited)
    assert PATCH.read_text().endswith("broken")
    succeed(project, "capture", "acme", "fix", "--edited", edited, "--force")
    assert written()["edit"] == [ADD_MODE]
    assert not list(PATCH.parent.rglob("new.txt"))


def test_the_folder_remembers_a_wheel_from_anywhere(project, monkeypatch):
    make_wheel("wheels", {"acme/core.py": CORE}, "acme-sdk", "2.0+corex.3")
    succeed(project, "unpack", "sdk", "--from", next(Path("wheels").iterdir()), "--out", "work")
    monkeypatch.chdir("work")
    Path("acme/core.py").write_text(FIXED)
    succeed(project, "capture", "sdk", "fix", "--edited", ".", "--specs", "../specs")
    assert read_toml(Path("../specs/sdk/vendor.toml").read_bytes()) == {
        "format": 2,
        "package": "acme-sdk",
    }
    patch = read_toml(Path("../specs/sdk/fix.toml").read_bytes())
    assert (patch["versions"], patch["local"]) == ("==2.0", "corex.3")


def test_specs_inside_the_edited_folder_are_no_part_of_the_package(project, edited, monkeypatch):
    monkeypatch.chdir(edited)
    succeed(project, "capture", "acme", "fix", "--edited", ".")
    succeed(project, "capture", "acme", "fix", "--edited", ".", "--force")
    assert written()["edit"] == [ADD_MODE]


def test_a_folder_that_was_unzipped_by_hand(project):
    with zipfile.ZipFile(
        project.release("1.0", CORE, {"acme/a.sh": ""}, executable=["acme/a.sh"])
    ) as wheel:
        wheel.extractall("work")
    Path("work/acme/core.py").write_text(FIXED)
    arguments = ("capture", "acme", "fix", "--version", "1.0", "--edited")
    assert "lacks most files" in refuse(project, *arguments, "work/acme")
    succeed(project, *arguments, "work")
    assert written()["edit"] == [ADD_MODE]


def test_a_packaged_vendor_is_copied_and_not_written_to(project, edited, monkeypatch):
    project.vendor(other=replacement("==9"))
    packaged = Path(shutil.move("vendor_specs", "packaged")).resolve()
    monkeypatch.setattr("wheelmend.workflows.vendors.PACKAGED_SPECS", packaged)
    succeed(project, "capture", "acme", "fix", "--edited", edited)
    assert sorted(path.name for path in PATCH.parent.iterdir()) == [
        "fix.toml",
        "other.toml",
        "vendor.toml",
    ]
    assert not (packaged / "acme/fix.toml").exists()


def test_a_clash_with_another_patch_is_refused(project, edited):
    (edited / "acme/core.py").write_text(CORE.replace("link.read()", "link.load()"))
    succeed(project, "capture", "acme", "first", "--edited", edited)
    (edited / "acme/core.py").write_text(CORE.replace("link.read()", "link.peek()"))
    message = refuse(project, "capture", "acme", "second", "--edited", edited, status=1)
    assert "second does not build with the other patches" in message


@pytest.mark.parametrize("path", ["acme/core.py", "python/acme/core.py", "core.py"])
def test_a_diff_from_any_layout(project, path):
    project.release("1.0", CORE)
    subject = "From 1 Mon\nSubject: [PATCH 1/2] Read\n bytes\n\n---\n"
    elsewhere = "" if path == "core.py" else diff_of("tests/test_core.py")
    Path("fix.patch").write_text(subject + diff_of(path) + elsewhere)
    result = succeed(project, "capture", "acme", "fix", "--diff", "fix.patch", "--version", "1.0")
    assert (written()["summary"], written()["edit"]) == ("Read bytes", [ADD_MODE])
    assert ("tests/test_core.py is not part of the wheel" in result.stderr) == bool(elsewhere)


@pytest.mark.parametrize(
    ("diff", "status", "message"),
    [
        ("hello\n", 2, "no unified diff"),
        (diff_of("other/thing.py"), 1, "none of the files"),
        (diff_of("acme/core.py").replace("link.read", "link.load"), 1, "does not match"),
    ],
)
def test_a_diff_that_does_not_fit(project, diff, status, message):
    project.release("1.0", CORE)
    Path("fix.patch").write_text(diff)
    arguments = ("capture", "acme", "fix", "--diff", "fix.patch", "--version", "1.0")
    assert message in refuse(project, *arguments, status=status)


@pytest.mark.parametrize("pristine", [False, True])
def test_drift_of_an_environment(project, pristine):
    wheel = project.release("1.0", CORE, {"acme/__init__.py": ""}, requires=["torch==2"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    arguments = ["capture", "acme", "fix", "--drift", "--from", "env:site"]
    arguments += ["--pristine", wheel] if pristine else []
    assert "nothing differs" in refuse(project, *arguments, status=3)
    Path("site/acme/core.py").write_text(FIXED)
    Path("site/acme/core.py.bak").write_text(CORE)
    metadata = Path("site/acme-1.0.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("==2", "") + "Dynamic: license\n")
    succeed(project, *arguments)
    assert written()["edit"] == [
        {"op": "change_requirement", "name": "torch", "to": "torch"},
        ADD_MODE,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fix", "say what to capture"),
        ("fix --edited work --drift", "say what to capture"),
        ("fix --drift", "--from env:"),
        ("fix --edited nowhere", "no such folder"),
        ("fix --diff nowhere --version 1.0", "nowhere"),
        ("../fix --edited work", "cannot be the name of a patch"),
        ("vendor --edited work", "the vendor's settings"),
        ("fix --edited work --versions 1.0", 'Did you mean "==1.0"'),
        ("fix --edited work --versions >1", "leaves out 1.0"),
        ("fix --edited work --version 2.0", "the folder holds acme 1.0"),
    ],
)
def test_wrong_calls(project, edited, arguments, message):
    project.release("2.0", CORE)
    assert message in refuse(project, "capture", "acme", *arguments.split())


def test_a_link_is_not_followed(project, edited):
    (edited / "acme/link.py").symlink_to("core.py")
    assert "only plain files" in refuse(project, "capture", "acme", "fix", "--edited", edited)


def test_unpack_keeps_modes_and_overwrites_nothing(project, edited):
    assert (edited / "acme/run.sh").stat().st_mode & 0o100
    assert "not an empty folder" in refuse(
        project, "unpack", "acme", "--version", "1.0", "--out", edited
    )
    assert (edited / "acme/core.py").read_text() == FIXED


def test_unpack_suspects_a_mistyped_vendor(project):
    project.vendor()
    assert "Did you mean `acme`?" in refuse(project, "unpack", "acne", "--out", "work")


def test_unpack_stores_no_password(project):
    wheel = project.release("1.0")
    url = project.server.file_url(wheel.name).replace("://", "://me:secret@")
    succeed(project, "unpack", "acme", "--from", url, "--out", "work")
    note = Path("work/.wheelmend-unpacked.json").read_text()
    assert wheel.name in note
    assert "secret" not in note


def test_a_diff_of_a_protected_file_does_not_blame_the_release(project):
    project.release("1.0", CORE)
    Path("fix.patch").write_text(
        "--- /dev/null\n+++ b/acme-1.0.dist-info/RECORD.jws\n@@ -0,0 +1 @@\n+signature\n"
    )
    arguments = ("capture", "acme", "fix", "--diff", "fix.patch", "--version", "1.0")
    assert "Remove this file from the diff" in refuse(project, *arguments, status=1)
