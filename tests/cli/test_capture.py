import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.wheels import make_wheel, wheel_files
from wheelmend import Source
from wheelmend.spec.toml import read_toml
from wheelmend.workflows.vendors import find_or_new_vendor

CORE = "def fetch(url):\n    link = open(url)\n    return link.read()\n"
FIXED = CORE.replace("open(url)", 'open(url, mode="rb")')
PATCH = Path("vendor_specs/acme/fix.toml")
ADD_MODE = {
    "op": "add_item",
    "file": "acme/core.py",
    "scope": "fetch",
    "part": "arguments",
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
        "exact_nesting": True,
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
    arguments = ("capture", "acme", "fix", "--edited", "work")
    assert "acme/fast.pyc: it is bytecode" in refuse(project, *arguments)
    succeed(project, *arguments, "--exclude", "**/*.pyc")
    assert [edit["file"] for edit in written()["edit"]] == shipped[:2]


@pytest.mark.parametrize(
    ("key", "name", "code"),
    [("redefined", "fetch", "def fetch(url):\n    return url"), ("undefined", "fecth", "fecth(1)")],
    ids=["redefined", "undefined"],
)
def test_a_doubtful_name_needs_the_users_word(project, edited, key, name, code):
    (edited / "acme/core.py").write_text(f"{CORE}\n\n{code}\n")
    arguments = ("capture", "acme", "fix", "--edited", edited)
    assert f"--allow-{key} {name}" in refuse(project, *arguments, f"--allow-{key}", "another")
    succeed(project, *arguments, f"--allow-{key}", name)
    assert written()[f"allow_{key}"] == [name]


@pytest.mark.parametrize(
    "path",
    [
        "acme/.env",
        "acme/.aws/config",
        "acme/tls.key",
        "acme/model.save",
        "acme/sedParser",
        "try.py",
    ],
)
def test_a_doubtful_new_file_waits_for_a_decision(project, edited, path):
    (edited / path).parent.mkdir(exist_ok=True)
    (edited / path).write_text("x = 1\n")
    arguments = ("capture", "acme", "fix", "--edited", edited, "--force")
    assert f"--exclude {path}" in refuse(project, *arguments)
    assert list(project.json(*arguments, "--exclude", path)["left_out"]) == [path]
    assert written()["edit"] == [ADD_MODE]
    succeed(project, *arguments, "--include", path)
    assert path in [edit["file"] for edit in written()["edit"]]

    succeed(project, "unpack", "acme", "--patched", "--out", "again")
    Path("again/acme/old.txt").write_text("y")
    assert project.json("capture", "acme", "next", "--edited", "again")["edits"] == 1


def test_a_new_test_beside_the_package_is_skipped(project, edited):
    (edited / "test_core.py").write_text("")
    assert list(project.json("capture", "acme", "fix", "--edited", edited)["left_out"]) == [
        "test_core.py"
    ]


def test_conflict_markers_are_not_captured(project, edited):
    (edited / "acme/old.txt").write_text("Title\n=======\n<<<<<<< ours\n=======\n>>>>>>> theirs\n")
    assert "acme/old.txt:3" in refuse(
        project, "capture", "acme", "fix", "--edited", edited, status=1
    )


def test_an_edited_folder_may_lie_in_the_vendor_folder(project, edited):
    project.vendor()
    inside = edited.rename("vendor_specs/acme/work")
    (inside / "acme/new.py").write_text("x = 1\n")
    assert project.json("capture", "acme", "fix", "--edited", inside)["edits"] == 2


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
        "source_hint": "Its patches were written for a source given with --from.",
    }
    patch = read_toml(Path("../specs/sdk/fix.toml").read_bytes())
    assert (patch["versions"], patch["local"]) == ("==2.0", "corex*")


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


def test_a_shipped_vendor_is_neither_copied_nor_written_to(project, edited, monkeypatch):
    project.vendor(other=replacement("==9"))
    packaged = Path(shutil.move("vendor_specs", "packaged")).resolve()
    monkeypatch.setattr("wheelmend.workflows.vendors.PACKAGED_SPECS", packaged)
    Path("fix.patch").write_text(diff_of("acme/core.py"))
    assert "init --vendor acme" in refuse(project, "import", "acme", "fix.patch")
    succeed(project, "capture", "acme", "fix", "--edited", edited)
    assert sorted(path.name for path in PATCH.parent.iterdir()) == [
        "fix.toml",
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
    assert ("Skipping tests/test_core.py" in result.stderr) == bool(elsewhere)


@pytest.mark.parametrize(
    ("diff", "status", "message"),
    [
        ("hello\n", 2, "no unified diff"),
        (diff_of("other/thing.py"), 2, "the wheel has no such file"),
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


@pytest.fixture
def drifted(project):
    """The arguments to capture a copy of a wheel whose name and WHEEL have different tags."""
    files = {"acme/__init__.py": "", "acme/fast.so": "built", "acme/run.sh": "true\n"}
    built = make_wheel("wheels", files, tag="cp38-abi3-linux_x86_64")
    wheel = built.rename(str(built).replace("-linux_", "-manylinux1_"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    return ("capture", "acme", "fix", "--drift", "--from", "env:site", "--pristine", wheel)


def test_drift_has_a_new_library_and_a_new_mode_but_no_secret(project, drifted):
    Path("site/acme/extra.so").write_text("ours")
    Path("site/acme/run.sh").chmod(0o755)
    Path("site/acme/.env").write_text("TOKEN=1")
    assert "acme/.env" in refuse(project, *drifted)
    succeed(project, *drifted, "--exclude", "acme/.env")
    edits = [(edit["file"], edit.get("executable")) for edit in written()["edit"]]
    assert edits == [("acme/extra.so", None), ("acme/run.sh", True)]


def test_drift_stops_at_the_libraries_of_another_build(project, drifted):
    tags = Path("site/acme-1.0.dist-info/WHEEL")
    tags.write_text(tags.read_text().replace("x86_64", "aarch64"))
    Path("site/acme/fast.so").write_text("built elsewhere")
    assert "acme/fast.so: it may come from another build" in refuse(project, *drifted)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", "[tool.x]\nname = 'x'\n[project]\nversion = '1'\nname = 'Acme_SDK'\n"),
        ("setup.cfg", "[metadata]\nname = acme-sdk\n"),
        ("setup.py", "Extension(name='x')\nsetup(\n    version='1',\n    name='acme-sdk',\n)\n"),
    ],
    ids=["pyproject.toml", "setup.cfg", "setup.py"],
)
def test_a_new_vendor_is_for_the_package_that_a_project_folder_states(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    home = find_or_new_vendor("ours", tmp_path / "specs", None, Source(origin=str(tmp_path)))
    assert home.vendor.package == "acme-sdk"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fix --edited work --prefix src", "go with --diff"),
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
    assert "wheelmend writes this file itself" in refuse(project, *arguments)
