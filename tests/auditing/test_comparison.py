"""Comparing runs of the real ty. Each case is: the plugin, the old host, and the new host."""

import json
import subprocess

import pytest
from ty import find_ty_bin

from tests.support.auditing import package
from wheelmend.auditing.comparison import KINDS, Code, Kind, compare
from wheelmend.workflows.type_check import type_check

CALL = "from host import f\nf(1, b=2)\n"
TWO = "def f(a, b): ...\n"
READ = "from host import A\ndef run(a: A):\n    return a.size\n"
SIZED = "class A:\n    def __init__(self):\n        self.size = 1\n"
EMPTY = "class A: ...\n"
SUBCLASS = EMPTY + SIZED.replace("A:", "B(A):")
UNSEEN = "from torch import Module\nclass A(Module):\n    def mask(self): ...\n"
OVERRIDE = "from host import A\nclass B(A):\n    def m(self, x: int): ...\n"
METHOD = "class A:\n    def m(self, x: int): ...\n"

CERTAIN = {
    "a module": ("import host.a\n", {"host/a.py": ""}, {"host/b.py": ""}, Kind.MODULE, "host.a"),
    "an imported name": (CALL, TWO, "", Kind.MEMBER, "f"),
    "a module's attribute": ("import host\nhost.f\n", TWO, "", Kind.MEMBER, "f"),
    "a name of a star import": ("from host import *\nf\n", TWO, "", Kind.NAME, "f"),
    "one argument more": (CALL, TWO, "def f(a, b, c): ...\n", Kind.CALL, "f"),
    "a lost keyword": (CALL, TWO, "def f(a): ...\n", Kind.CALL, "f"),
    "a lost position": (CALL, TWO, "def f(*, b): ...\n", Kind.CALL, "f"),
    "an argument twice": (CALL, TWO, "def f(b): ...\n", Kind.CALL, "f"),
    "only by position": (CALL, TWO, "def f(a, b, /): ...\n", Kind.CALL, "f"),
    "a coroutine": (CALL, TWO, f"async {TWO}", Kind.COROUTINE, ""),
    "an attribute": (READ, SIZED, EMPTY, Kind.ATTRIBUTE, "size"),
    "an ignored line": (READ[:-1] + "  # type: ignore\n", SIZED, EMPTY, Kind.ATTRIBUTE, "size"),
    "a subclass's attribute": (READ, SUBCLASS, EMPTY + "size = 1\n", Kind.ATTRIBUTE, "size"),
    "a class with an unseen base": (
        "from host import A\nclass B(A):\n    def run(self):\n        self.mask()\n",
        UNSEEN,
        UNSEEN.replace("mask", "other"),
        Kind.ATTRIBUTE,
        "mask",
    ),
    "an override": (OVERRIDE, METHOD, METHOD.replace("int", "int, y"), Kind.OVERRIDE, "A.m"),
}
FOR_REVIEW = {
    "a value that may be None": (
        "from host import f\nf().upper()\n",
        "def f() -> str: return ''\n",
        "def f() -> str | None: ...\n",
    ),
    "an attribute that went to a subclass": (READ, SIZED, SUBCLASS),
    "an assignment": (READ.replace("return a.size", "a.size = 2"), SIZED, EMPTY + "size = 1\n"),
    "a type that is newly known": (
        "from host import f\nf().size\n",
        f"{EMPTY}def f(): ...\n",
        f"{EMPTY}def f() -> A: return A()\n",
    ),
    "an override with other types": (OVERRIDE, METHOD, METHOD.replace("int", "str")),
}


def code(plugin, host):
    return Code(package("plugin", plugin), [package("host", host)])


def broken(plugin, old, new):
    return compare(code(plugin, new), [code(plugin, old)], type_check)


def test_ty_knows_the_rules_by_these_names():
    command = [find_ty_bin(), "explain", "rule", "--output-format=json"]
    rules = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert set(KINDS) <= {rule["name"] for rule in rules}


@pytest.mark.parametrize("case", CERTAIN)
def test_a_certain_failure(case):
    *versions, kind, name = CERTAIN[case]
    assert {(found.kind, found.name) for found in broken(*versions)} == {(kind, name)}


@pytest.mark.parametrize("case", FOR_REVIEW)
def test_what_may_work_is_for_review(case):
    assert [found.is_certain for found in broken(*FOR_REVIEW[case])] == [False]


def test_a_finding_has_its_place_and_the_new_home_or_signature():
    (moved,) = broken(CALL, TWO, {"host/__init__.py": "", "host/new.py": TWO})
    assert (moved.path, moved.line) == ("plugin/__init__.py", 1)
    assert moved.instead == "`f` is defined in `host.new`."
    (call,) = broken(CALL, TWO, "def f(a, b, c): ...\n")
    assert call.instead == "It is now `f(a, b, c)`."


def test_what_either_version_has_is_not_reported_wherever_it_moved():
    ours = Code(package("p", {"p/old.py": "import lost_a\n"}))
    theirs = Code(package("p", {"p/b.py": "import lost_b\n"}))
    files = {
        "p/new.py": "x = 1\nimport lost_b, lost_a\nimport lost_c\n",
        "p/other.py": "import lost_d\n",
    }
    merged = Code(package("p", files), paths=["p/new.py"])
    found = compare(merged, [ours, theirs], type_check)
    assert [(new.line, new.name) for new in found] == [(3, "lost_c")]


def test_a_module_that_is_now_compiled_may_have_any_name():
    plugin = "from host.a import f\n"
    assert not broken(plugin, {"host/a.py": TWO}, {"host/a.cpython-311-x86_64-linux-gnu.so": ""})


def test_ty_sees_neither_this_environment_nor_the_users_settings(tmp_path, monkeypatch):
    (tmp_path / "ty").mkdir()
    (tmp_path / "ty/ty.toml").write_text("[rules]\nimport-not-found = 'ignore'\n")
    (tmp_path / "mine.py").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert len(type_check(code("import pytest, mine\n", ""))) == 2


def test_ty_reads_the_standard_library_of_the_targets_python():
    plugin = code("import aifc\n", "")
    assert [len(type_check(plugin, python)) for python in ("3.10", "3.13")] == [0, 1]
