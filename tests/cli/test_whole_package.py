"""`build` answers for the whole package and the whole vendor folder, on the target's Python."""

import subprocess
import sys
from pathlib import Path

import pytest

import wheelmend
from tests.support.checkouts import write_files
from tests.support.specs import FILE, VENDOR_TOML, edit, patch_toml, write_vendor
from tests.support.wheels import make_wheel

CORE = """
def area(width, height):
    return width * height


class Shape:
    def __init__(self, name):
        self.name = name
        self.sides = 0

    def grow(self, by):
        return self._check(by)

    def _check(self, by):
        return by > 0
"""
USER = "acme/user.py"
DELETE_AREA = edit("delete", match="def area($$$): $$$")
NEW_PARAMETER = edit("add_item", part="parameters", match="def area($$$):", code="depth")
HARMLESS = edit("replace", match="by > 0", code="by >= 0")


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def build(files, *patches, settings="", payloads=None, python=None):
    """The problems that stop the build, as (patch, kind, path). None of them if it passes."""
    files = {"acme/__init__.py": "", FILE: CORE, **files}
    write_vendor(Path("specs"), *patches, settings=VENDOR_TOML + settings, payloads=payloads)
    source = wheelmend.Source(origin=str(make_wheel(Path(), files)), python_version=python)
    try:
        wheelmend.build(wheelmend.load_vendor("acme", "specs"), source)
    except wheelmend.PatchError as error:
        assert not list(Path("dist").glob("*.whl"))
        problems = [problem for patch in error.plan.patches for problem in patch.problems]
        return [(problem.patch, problem.kind, problem.path) for problem in problems]
    return []


BREAKS = {
    "an imported name is deleted": ("from acme.core import area", DELETE_AREA),
    "a relative import": ("from .core import area", DELETE_AREA),
    "an attribute of the module": ("from acme import core\ncore.area(1, 2)", DELETE_AREA),
    "a decorator": ("from acme import core\n@core.area\ndef f(): ...", DELETE_AREA),
    "an imported module is deleted": ("import acme.core", edit("delete_file")),
    "a call lacks a new parameter": ("from acme.core import area\narea(1, 2)", NEW_PARAMETER),
    "through a star import": ("from acme.core import *\narea(1, 2)", NEW_PARAMETER),
    "an alias of the module": ("import acme.core as c\nc.area(1, 2)", NEW_PARAMETER),
    "an import of many lines": (
        "from .core import (\n Shape,\n area as a,\n)\na(1, 2)",
        NEW_PARAMETER,
    ),
    "a string names it": (
        "TABLE = {'a': 'acme.core.Shape'}",
        edit("delete", match="class Shape: $$$"),
    ),
    "a subclass calls a deleted method": (
        "from acme.core import Shape\nclass Square(Shape):\n    def f(self):\n        self.grow(1)",
        edit("delete", scope="Shape", match="def grow($$$): $$$"),
    ),
    "a subclass reads a deleted attribute": (
        "from acme.core import Shape\nclass Square(Shape):\n    def f(self):\n        self.sides",
        edit("delete", match="self.sides = 0"),
    ),
    "a constructor gains a parameter": (
        "from acme.core import Shape\nShape('a')",
        edit("add_item", part="parameters", scope="Shape", match="def __init__($$$):", code="size"),
    ),
}


@pytest.mark.parametrize("case", BREAKS)
def test_a_patch_that_breaks_another_file_fails(case):
    user, change = BREAKS[case]
    assert build({USER: user}, patch_toml(change)) == [("fix_1", "breaks_package", USER)]


def test_a_use_under_another_name_is_found():
    files = {
        "acme/api.py": "from acme.core import area as size",
        USER: "from acme.api import size\nsize(1, 2)",
    }
    assert build(files, patch_toml(NEW_PARAMETER)) == [("fix_1", "breaks_package", USER)]


@pytest.mark.parametrize(
    "change",
    [
        edit("add_import", code="from acme.user import nothing"),
        edit("add_import", code="import acme.nowhere"),
        edit("insert", at="end", code="area(1)"),
        edit("delete", scope="Shape", match="def _check($$$): $$$"),
    ],
    ids=["name", "module", "call", "method"],
)
def test_a_patch_that_breaks_its_own_file_fails(change):
    assert build({USER: ""}, patch_toml(change)) == [("fix_1", "breaks_package", FILE)]


