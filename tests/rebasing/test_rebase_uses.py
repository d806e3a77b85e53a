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
        ("acme/sub/core.py", "`acme.sub.util`"),
    ),
    "our call of a function whose parameter was renamed": (
        USE_HELPER,
        {"acme/core.py": RUN, "acme/util.py": HELPER.replace("n=1", "count=1")},
        ("acme/core.py", "has no parameter `n`"),
    ),
    "upstream's new import of a function that we delete": (
        edit("delete", file="acme/util.py", match=HELPER),
        {"acme/core.py": RUN, "acme/util.py": HELPER, "acme/new.py": "from .util import helper\n"},
        ("acme/new.py", "has no `helper`"),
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
