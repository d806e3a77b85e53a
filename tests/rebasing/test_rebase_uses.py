"""Code that works on each side of a merge, and not in its result, is a conflict."""

import pytest

from tests.support.specs import edit

RUN = "def run(a):\n    x = abs(a)\n    y = abs(x)\n    return y\n"
HELPER = "def helper(a, n=1):\n    return a\n"
USE_HELPER = edit("insert", before="return y", code="from .util import helper\nhelper(y, n=2)")

CASES = {
    "our relative import, in a file that moved": (
        USE_HELPER,
        {"acme/core.py": "", "acme/sub/core.py": RUN, "acme/util.py": HELPER},
        ("acme/sub/core.py", "module `.util`"),
    ),
    "our call of a function whose parameter was renamed": (
        USE_HELPER,
        {"acme/core.py": RUN, "acme/util.py": HELPER.replace("n=1", "count=1")},
        ("acme/core.py", "It is now `helper(a, count=...)`"),
    ),
    "upstream's new import of a function that we delete": (
        edit("delete", file="acme/util.py", match=HELPER),
        {"acme/core.py": RUN, "acme/util.py": HELPER, "acme/new.py": "from .util import helper\n"},
        ("acme/new.py", "has no member `helper`"),
    ),
    "upstream's new import of a file that we delete": (
        edit("delete_file", file="acme/util.py"),
        {"acme/core.py": RUN, "acme/util.py": HELPER, "acme/new.py": "import acme.util\n"},
        ("acme/new.py", "`acme.util`"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_use_that_the_merge_breaks_is_a_conflict(project, case):
    change, release, (path, words) = CASES[case]
    project.release("1.0", RUN, {"acme/__init__.py": "", "acme/util.py": HELPER})
    project.release("2.0", files={"acme/__init__.py": "", **release})
    project.patch(change)
    (conflict,) = project.rebase(status=1)["conflicts"]
    assert conflict["file"] == path
    assert words in conflict["reason"]


def test_the_user_can_mend_upstreams_use_in_the_work_folder(project):
    change, release, (path, _) = CASES["upstream's new import of a file that we delete"]
    project.release("1.0", RUN, {"acme/__init__.py": "", "acme/util.py": HELPER})
    project.release("2.0", files={"acme/__init__.py": "", **release})
    project.patch(change)
    project.rebase(status=1)
    (project.work / path).write_text("import acme.core\n")
    project.resume()
    files = project.files("2.0")
    assert (files[path], "acme/util.py" in files) == (b"import acme.core\n", False)


def test_a_use_that_was_broken_before_the_merge_is_not_its_fault(project):
    broken = "from acme.gone import x\n" + RUN
    project.release("1.0", RUN, {"acme/__init__.py": ""})
    project.release("2.0", broken, {"acme/__init__.py": ""})
    project.patch(edit("replace", match="return y", code="return y + 1"))
    assert project.results() == ["carried"]


def test_no_spec_is_written_for_a_patch_that_a_build_would_refuse(project):
    for version in ("1.0", "2.0"):
        project.release(version, RUN, {"acme/__init__.py": ""})
    spec = project.patch(USE_HELPER)
    assert "has no module `acme.util`" in project.run("rebase", "acme", "--version", "2.0").stderr
    assert project.spec() == spec


def test_a_broken_use_stays_a_conflict_until_it_is_mended_in_any_file(project):
    change, release, (path, _) = CASES["our call of a function whose parameter was renamed"]
    project.release("1.0", RUN, {"acme/__init__.py": "", "acme/util.py": HELPER})
    project.release("2.0", files={"acme/__init__.py": "", **release})
    project.patch(change)
    conflicts = project.rebase(status=1)["conflicts"]
    (project.work / path).write_text((project.work / path).read_text() + "# Looked at.\n")
    assert project.resume(status=1)["conflicts"] == conflicts
    (project.work / path).write_text(
        (project.work / path).read_text().replace("# Looked at.\n", "")
    )
    (project.work / "acme/util.py").write_text(HELPER)
    project.resume()
    assert project.files("2.0")["acme/util.py"] == HELPER.encode()


def test_a_finding_that_is_only_a_doubt_can_be_accepted(project):
    kinds = "import enum\n\n\nclass Kind(enum.Enum):\n    A = 1\n    B = 2\n    C = 3\n"
    project.releases(kinds, kinds + "    THEIRS = 4\n")
    project.patch(edit("insert", before="A = 1", code="OURS = 4"))
    (conflict,) = project.rebase(status=1)["conflicts"]
    assert project.resume(status=1)["conflicts"] == [conflict]
    project.resume("--accept", f"{conflict['file']}:{conflict['line']}")
    assert "OURS = 4" in project.core("2.0")


def test_each_broken_import_of_an_added_file_is_listed_and_judged_again(project, monkeypatch):
    project.release("1.0", RUN, {"acme/__init__.py": "", "acme/util.py": "A = 1\nB = 2\n"})
    moved = {"acme/util.py": "", "acme/a.py": "A = 1\n", "acme/b.py": "B = 2\n"}
    project.release("2.0", RUN, {"acme/__init__.py": "", **moved})
    ours = "from acme.util import A\nfrom acme.util import B\n"
    project.patch(edit("put_file", file="acme/ours.py", content=ours))
    first, second = project.rebase(status=1)["conflicts"]
    assert (first["line"], "defined in `acme.a`" in first["reason"]) == (1, True)
    assert (second["line"], "defined in `acme.b`" in second["reason"]) == (2, True)

    monkeypatch.delattr("wheelmend.rebasing.goal.merge_patch")  # --continue does not merge again
    file = project.work / "acme/ours.py"
    assert file.read_text() == ours
    file.write_text(ours.replace("util", "a", 1))
    assert project.resume(status=1)["conflicts"] == [second]
    file.write_text(file.read_text().replace("util", "b"))
    project.resume()
    assert project.files("2.0")["acme/ours.py"] == b"from acme.a import A\nfrom acme.b import B\n"


def test_what_the_user_breaks_while_resolving_is_a_conflict_too(project):
    box = "class Box:\n    def __init__(self):\n        self.old = 1\n\n    def size(self):\n"
    project.releases(
        box + "        return self.old\n", (box + "        return self.old\n").replace("old", "new")
    )
    project.patch(edit("replace", match="return self.old", code="return max(self.old, 0)"))
    project.rebase(status=1)
    core = project.work / "acme/core.py"
    core.write_text(box.replace("old", "new") + "        return max(self.old, 1)\n")
    (conflict,) = project.resume(status=1)["conflicts"]
    assert (conflict["line"], "`old`" in conflict["reason"]) == (6, True)


def test_upstreams_new_call_of_a_signature_that_the_patch_changes_is_a_conflict(project):
    helper = "def helper(\n    a,\n):\n    return a\n"
    project.release("1.0", helper, {"acme/__init__.py": ""})
    user = "from acme.core import helper\n\nhelper(1)\n"
    project.release("2.0", helper, {"acme/__init__.py": "", "acme/new.py": user})
    project.patch(edit("replace", match="def helper(a):", code="def helper(\n    a,\n    b,\n):"))
    (conflict,) = project.rebase(status=1)["conflicts"]
    assert (conflict["file"], conflict["line"]) == ("acme/new.py", 3)


@pytest.mark.parametrize(
    ("use", "old"),
    [("TABLE[0]", "[0]"), ("[*TABLE]", "[0]"), ("TABLE()", "list")],
    ids=["a subscript", "a loop", "a call"],
)
def test_a_use_of_a_value_that_upstream_gave_another_class_is_a_conflict(project, use, old):
    core = f"class Buffer: ...\n\n\nTABLE = {old}\n\n\n{RUN}"
    project.releases(core, core.replace(f"= {old}", "= Buffer()"))
    project.patch(edit("replace", match="return y", code=f"return y, {use}"))
    (conflict,) = project.rebase(status=1)["conflicts"]
    assert "`Buffer`" in conflict["reason"]


def test_upstreams_new_use_of_a_class_that_the_patch_changes_is_a_conflict(project):
    box = "class Box:\n    def __init__(self):\n        self.size = 1\n"
    project.release("1.0", box, {"acme/__init__.py": ""})
    users = {
        "acme/makes.py": "from acme.core import Box\n\nBox()\n",
        "acme/reads.py": "from acme.core import Box\n\ndef f(box: Box): return box.size\n",
    }
    project.release("2.0", box, {"acme/__init__.py": "", **users})
    changed = "def __init__(self, length):\n    self.length = length"
    project.patch(edit("replace", match="def __init__(self): $$$", code=changed))
    assert [at["file"] for at in project.rebase(status=1)["conflicts"]] == list(users)
