"""An error points at the line of the spec that is at fault, however the TOML is written."""

import pytest

from tests.support.specs import VENDOR_TOML, as_files, vendor_of, write_vendor
from wheelmend.errors import SpecError
from wheelmend.planner.planning import plan
from wheelmend.spec.file import key_lines
from wheelmend.spec.toml import read_toml
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendor

HEAD = 'summary = "A fix."\nversions = ">=1"\n'
KEYS = ['op = "delete"', 'file = "acme/core.py"', 'scope = "f"', 'match = "a()"']
TABLE = "[[edit]]\n" + "\n".join(KEYS) + "\n"
FILES = as_files("def f():\n    pass\n")


def marked_line(text):
    return text[: text.index("# here")].count("\n") + 1


@pytest.mark.parametrize(
    "text",
    [
        "[[edit]]\n[[edit]]\nkey = 1 # here",
        "[[edit]]\na = '''\n[[edit]]\nkey = 1\n'''\n[[edit]]\nkey = 1 # here",
        '[[edit]]\na = """\\"""\n[[edit]]\\\n"""""\n[[edit]]\nkey = 1 # here',
        "[[edit]] # it's \"\"\"\n# [[edit]]\na = '\\'\n  [[ 'edit' ]]\n\"k\\u0065y\" = 1 # here",
        '[[edit]]\na = [\n[["edit"]],\n"#", \'\', ""]\n[[edit]]\nkey = 1 # here',
        "[[edit]]\n[edit.more]\nkey = 1\n[[other]]\n[[edit]]\n[edit.key] # here",
        "[[edit]]\nwhen = 2020-01-01 10:00:00\n[[edit]]\nkey . a = 1.5 # here\nkey.b = 2",
        "edit = [\n{key = '}'}, # ]\n{a = '''\n''', key = {}}, # here\n]",
    ],
)
def test_the_line_of_a_key_in_the_second_table(text):
    assert "key" in read_toml(text.encode())["edit"][1]
    assert key_lines(text)["edit", 1, "key"] == marked_line(text)


def paths_in(value, path=()):
    if isinstance(value, (dict, list)):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, name)
            yield from paths_in(item, (*path, name))


def test_the_scanner_finds_what_the_parser_finds_in_the_shipped_specs():
    specs = list(PACKAGED_SPECS.glob("*/*.toml"))
    assert specs
    for spec in specs:
        found = key_lines(spec.read_text(encoding="utf-8"))
        assert set(found) == set(paths_in(read_toml(spec.read_bytes())))


@pytest.mark.parametrize(
    "spec",
    [
        HEAD + "status = 1 # here\n" + TABLE,
        HEAD + TABLE + TABLE + "count = 0 # here",
        HEAD + TABLE + TABLE.replace('"a()"', '"a(" # here'),
        HEAD + TABLE + '[[edit]] # here\nop = "delete"',
        HEAD + '[[fixed_when]]\nfile = "a.py"\nmatch = "a(" # here\n' + TABLE,
        HEAD + TABLE + "count = all # here\n",
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_a_mistake_in_a_patch_file(spec, newline, encoding):
    with pytest.raises(SpecError) as caught:
        _ = vendor_of(spec.replace("\n", newline).encode(encoding)).patches
    assert (caught.value.spec_file, caught.value.patch) == ("acme/fix_1.toml", "fix_1")
    assert caught.value.spec_line == marked_line(spec)


def test_a_wrong_pin():
    text = VENDOR_TOML + f'[pins]\n"a.whl" = "{"0" * 64}"\n"b.whl" = "abc" # here'
    with pytest.raises(SpecError) as caught:
        _ = Vendor("acme", {"vendor.toml": text.encode()}).settings
    assert caught.value.spec_line == marked_line(text)


def test_a_failed_edit_names_the_file_that_the_user_can_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vendor(tmp_path / "vendor_specs", HEAD + f"edit = [\n\n{{{', '.join(KEYS)}}}]")
    [problem] = plan(load_vendor("acme"), "1.0", FILES).patches[0].problems
    assert problem.where == "vendor_specs/acme/fix_1.toml:5, acme/core.py, f"
    assert (problem.patch, problem.edit, problem.op) == ("fix_1", 1, "delete")
