"""Stopping at a conflict, resolving it in the work folder, and being killed on the way."""

import shutil
from hashlib import sha256
from itertools import count

import pytest

from tests.support.kills import run_until
from tests.support.specs import edit

CORE = "".join(f"def {name}():\n    return 1\n\n\n" for name in "abc").rstrip() + "\n"


def returning(**values):
    core = CORE
    for name, value in values.items():
        core = core.replace(f"{name}():\n    return 1", f"{name}():\n    return {value}")
    return core


def raising(name):
    return edit("replace", scope=name, match="return 1", code="return 2")


@pytest.fixture
def stopped(project):
    """A rebase that waits at a conflict in `a`, with `c` merged."""
    project.release("1.0", CORE, {"acme/other.py": "x = 1\n"})
    project.release("2.0", returning(a=5), {"acme/other.py": "x = 1\n"})
    project.patch(raising("a"), raising("c"))
    project.before = project.folder()
    project.report = project.rebase(status=1)
    return project


def resolve(project, **values):
    (project.work / "acme/core.py").write_text(returning(**values))


def test_a_conflict_changes_no_spec_and_leaves_markers(stopped):
    (conflict,) = stopped.report["conflicts"]
    assert (conflict["patch"], conflict["file"], conflict["line"]) == ("fix", "acme/core.py", 2)
    assert [edit["result"] for edit in stopped.report["edits"]] == ["conflict", "carried"]
    assert (stopped.report["work"], stopped.folder()) == ("rebase-acme", stopped.before)
    markers = (
        "<<<<<<< fix\n    return 2\n||||||| 1.0\n    return 1\n=======\n    return 5\n>>>>>>> 2.0\n"
    )
    expected = returning(a=5, c=2).replace("    return 5\n", markers)
    assert (stopped.work / "acme/core.py").read_text() == expected

    result = stopped.run("rebase", "acme", "--continue")
    assert result.exit_code == 1
    assert f"rebase-acme/acme/core.py:2: {conflict['reason']}" in result.stdout
    assert "wheelmend rebase acme --continue" in result.stderr


def test_the_resolution_is_captured_with_edits_to_other_files(stopped):
    resolve(stopped, a=7, c=2)
    (stopped.work / "acme/other.py").write_text("x = 2\n")
    (stopped.work / "acme/new.py").write_text("y = 1\n")
    (stopped.work / "acme/core.py.orig").write_text("left by an editor")
    assert [edit["result"] for edit in stopped.resume()["edits"]] == ["merged", "carried"]
    files = stopped.files("2.0")
    assert {path: files[path].decode() for path in files if path.startswith("acme/")} == {
        "acme/core.py": returning(a=7, c=2),
        "acme/other.py": "x = 2\n",
        "acme/new.py": "y = 1\n",
    }
    assert stopped.core("1.0") == returning(a=2, c=2)
    assert "acme/new.py" not in stopped.files("1.0")
    assert not stopped.work.exists()


def test_taking_upstreams_side_ends_the_edit(stopped):
    resolve(stopped, a=5, c=2)
    assert [edit["result"] for edit in stopped.resume()["edits"]] == ["absorbed", "carried"]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("7\n=======", "marker"),
        ("7\n>>>>>>> 2.0", "marker"),
        ("(", "Python|compile"),
        ("gone", "gone"),
    ],
)
def test_a_resolution_that_would_not_build_is_refused(stopped, value, reason):
    resolve(stopped, a=value, c=2)
    (conflict,) = stopped.resume(status=1)["conflicts"]
    assert any(word in conflict["reason"] for word in reason.split("|"))
    stopped.resume("--accept", f"{conflict['file']}:{conflict['line']}", status=1)
    assert stopped.folder() == stopped.before
    assert (stopped.work / "acme/core.py").read_text() == returning(a=value, c=2)


def test_a_patch_that_changed_meanwhile_is_noticed_and_a_pin_is_not(stopped):
    resolve(stopped, a=7, c=2)
    spec = stopped.spec()
    stopped.write("fix.toml", spec.replace("return 2", "return 3"))
    assert "fix.toml changed" in stopped.resume(status=2)["error"]["what"]
    stopped.write("fix.toml", spec)
    stopped.json("pin", "acme", "--version", "2.0")
    assert stopped.resume()["todo"] == []


def test_abort_removes_only_a_folder_of_its_own(stopped):
    assert stopped.rebase(status=2)["error"]["what"] == "a rebase is under way here"
    stopped.json("rebase", "acme", "--abort", "--work", "vendor_specs", status=2)
    stopped.rebase("--work", "vendor_specs", status=2)
    stopped.vendor(name="other")
    stopped.json("rebase", "other", "--abort", "--work", stopped.work, status=2)
    assert stopped.work.exists()
    stopped.json("rebase", "acme", "--abort")
    assert not stopped.work.exists()
    assert stopped.folder() == stopped.before


@pytest.fixture
def series(project):
    """Two patches that each have a conflict, and a third that builds on the first."""
    project.releases(CORE, returning(a=5, b=5))
    project.patch(raising("a"), edit("put_file", file="acme/new.py", content="x = 1\n"), name="p1")
    project.patch(raising("b"), name="p2")
    project.patch(edit("replace", file="acme/new.py", match="1", code="2"), name="p3")
    return project


