"""Seeded random edits of a small tree, written by git and by diff, must give the edited tree.

Each case has a folder of its own in one repository, so each command runs only once.
"""

import os
import random
import subprocess

import pytest

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.formats.diffs.reader import parse_diff
from wheelmend.ops.apply_diff import apply_diffs

CASES = 30
NAMES = ["a.py", "sub/b.py", "c d.txt", "é 模.txt", 'q"t.txt', "x b/y and z", "-- e", "f.cfg"]
LINES = [b"", b" ", b"pass", b"-- a", b"++ b", b"- ", b"@@ c", b"\\ d", b"\xe9", b"\x0c", b"a\rb"]
LINES += [b"def f():", b"class G:", b"    def h(self):", b"From x", b"diff --git a/x b/x"]
LINES += [b"x = %d" % number for number in range(8)]
MESSAGE = "Edit the tree\n\n--- not a file\n+++ nor this\nOnly in theory: nothing\n- a list\n"
GIT_DIFFS = [
    "diff",
    "diff --no-renames",
    "diff -C -C",
    "diff -W",
    "diff -U0",
    "diff -U1 --patience",
    "diff -U10 --full-index --stat -p",
    "diff --inter-hunk-context=5 --irreversible-delete",
    "diff -B --no-renames",
    "-c core.quotePath=false diff -M30%",
    "format-patch --stdout -C",
    "format-patch --stdout --attach --cover-letter",
    "log -p",
]


def random_file(rng):
    lines = rng.choices(LINES, k=rng.choice([0, 1, 3, 12, 40]))
    endings = rng.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    content = b"".join(line + rng.choice(endings) for line in lines)
    return content.rstrip(b"\r\n") if rng.random() < 0.2 else content


def edited(rng, content):
    lines = content.splitlines(keepends=True)
    for _ in range(rng.randint(1, 3)):
        row = rng.randint(0, len(lines))
        ending = b"\r\n" if b"\r\n" in content else b"\n"
        added = [line + ending for line in rng.choices(LINES, k=rng.randint(0, 2))]
        lines[row : row + rng.randint(0, 2)] = added
    return b"".join(lines)


def random_trees(rng):
    """Return an old and a new tree, each with a file's content and execute bit by path."""
    names = rng.sample(NAMES, k=len(NAMES))
    old = {names.pop(): (random_file(rng), rng.random() < 0.2) for _ in range(4)}
    new = {}
    for name, (content, executable) in old.items():
        changes = [
            edited(rng, content),
            edited(rng, content),
            content,
            content.replace(b"\r\n", b"\n"),
            content.replace(b"\n", b"\r\n"),
            content.removesuffix(b"\n"),
            b"\xef\xbb\xbf" + content,
            b"",
        ]
        fate = rng.choice(["stays", "stays", "stays", "deleted", "renamed", "copied", "joined"])
        if fate not in ("deleted", "renamed"):
            new[name] = (rng.choice(changes), executable ^ (rng.random() < 0.2))
        if fate in ("renamed", "copied"):
            new[names.pop()] = (rng.choice(changes[:3]), executable)
        if fate == "joined":
            new[names.pop()] = (random_file(rng), rng.random() < 0.2)
    return old, new


def output_of(folder, *command):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C", "TZ": "XXX+3:30"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """Return a folder with the trees `a` and `b` and a repository of both, and their files."""
    folder = tmp_path_factory.mktemp("trees")
    rng = random.Random(0)
    old, new = {}, {}
    for case in range(CASES):
        for tree, files in zip((old, new), random_trees(rng), strict=True):
            tree.update({f"{case}/{name}": file for name, file in files.items()})
    output_of(folder, "git", "init", "-q")
    for side, tree in (("a", old), ("b", new)):
        for name, (content, executable) in tree.items():
            path = folder / side / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o755 if executable else 0o644)
        git = ["git", f"--work-tree={side}", "-c", "user.name=T", "-c", "user.email=t@example.org"]
        output_of(folder, *git, "add", "-A")
        output_of(folder, *git, "commit", "-qm", MESSAGE)
    return folder, old, new


def applied(old, diff):
    contents = {name: content for name, (content, _) in old.items()}
    modes = {name: executable for name, (_, executable) in old.items()}
    workspace = Workspace(Overlay(contents, executable=modes))
    for file_diff, changed in apply_diffs(parse_diff(diff), workspace):
        assert changed, file_diff
    return {name: (workspace[name], workspace.is_executable(name)) for name in workspace}


@pytest.mark.parametrize("command", GIT_DIFFS)
def test_what_git_writes_gives_the_new_tree(trees, command):
    folder, old, new = trees
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org"]
    diff = output_of(folder, *git, *command.split(), "HEAD~..HEAD")
    assert applied(old, diff) == new


@pytest.mark.parametrize("options", ["-ruN", "-ruNp", "-rN -U5", "-ruN --suppress-blank-empty"])
def test_what_diff_writes_gives_the_new_contents(trees, options):
    folder, old, new = trees
    result = applied(old, output_of(folder, "diff", *options.split(), "a", "b"))
    # A plain diff has no modes, and shows neither the creation nor the deletion of an empty file.
    expected = {name: content for name, (content, _) in new.items() if content or name in old}
    expected |= {name: b"" for name in old.keys() - new.keys() if not old[name][0]}
    assert {name: content for name, (content, _) in result.items()} == expected


def test_mails_with_attachments_that_have_run_together_are_refused(trees):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org"]
    mail = output_of(trees[0], *git, "format-patch", "--stdout", "--attach", "HEAD~..HEAD")
    with pytest.raises(SpecError, match="holds another"):
        parse_diff(mail + b">" + mail)
