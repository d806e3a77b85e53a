"""Specs that could give a wrong wheel end with an error that names the cause, and with no wheel."""

import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.specs import FILE, VENDOR_TOML, as_files, edit, patch_toml
from tests.support.wheels import make_wheel
from wheelmend.cli.main import cli

CODE = "def up(x):\n    return x + 1\n\n\ndef twice(x):\n    return x * 2\n"
CHECK = "def test_up():\n    from acme.core import up\n    assert up(1) == 3\n"
FORMAT_1 = VENDOR_TOML.replace("2", "1")
TWINS = "".join(
    f"def {name}():\n    a = 1\n    b = 2\n    c = 3\n"
    "    limit = 5\n    d = 4\n    e = 5\n    return limit\n"
    for name in ("write", "read")
)
TWIN_DIFF = (
    f"--- a/{FILE}\n+++ b/{FILE}\n@@ -2,7 +2,7 @@\n     a = 1\n     b = 2\n     c = 3\n"
    "-    limit = 5\n+    limit = 50\n     d = 4\n     e = 5\n     return limit\n"
)


def up(code="x + 2"):
    return edit("replace", scope="up", match="x + 1", code=code)


def twice(code="x * 3"):
    return edit("replace", scope="twice", match="x * 2", code=code)


def for_0_9(patch):
    return patch.replace('">=1"', '"==0.9"')


def case(name, specs, says, files=CODE, options=()):
    return pytest.param(files, specs, options, says, id=name)


SOUND = {"b.toml": patch_toml(twice())}
IMPORTER = {FILE: CODE, "acme/user.py": "from acme.core import up\n"}
CASES = [
    case(
        "a patch is left behind", {"a.toml": for_0_9(patch_toml(up())), **SOUND}, "wheelmend rebase"
    ),
    case(
        "a dependency is left behind",
        {
            "a.toml": for_0_9(patch_toml(up())),
            "b.toml": patch_toml(twice(), head="depends_on = ['a']"),
        },
        "left behind",
    ),
    case(
        "a misspelled import disables the check",
        {
            "a.toml": patch_toml(edit("add_import", code="import mathh"), up("mathh.floor(x) + 2")),
            "a_check.py": CHECK,
        },
        "mathh",
    ),
    case(
        "a check cannot run",
        {"a.toml": patch_toml(up("x + 99")), "a_check.py": "import absent\n" + CHECK},
        "absent",
    ),
    case(
        "an imported name is deleted",
        {"a.toml": patch_toml(edit("delete", match="def up($$$): $$$"))},
        "has no `up`",
        IMPORTER,
    ),
    case(
        "an imported module is deleted",
        {"a.toml": patch_toml(edit("delete_file"))},
        "has no module `acme.core`",
        IMPORTER,
    ),
    case(
        "another patch allows the undefined name",
        {
            "a.toml": patch_toml(up("npu.add(x)"), head="allow_undefined = ['npu']"),
            "b.toml": patch_toml(twice("npu.mul(x)")),
        },
        "`npu` undefined",
    ),
    case(
        "a hunk fits two places",
        {
            "a.toml": patch_toml(edit("apply_diff", source="files/a.diff")),
            "files/a.diff": TWIN_DIFF,
        },
        "hunk",
        TWINS,
    ),
    case(
        "count all would skip a place",
        {
            "a.toml": patch_toml(
                edit("replace", match="print(x)", code="if x:\n    repr(x)", count="all")
            )
        },
        "print(x)",
        "def f(x):\n    print(x)\n    return print(x)\n",
    ),
    case(
        "a patch in format 1 only looks applied",
        {"vendor.toml": FORMAT_1, "a.toml": patch_toml(up()), **SOUND},
        "nothing proves",
        CODE.replace("x + 1", "x + 2"),
    ),
    case(
        "a check contradicts a fixed_when in format 1",
        {
            "vendor.toml": FORMAT_1,
            "a.toml": patch_toml(up(), head=f"[[fixed_when]]\nfile = '{FILE}'\ntext = 'def twice'"),
            "a_check.py": CHECK,
            **SOUND,
        },
        "a_check.py",
    ),
    case("a patch lies in a subfolder", {"more/a.toml": patch_toml(up()), **SOUND}, "more/a.toml"),
    case("a diff lies loose", {"a.patch": TWIN_DIFF, **SOUND}, "a.patch"),
    case("a check has no patch", {"old_check.py": CHECK, **SOUND}, "old_check.py"),
    case(
        "a text edit breaks a file with newer syntax",
        {
            "a.toml": patch_toml(
                edit("replace_text", match="    return x + 1", code="    pass\nreturn x", count=1)
            )
        },
        "Python 3.1" if sys.version_info < (3, 12) else "does not compile",
        "type Size = int\n" + CODE,
    ),
    case(
        "the code is too new for the target",
        {"a.toml": patch_toml(edit("insert", at="end", code="match up:\n    case 1: ..."))},
        "does not work on Python 3.9",
        options=["--python-version", "3.9"],
    ),
    case(
        "an equal entry is there by chance",
        {
            "a.toml": patch_toml(
                edit("add_item", part="entries", match="SHAPE = (3, 224)", code="224")
            )
        },
        "224",
        "SHAPE = (3, 224)\n",
    ),
    case(
        "an import takes a name that a try binds",
        {"a.toml": patch_toml(edit("add_import", code="import json"))},
        "`json`",
        "try:\n    import ujson as json\nexcept ImportError:\n    import rapidjson as json\n",
    ),
    case(
        "an import hides a name in a case guard",
        {
            "a.toml": patch_toml(
                edit("insert", scope="f", at="start", code="from glob import glob as isdir")
            )
        },
        "`isdir`",
        "from os.path import isdir\ndef f(p):\n    match p:\n        case _ if isdir(p): ...\n",
    ),
]


@pytest.mark.parametrize(("files", "specs", "options", "says"), CASES)
def test_no_wheel_is_built(files, specs, options, says, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, text in {"vendor.toml": VENDOR_TOML, **specs}.items():
        path = Path("vendor_specs/acme", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    wheel = make_wheel(Path(), {"acme/__init__.py": "", **as_files(files)})
    result = CliRunner().invoke(cli, ["build", "acme", "--from", wheel.name, *options])
    assert result.exit_code in (1, 2), result.output
    assert says in " ".join(result.stderr.split())
    assert "next:" in result.stderr
    assert not list(Path("dist").glob("*.whl"))
