"""The operations that are not structural: files, text and diffs."""

import subprocess
from hashlib import sha256

import pytest

from tests.support.evidence import UNPROVEN, verdict
from tests.support.specs import (
    FILE,
    as_files,
    edit,
    mended,
    patch_toml,
    refusal,
    run,
    vendor_of,
)
from wheelmend.errors import SpecError
from wheelmend.formats.diffs.writer import write_diff
from wheelmend.planner.planning import plan
from wheelmend.spec.vendor import Vendor


def test_put_file_takes_binaries_and_the_execute_bit():
    payloads = {"files/bin/tool": b"\0\xff\r\n", "files/bin/notes.txt": "x"}
    files = vendor_of(
        patch_toml(edit("put_file", file="acme/bin", source="files/bin")), payloads=payloads
    ).files
    result = plan(Vendor("acme", files, frozenset({"files/bin/tool"})), "1.0", {})
    assert result.changes == {"acme/bin/tool": b"\0\xff\r\n", "acme/bin/notes.txt": b"x"}
    assert result.executable == {"acme/bin/tool": True}


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ({"a.txt": "newer"}, {}, sha256(b"newer").hexdigest()),
        ({"a.txt": "newer"}, {"replaces": sha256(b"older").hexdigest()}, "does not expect"),
        ({"moved/a.txt": "older"}, {"replaces": "any"}, "Did you mean `moved/a.txt`?"),
        ({"a.txt/inner": ""}, {}, "would share a name"),
    ],
)
def test_put_file_buries_nothing_unforeseen(files, keys, message):
    assert message in refusal(files, edit("put_file", file="a.txt", content="ours", **keys))


def test_a_new_python_file_must_be_sound():
    assert "does not compile" in refusal({}, edit("put_file", file="a.py", content="def"))
    assert "`os` undefined" in refusal({}, edit("put_file", file="a.py", content="os.sep"))


def test_record_belongs_to_the_writer():
    files = {"acme-1.0.dist-info/RECORD": ""}
    assert "writes this file itself" in refusal(
        files, edit("delete_file", file="*.dist-info/RECORD")
    )


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        (b"# a\r\n# b\r\n", {"match": "a\n# b", "code": "b\n# a"}, b"# b\r\n# a\r\n"),
        (b"# a.b (x)\n", {"match": ".b (x)", "code": "\\1"}, b"# a\\1\n"),
        (b"# fix\n", {"match": "fix", "code": "fix me"}, b"# fix me\n"),
        (
            b"# coding: latin-1\n# \xe9\n",
            {"match": "é", "code": "ü"},
            b"# coding: latin-1\n# \xfc\n",
        ),
    ],
)
def test_replace_text(source, keys, expected):
    assert mended(source, edit("replace_text", count=1, **keys)) == expected
    assert verdict(expected, edit("replace_text", count=1, **keys)) == UNPROVEN


def test_replace_text_holds_to_its_count_and_shows_what_is_there():
    change = edit("replace_text", match="warps = 8", code="warps = 4", count=1)
    assert "found 2" in refusal("warps = 8\nwarps = 8\n", change)
    assert "2 | warps = 16" in refusal("stages = 2\nwarps = 16\n", change)


def apply_diff(files, diff, **keys):
    return run(files, edit("apply_diff", source="d.patch", **keys), payloads={"d.patch": diff})


HUNK = "--- a/f.txt\n+++ b/f.txt\n@@ -2,2 +2,3 @@{}\n a\n+new\n b\n"


@pytest.mark.parametrize(
    ("source", "heading", "expected"),
    [
        ("0\na\nb\n", "", "0\na\nnew\nb\n"),
        ("0\n0\n0\na\nb\n", "", "0\n0\n0\na\nnew\nb\n"),
        (
            "def g():\n0\na\nb\ndef f():\na\nb\n",
            " def f():",
            "def g():\n0\na\nb\ndef f():\na\nnew\nb\n",
        ),
    ],
)
def test_a_hunk_may_move_where_its_place_is_certain(source, heading, expected):
    assert apply_diff({"f.txt": source}, HUNK.format(heading))[1] == as_files({"f.txt": expected})
    assert apply_diff({"f.txt": expected}, HUNK.format(heading))[0].outcome == "already_applied"


