"""Files and definitions that upstream moved, renamed or deleted."""

import pytest

from tests.merging.support import merge_files
from wheelmend.merging.result import Move

LOAD = "def load(path, mode):\n    data = open(path, mode).read()\n    return data.strip()\n"
FIXED = LOAD.replace("open(path", "open(os.fspath(path)")
REST = (
    "def first():\n    return 1\n\n\ndef second():\n    return 2\n\n\ndef third():\n    return 3\n"
)
BASE = {"p/a.py": f"{REST}\n\n{LOAD}", "p/b.py": "import re\n"}
PATCH = {"p/a.py": f"import os\n\n\n{REST}\n\n{FIXED}"}


def reasons(merged):
    return [(conflict.path, conflict.reason) for conflict in merged.conflicts]


def test_a_renamed_file_is_followed():
    merged = merge_files(BASE, PATCH, {"p/c.py": BASE["p/a.py"]})
    assert merged.changes == {"p/c.py": PATCH["p/a.py"].encode()}
    assert merged.moves == (Move("p/a.py", "", "p/c.py", ""),)


def test_a_rename_is_reported_where_the_line_merge_is_clean():
    patch = {"a.py": LOAD.replace("strip", "lstrip")}
    merged = merge_files({"a.py": LOAD}, patch, {"a.py": LOAD.replace("load", "read")})
    assert merged.moves == (Move("a.py", "load", "a.py", "read"),)


def test_a_file_is_followed_past_the_stub_at_its_old_name():
    merged = merge_files(BASE, PATCH, {"p/a.py": "from p.c import *\n", "p/c.py": BASE["p/a.py"]})
    assert merged.changes == {"p/c.py": PATCH["p/a.py"].encode()}


def test_a_function_takes_our_imports_along_to_another_file():
    merged = merge_files(BASE, PATCH, {"p/a.py": REST, "p/b.py": f"import re\n\n\n{LOAD}"})
    assert merged.changes == {"p/b.py": f"import re\nimport os\n\n\n{FIXED}".encode()}
    assert merged.moves == (Move("p/a.py", "load", "p/b.py", "load"),)
    assert not merged.conflicts


def test_a_relative_import_keeps_its_meaning_in_another_folder():
    patch = {"p/a.py": PATCH["p/a.py"].replace("import os", "from .compat import os")}
    merged = merge_files(BASE, patch, {"p/a.py": REST, "p/q/b.py": LOAD})
    assert merged.changes == {"p/q/b.py": f"from p.compat import os\n\n\n{FIXED}".encode()}


def test_a_deleted_file_stays_deleted_once_our_change_has_left_it():
    merged = merge_files(BASE, PATCH, {"p/b.py": f"import re\n\n\n{LOAD}"})
    assert list(merged.changes) == ["p/b.py"]
    assert not merged.conflicts


def test_moved_code_that_needs_our_helper_conflicts():
    patch = {"p/a.py": f"os = None\n{REST}\n\n{FIXED}"}
    merged = merge_files(BASE, patch, {"p/a.py": REST, "p/b.py": LOAD})
    assert reasons(merged) == [("p/b.py", "`os` is used here, and is not defined after the merge")]


def test_moved_code_conflicts_where_our_name_is_another_import():
    merged = merge_files(BASE, PATCH, {"p/a.py": REST, "p/b.py": f"from x import os\n{LOAD}"})
    assert "`os` means something else" in merged.conflicts[0].reason


def test_a_method_in_another_class_conflicts_if_it_may_lack_our_attribute():
    method = "    def load(self, path):\n        return open(path).read().strip()\n"
    base = f"class A:\n    size = 1\n\n{method}"
    release = {"a.py": "class A:\n    size = 1\n", "b.py": f"class B:\n{method}"}
    merged = merge_files(
        {"a.py": base}, {"a.py": base.replace("read()", "read(self.size)")}, release
    )
    assert "`self.size` may not be there" in merged.conflicts[0].reason


def test_a_use_of_our_method_conflicts_if_its_class_is_no_longer_a_base():
    mixin = "class Mixin:\n    def load(self, path):\n        return open(path).read().strip()\n"
    user = "from a import Mixin\nclass User(Mixin):\n    def run(self):\n        pass\n"
    patch = {
        "a.py": mixin + "    def ours(self):\n        pass\n",
        "b.py": user + "        self.ours()\n",
    }
    release = {"c.py": mixin.replace("Mixin", "Part"), "b.py": user.partition("\n")[2]}
    release["b.py"] = release["b.py"].replace("(Mixin)", "")
    merged = merge_files({"a.py": mixin, "b.py": user}, patch, release)
    lost = "after the merge: `self` has no attribute `ours`. Only `Part` has `ours` now."
    assert reasons(merged) == [("b.py", lost)]


def test_a_statement_that_upstream_moved_to_another_file_conflicts():
    line = "    warm_up(device, pool, size, dtype, eager=True, tries=3)\n"
    old, new = f"def first(*args):\n{line}    return 1\n", f"def second():\n{line}"
    base, release = {"a.py": old}, {"a.py": "def first(*args):\n    return 2\n", "b.py": new}
    deleted = merge_files(base, {"a.py": old.replace(line, "")}, release)
    assert reasons(deleted) == [("b.py", "upstream moved code that the patch removes")]
    changed = merge_files(base, {"a.py": old.replace("True", "False")}, release)
    assert reasons(changed) == [("a.py", "upstream removed code that the patch changes")]