def test_a_series_stops_at_each_patch_and_writes_the_specs_at_the_end(series):
    before, old_files = series.folder(), series.files("1.0")
    series.rebase(status=1)
    resolve(series, a=7, b=5)
    assert [one["patch"] for one in series.resume(status=1)["conflicts"]] == ["p2"]
    assert series.folder() == before
    assert "return 7" in (series.work / "acme/core.py").read_text()
    resolve(series, a=7, b=8)
    assert {one["patch"] for one in series.resume()["edits"]} == {"p1", "p2", "p3"}
    assert series.core("2.0") == returning(a=7, b=8)
    assert series.files("2.0")["acme/new.py"] == b"x = 2\n"
    assert series.files("1.0") == old_files


def each_kill(project, *arguments):
    """Kill the command before each file that it puts in place, from the same start, and yield."""
    saved = project.root / "saved"
    folders = [path for path in (project.specs, project.work) if path.exists()]
    for folder in folders:
        shutil.copytree(folder, saved / folder.name)
    for moment in count():
        if run_until(moment, "rebase", "acme", "--offline", *arguments, events={"os.rename"}) >= 0:
            assert moment > 2
            return
        yield
        shutil.rmtree(project.work, ignore_errors=True)
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(saved / folder.name, folder)


def is_under_way(project):
    return (project.work / ".wheelmend-rebase/state.json").exists()


def test_a_kill_while_the_folder_is_written_can_be_continued(stopped):
    expected = (stopped.work / "acme/core.py").read_text()
    shutil.rmtree(stopped.work)
    for _ in each_kill(stopped, "--version", "2.0"):
        stopped.resume(status=1) if is_under_way(stopped) else stopped.rebase(status=1)
        assert (stopped.work / "acme/core.py").read_text() == expected
        assert (stopped.work / "acme/other.py").exists()
        assert stopped.folder() == stopped.before


def test_a_kill_between_two_conflicts_loses_no_resolution(series):
    series.rebase(status=1)
    resolve(series, a=7, b=5)
    for _ in each_kill(series, "--continue"):
        assert [one["patch"] for one in series.resume(status=1)["conflicts"]] == ["p2"]
        assert "return 7" in (series.work / "acme/core.py").read_text()


def test_a_kill_while_the_specs_are_written_loses_nothing(series):
    old_files = series.files("1.0")
    series.rebase(status=1)
    resolve(series, a=7, b=5)
    series.resume(status=1)
    resolve(series, a=7, b=8)
    for _ in each_kill(series, "--continue"):
        assert series.files("1.0") == old_files
        if is_under_way(series):
            series.resume()
        assert series.core("2.0") == returning(a=7, b=8)


def test_a_folder_that_was_partly_aborted_is_never_captured(stopped):
    resolve(stopped, a=7, c=2)
    assert run_until(1, "rebase", "acme", "--abort", events={"os.remove"}) < 0
    assert stopped.resume(status=2)["error"]["what"] == "this rebase was aborted"
    stopped.json("rebase", "acme", "--abort")
    assert not stopped.work.exists()


def test_a_requirement_that_both_added_is_a_conflict_wherever_its_line_is(project):
    project.release("1.0", requires=["a", "b", "c"])
    project.release("2.0", requires=["six>=3", "a", "b", "c"])
    project.patch(edit("add_requirement", requirement="six<2"))
    (conflict,) = project.rebase(status=1)["conflicts"]
    metadata = project.work / conflict["file"]
    assert "six<2" in metadata.read_text().splitlines()[conflict["line"] - 1]
    metadata.write_text(metadata.read_text().replace("Requires-Dist: six>=3\n", ""))
    project.resume()
    assert project.files("2.0")[conflict["file"]].count(b"six") == 1


def test_a_conflict_without_markers_stays_until_it_is_accepted(project):
    project.release("1.0", CORE, {"acme/a.bin": "\0old"})
    project.release("2.0", CORE, {"acme/a.bin": "\0theirs"})
    project.write("files/a.bin", "\0ours")
    project.patch(
        edit(
            "put_file",
            file="acme/a.bin",
            source="files/a.bin",
            replaces=sha256(b"\0old").hexdigest(),
        )
    )
    assert "holds the patch's" in project.rebase(status=1)["conflicts"][0]["reason"]
    assert project.resume("--accept", "acme/a.bin:2", status=1)["conflicts"][0]["line"] == 1
    assert "FILE:LINE" in project.resume("--accept", "acme/a.bin", status=2)["error"]["what"]
    project.resume("--accept", "rebase-acme/acme/a.bin:1")
    assert project.files("2.0")["acme/a.bin"] == b"\0ours"


@pytest.mark.parametrize("new_path", ["acme/run.sh", "acme/bin/run.sh"], ids=["stayed", "moved"])
def test_a_new_execute_bit_outlasts_a_conflict(project, new_path):
    project.release("1.0", CORE, {"acme/run.sh": "echo a\n"})
    project.release("2.0", returning(a=5), {new_path: "echo a\n"})
    script = {"file": "acme/run.sh", "content": "echo a\n", "replaces": "any"}
    project.patch(raising("a"), edit("put_file", **script, executable=True))
    project.rebase(status=1)
    resolve(project, a=7)
    project.resume()
    with project.planned("2.0") as files:
        assert files.executable == {new_path: True}