@pytest.mark.parametrize(
    ("source", "diff", "message"),
    [
        ("0\n0\na\nb\na\nb\n", HUNK.format(""), "fits at lines 3, 5"),
        ("0\na\nB\n", HUNK.format(""), "allows no fuzz"),
        ("def f():\n0\ndef g():\na\nb\n", HUNK.format(" def f():"), "does not match"),
        ("a\nb\n", "--- a/f.txt\n+++ b/f.txt\n@@ -1,0 +2 @@\n+new\n", "has no context"),
        ("mine\n", "--- /dev/null\n+++ b/f.txt\n@@ -0,0 +1 @@\n+new\n", "has its own"),
        ("a\nmore\n", "--- a/f.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "other content"),
    ],
)
def test_a_hunk_never_guesses(source, diff, message):
    result, _ = apply_diff({"f.txt": source}, diff)
    assert message in str(result.problems[0])


@pytest.mark.parametrize("path", ["a/../../x", "/etc/x"])
def test_a_diff_cannot_leave_the_wheel(path):
    with pytest.raises(SpecError, match="not a plain path"):
        apply_diff({}, f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n", strip=0)


BODY = "".join(f"line {number}\n" for number in range(20))
OLD = {
    "edit.txt": BODY,
    "gone.txt": "x\n",
    "old.txt": BODY.upper(),
    "tail.txt": "a\nb",
    "é x.txt": "1\n",
}
NEW = {
    "edit.txt": BODY.replace("line 1\n", "").replace("line 19\n", "line 19\nend"),
    "sub/new.txt": "fresh\n",
    "empty.txt": "",
    "renamed.txt": BODY.upper().replace("LINE 9\n", "nine\n"),
    "tail.txt": "a\nb\n",
    "é x.txt": "2\n",
}


def lay_out(folder, files):
    for path in folder.rglob("*.txt"):
        path.unlink()
    for name, content in as_files(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_back(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.txt")
    }


def git(folder, *arguments, **options):
    return subprocess.run(
        ["git", *arguments], cwd=folder, check=True, capture_output=True, **options
    ).stdout


@pytest.mark.parametrize(
    "saved", [lambda diff: diff, lambda diff: b"\xef\xbb\xbf" + diff.replace(b"\n", b"\r\n")]
)
def test_takes_what_git_writes(tmp_path, saved):
    git(tmp_path, "init")
    trees = []
    for files in (OLD, NEW):
        lay_out(tmp_path, files)
        git(tmp_path, "add", "-A")
        trees.append(git(tmp_path, "write-tree").decode().strip())
    diff = saved(git(tmp_path, "diff", "-M", *trees))
    assert b"rename from old.txt" in diff
    assert apply_diff(OLD, diff)[1] == as_files(NEW)
    assert {problem.kind for problem in apply_diff(NEW, diff)[0].problems} == {"unproven"}


def test_takes_a_plain_diff_under_a_prefix_and_passes_over_exclusions():
    diff = "--- core.py.orig\t2020-01-01\n+++ core.py\t2020-01-02\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"
    diff += "--- tests/t.py\n+++ tests/t.py\n@@ -1 +1 @@\n-a\n+b\n"
    _, files = apply_diff("a = 1\n", diff, strip=0, prefix="acme", exclude=["acme/tests/**"])
    assert files == {FILE: b"a = 2\n"}


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1", "--fuzz=0", "--binary"]])
def test_our_own_diff_is_taken_by(tmp_path, tool):
    extra = {"binary.txt": b"\0\1" * 99} if tool[0] == "git" else {}
    old, new = (
        as_files(OLD | {"crlf.txt": "a\r\nb\r\n"}),
        as_files(NEW | {"crlf.txt": "a\r\nc\r\n"} | extra),
    )
    changes = {path: new.get(path) for path in old | new}
    diff = write_diff(old, changes, was_executable=lambda _: False, executable={"tail.txt": True})
    git(tmp_path, "init")
    lay_out(tmp_path, old)
    subprocess.run(tool, cwd=tmp_path, input=diff, check=True)
    assert read_back(tmp_path) == new
    assert (tmp_path / "tail.txt").stat().st_mode & 0o100