def test_a_command_that_loses_its_function_fails():
    path = "acme-1.0.dist-info/entry_points.txt"
    files = {path: "[console_scripts]\narea = acme.core:area\n"}
    assert build(files, patch_toml(DELETE_AREA)) == [("fix_1", "breaks_package", path)]


def test_a_name_that_leaves_a_star_import_is_found():
    files = {"acme/api.py": "from acme.core import *\nX = 1", USER: "from acme.api import area"}
    change = edit("delete", file="acme/api.py", match="from acme.core import *")
    assert build(files, patch_toml(change)) == [("fix_1", "breaks_package", USER)]


def test_the_patch_at_fault_is_named_among_others():
    patches = [
        patch_toml(HARMLESS),
        patch_toml(DELETE_AREA),
        patch_toml(edit("insert", at="end", code="X = 1")),
    ]
    assert build({USER: "from acme.core import area"}, *patches) == [
        ("fix_2", "breaks_package", USER)
    ]


WORKS = {
    "upstream's own defect": ({USER: "from acme.core import gone, area"}, [NEW_PARAMETER]),
    "a package that is not at hand": ({}, [edit("add_import", code="from torch_npu import npu")]),
    "an import with a fallback": (
        {USER: "try:\n    from acme.core import area\nexcept ImportError:\n    area = None"},
        [DELETE_AREA],
    ),
    "the user is mended by a later patch": (
        {USER: "from acme.core import area\nX = 1"},
        [DELETE_AREA, edit("remove_import", file=USER, match="from acme.core import area")],
    ),
    "another file sets the name at run time": (
        {USER: "", "acme/hooks.py": "import acme.user\nacme.user.late = 1"},
        [edit("insert", at="end", code="import acme.user\ndef f():\n    return acme.user.late")],
    ),
    "a base class has the deleted method": (
        {
            USER: "from acme.core import Shape\nclass Square(Shape):\n"
            "    def grow(self, by): ...\n    def f(self):\n        self.grow(1)"
        },
        [edit("delete", file=USER, scope="Square", match="def grow($$$): $$$")],
    ),
}


@pytest.mark.parametrize("case", WORKS)
def test_code_that_works_is_built(case):
    files, changes = WORKS[case]
    assert build(files, *map(patch_toml, changes)) == []


LATE = "import acme.core\nLIMIT = 1\n"
TAKE_LIMIT = edit("add_import", code="from acme.user import LIMIT")
CYCLES = {
    "the other module imports this one first": ({USER: LATE}, TAKE_LIMIT, FILE),
    "through two more modules": (
        {
            "acme/a.py": "from . import b\n",
            "acme/b.py": "from .user import (\n    LIMIT as TOP,  # the most\n)\n",
            USER: LATE,
        },
        edit("add_import", code="from acme import a"),
        "acme/b.py",
    ),
    "a name of the package": (
        {"acme/__init__.py": "from .core import area\nVERSION = 1\n"},
        edit("add_import", code="from acme import VERSION"),
        FILE,
    ),
    "the new import comes above what the other module takes": (
        {USER: "from acme.core import area\n"},
        edit("add_import", code="import acme.user"),
        USER,
    ),
}
HARMLESS_CYCLES = {
    "the name is defined first": ({USER: "LIMIT = 1\nimport acme.core\n"}, TAKE_LIMIT),
    "a module is taken": ({USER: LATE}, edit("add_import", code="from acme import user")),
    "the way back is in a function": (
        {USER: "def f():\n    import acme.core\nLIMIT = 1\n"},
        TAKE_LIMIT,
    ),
    "the way back is in a docstring": ({USER: '"""\nimport acme.core\n"""\nLIMIT = 1'}, TAKE_LIMIT),
    "the package loads the other end first": (
        {USER: LATE, "acme/__init__.py": "from . import core\n"},
        TAKE_LIMIT,
    ),
    "it does so under a condition": (
        {USER: LATE, "acme/__init__.py": "if True:\n    from . import core\n"},
        TAKE_LIMIT,
    ),
    "a star import has the name already": (
        {USER: f"from acme.a import *\n{LATE}", "acme/a.py": "LIMIT = 0"},
        TAKE_LIMIT,
    ),
}