def test_a_finding_beside_a_conflict_has_its_line_in_the_marked_file():
    merged = merge_files(
        {"a.py": "import os\n\na = 1\n\nb = 1\n"},
        {"a.py": "import os\n\na = 2\n\nb = os.sep\n"},
        {"a.py": "\na = 3\n\nb = 1\n"},
    )
    lines = merged.changes["a.py"].splitlines()
    assert [lines[found.line - 1] for found in merged.conflicts] == [
        b"<<<<<<< patch",
        b"b = os.sep",
    ]


def test_two_equal_candidates_conflict():
    merged = merge_files(BASE, PATCH, {"p/a.py": REST, "p/b.py": LOAD, "p/c.py": LOAD})
    assert reasons(merged) == [("p/a.py", "upstream removed code that the patch changes")]


def test_a_conflict_in_moved_code_is_marked_at_the_new_place():
    moved = LOAD.replace("open(path", "open(str(path)")
    merged = merge_files(BASE, PATCH, {"p/a.py": REST, "p/b.py": moved})
    assert [conflict.path for conflict in merged.conflicts] == ["p/b.py"]


def test_a_deleted_file_conflicts():
    merged = merge_files(BASE, PATCH, {})
    assert reasons(merged) == [("p/a.py", "upstream deleted this file, and the patch changes it")]
    assert merged.changes["p/a.py"].startswith(b"<<<<<<< patch\nimport os\n")


def test_deleting_a_file_conflicts_only_if_upstream_changed_it():
    assert merge_files(BASE, {"p/b.py": None}, BASE).changes == {"p/b.py": None}
    assert merge_files(BASE, {"p/b.py": None}, {"p/b.py": "import io\n"}).conflicts


def test_a_binary_file_conflicts_without_markers():
    merged = merge_files({"x": b"\0a"}, {"x": b"\0b"}, {"x": b"\0c"})
    assert (merged.changes, len(merged.conflicts)) == ({"x": b"\0b"}, 1)


def test_our_import_of_a_name_that_is_gone_conflicts():
    merged = merge_files(BASE, {"p/new.py": "from .a import first, load\n"}, {"p/a.py": REST})
    ((path, reason),) = reasons(merged)
    assert (path, "`p.a` has no member `load`" in reason) == ("p/new.py", True)


def test_our_use_of_an_attribute_that_is_gone_conflicts():
    patch = {"p/b.py": "import p.a\n\np.a.load(1, 2).upper()\n"}
    merged = merge_files(BASE, patch, {**BASE, "p/a.py": REST})
    ((path, reason),) = reasons(merged)
    assert (path, "has no member `load`" in reason) == ("p/b.py", True)


MOVED_IMPORT = "from p.b import first\n"
LONGER_IMPORT = "from p.a import first, load\n"


@pytest.mark.parametrize(
    ("ours", "theirs"), [(MOVED_IMPORT, LONGER_IMPORT), (LONGER_IMPORT, MOVED_IMPORT)]
)
def test_a_name_joins_an_import_of_another_module_only_if_that_module_has_it(ours, theirs):
    base = {**BASE, "p/user.py": "from p.a import first\n"}
    release = {**BASE, "p/user.py": theirs, "p/b.py": BASE["p/a.py"]}
    merged = merge_files(base, {"p/user.py": ours}, release)
    assert merged.changes == {"p/user.py": b"from p.b import first, load\n"}

    merged = merge_files(base, {"p/user.py": ours}, {**release, "p/b.py": REST})
    assert "`p.b` has no member `load`" in merged.conflicts[0].reason


@pytest.mark.parametrize(
    ("ours", "theirs", "there"),
    [
        ("os = 1\n", "os = 1\n", "os = 2\n"),
        ("from x import int as os, len\n", "", "from x import int as os\n"),
        ("os = 1\n", "", "os = 1\ndef len():\n    pass\n"),
    ],
    ids=["another global", "a builtin for our import", "a global for a builtin"],
)
def test_moved_code_conflicts_where_our_name_means_something_else(ours, theirs, there):
    base = {**BASE, "p/a.py": theirs + BASE["p/a.py"]}
    patch = {"p/a.py": f"{ours}{REST}\n\n{FIXED.replace('mode).', 'len).')}"}
    merged = merge_files(base, patch, {"p/a.py": theirs + REST, "p/b.py": there + LOAD})
    assert "means something else" in merged.conflicts[0].reason


@pytest.mark.parametrize(
    ("old", "new", "shared"),
    [
        ("a100.json", "h200.json", '"a": 1\n"b": 2\n"c": 3\n'),
        ("util.py", "cli.py", "import a\nimport b\nimport c\n"),
    ],
)
def test_a_new_file_that_only_resembles_a_deleted_one_does_not_get_its_fix(old, new, shared):
    merged = merge_files(
        {old: f"{shared}LIMIT = 1\n"},
        {old: f"FIX = 1\n{shared}LIMIT = 1\n"},
        {new: f"{shared}x = 2\n"},
    )
    assert reasons(merged) == [(old, "upstream deleted this file, and the patch changes it")]


def test_a_common_method_is_not_taken_for_one_that_upstream_removed():
    base = {"a.py": "def f(a):\n    return a\n", "b.py": "items = 1\n"}
    patch = {"a.py": "def f(a):\n    return a.items()\n"}
    assert not merge_files(base, patch, {**base, "b.py": ""}).conflicts