def imports_work(files, change):
    """Whether Python itself can import each module first, with the patch applied unchecked."""
    files = {"acme/__init__.py": "", FILE: CORE, **files}
    write_vendor(Path("unchecked"), patch_toml(change))
    encoded = {path: text.encode() for path, text in files.items()}
    plan = wheelmend.plan(wheelmend.load_vendor("acme", "unchecked"), "1.0", encoded)
    write_files("site", files | {path: data.decode() for path, data in plan.changes.items()})
    names = [path[:-3].replace("/", ".") for path in files if "__init__" not in path]
    commands = ([sys.executable, "-SB", "-c", f"import {name}"] for name in names)
    return not any(subprocess.call(command, cwd="site") for command in commands)


@pytest.mark.parametrize("case", CYCLES)
def test_a_new_import_cycle_that_fails_stops_the_build(case):
    files, change, path = CYCLES[case]
    assert not imports_work(files, change)
    assert build(files, patch_toml(change)) == [("fix_1", "breaks_package", path)]


@pytest.mark.parametrize("case", HARMLESS_CYCLES)
def test_an_import_cycle_that_works_is_built(case):
    files, change = HARMLESS_CYCLES[case]
    assert imports_work(files, change)
    assert build(files, patch_toml(change)) == []


def test_upstreams_own_import_cycle_does_not_stop_the_build():
    files = {USER: LATE, FILE: f"from acme.user import LIMIT\n{CORE}"}
    assert build(files, patch_toml(edit("add_import", code="import os"))) == []


def test_a_known_finding_does_not_stop_the_build():
    known = f'[[audit.known]]\nfile = "{USER}"\nreason = "Nothing imports it."'
    assert not build({USER: "from acme.core import area"}, patch_toml(DELETE_AREA), settings=known)


@pytest.mark.parametrize("first_allows", [True, False])
def test_allow_undefined_covers_only_its_own_patch(first_allows):
    uses = [
        edit("replace", match="width * height", code="npu"),
        edit("replace", match="by > 0", code="npu"),
    ]
    heads = ['allow_undefined = ["npu"]', ""][:: 1 if first_allows else -1]
    patches = [patch_toml(use, head=head) for use, head in zip(uses, heads, strict=True)]
    assert build({}, *patches) == [("fix_2" if first_allows else "fix_1", "undefined_name", FILE)]


def test_a_patch_beside_an_allowed_name_needs_no_key():
    use = edit("replace", match="width * height", code="npu")
    assert not build({}, patch_toml(use, head='allow_undefined = ["npu"]'), patch_toml(HARMLESS))


@pytest.mark.parametrize(
    ("path", "content", "hint"),
    [
        ("patches/other.toml", patch_toml(HARMLESS), "beside vendor.toml"),
        ("other.tml", "", "ID.toml"),
        ("other", patch_toml(HARMLESS), "ID.toml"),
        ("fix.patch", "", "wheelmend import"),
        ("files/fix.txt", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "wheelmend import"),
        ("old_name_check.py", "", "ID_check.py"),
        ("fix_1_chek.py", "", "ID_check.py"),
        ("test_fix_1.py", "", "ID_check.py"),
        ("other.TOML", "", "ID.toml"),
        ("checks/fix_1_check.py", "", "ID_check.py"),
    ],
)
def test_a_file_that_looks_like_a_fix_and_is_unused_stops_the_build(path, content, hint):
    with pytest.raises(wheelmend.SpecError, match="nothing uses this file") as caught:
        build({}, patch_toml(HARMLESS), payloads={path: content})
    assert caught.value.spec_file.endswith(path)
    assert hint in caught.value.hint


def test_notes_helpers_and_backups_may_lie_in_a_vendor_folder():
    spec = patch_toml(HARMLESS)
    others = {"README.md": spec, "fake_kernels.py": "", "fix_1.toml~": spec, ".old/a.toml": spec}
    assert not build({}, spec, payloads=others)


NEWER = {
    "match": ("match area:\n    case 1: ...", "3.9", "3.10"),
    "a union of types": ("def f(x: int | None): ...", "3.9", "3.10"),
    "a generic builtin": ("X: list[int] = []", "3.8", "3.9"),
    "brackets in a with": ("with (open('a') as a, open('b') as b): ...", "3.8", "3.9"),
}
if sys.version_info >= (3, 11):
    NEWER["except star"] = ("try: ...\nexcept* OSError: ...", "3.10", "3.11")
    NEWER["a star in an index"] = ("X = {}[1, *'ab']", "3.10", "3.11")
if sys.version_info >= (3, 12):
    NEWER["quotes in an f-string"] = ('X = f"{vars()["a"]}"', "3.11", "3.12")
    NEWER["a backslash in an f-string"] = ("X = f\"{'\\n'.join('ab')}\"", "3.11", "3.12")


@pytest.mark.parametrize("case", NEWER)
def test_new_code_must_work_on_the_targets_python(case):
    code, too_old, new_enough = NEWER[case]
    patch = patch_toml(edit("insert", at="end", code=code))
    assert build({}, patch, python=too_old) == [("fix_1", "syntax_error", FILE)]
    assert not build({}, patch, python=new_enough)


@pytest.mark.parametrize(
    "code",
    [
        "def f(x: 'int | None'):\n    y: list[int] = [x]\n    return 1 | 2",
        "with (open('a')) as a, (open('b')) as b: print((a), b)",
        "X = {}[(1, *'ab')]",
        "X = f'''{vars()['a']}\n''' + f\"{1:>{2}}\\n'\" f\"{f'{1}'}\"",
    ],
)
def test_code_that_only_looks_newer_works_on_python_3_8(code):
    assert not build({}, patch_toml(edit("insert", at="end", code=code)), python="3.8")


def test_the_default_target_is_the_oldest_python_that_the_wheel_admits():
    new = edit("insert", at="end", code=NEWER["match"][0])
    assert build({}, patch_toml(new)) == [("fix_1", "syntax_error", FILE)]
    assert not build({}, patch_toml(new, edit("set_requires_python", specifier=">=3.10.2")))


def test_an_edit_may_need_the_python_that_its_file_needs_already():
    files = {FILE: "def f(x: int | None): ...\narea = 1\n"}
    assert not build(files, patch_toml(edit("insert", at="end", code=NEWER["match"][0])))


@pytest.mark.parametrize("broken", ["area = = 1", "return"], ids=["parser", "compiler"])
def test_a_patch_that_mends_a_file_must_work_on_the_targets_python(broken):
    mend = edit("replace_text", match=broken, code="def f(x: int | None): ...")
    files = {FILE: f"{broken}\n"}
    assert build(files, patch_toml(mend), python="3.9") == [("fix_1", "syntax_error", FILE)]
    assert not build(files, patch_toml(mend), python="3.10")


def test_a_patch_that_mends_a_file_answers_only_for_its_own_names():
    files = {FILE: "print theirs\nraise Theirs\n"}
    typo, mend = (edit("replace_text", match="print theirs", code=c) for c in ("prnt()", "print()"))
    assert build(files, patch_toml(typo)) == [("fix_1", "undefined_name", FILE)]
    assert not build(files, patch_toml(mend))


def test_an_annotation_is_evaluated_as_the_target_does():
    method = edit("insert", scope="Shape", at="end", code="def copy(self) -> Shape: ...")
    assert build({}, patch_toml(method), python="3.10") == [("fix_1", "undefined_name", FILE)]
    assert not build({}, patch_toml(method), python="3.14")


def test_a_file_that_this_python_cannot_read_is_not_patched_unchecked():
    files, change = (
        {FILE: "X = 1\n{{ body }} !\n"},
        edit("replace_text", match="1", code="2", count=1),
    )
    assert build(files, patch_toml(change)) == [("fix_1", "syntax_error", FILE)]
    assert not build(files, patch_toml(change, head=f'not_python = ["{FILE}"]'))
