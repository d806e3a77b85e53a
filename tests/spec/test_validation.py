"""A mistake in a spec names the file, the key and the likely fix."""

import textwrap

import jsonschema
import pytest

from tests.support.specs import VENDOR_TOML, as_files, edit, patch_toml, text, vendor_of
from wheelmend.errors import SpecError
from wheelmend.ops.registry import OPERATIONS
from wheelmend.planner.planning import plan
from wheelmend.spec.schema import json_schema
from wheelmend.spec.toml import read_toml
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import PACKAGED_SPECS

GOOD = patch_toml(edit("insert", before="a()", code="b()"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("summary", "sumary", "unknown key `sumary`\nDid you mean `summary`?"),
        ('summary = "A fix."', "", "the key `summary` is missing"),
        ('">=1"', '"1.2"', '`versions`: `1.2` is not a version specifier\nDid you mean "==1.2"?'),
        ('">=1"', '">=1 <2"', 'Did you mean ">=1,<2"?'),
        ('">=1"', '"==1+cu1"', "the patch's `local` key"),
        (
            '">=1"',
            "1.5",
            "a string or a list of strings, and found a number\nPut it in quotes",
        ),
        ('">=1"', '">=1"\nstatus = "submited"', "Did you mean `submitted`?"),
        ("[[edit]]", "[edit]", "Write `[[edit]]`, with double brackets."),
        ("[[edit]]", "[[edits]]", "Did you mean `edit`?"),
        (
            '"insert"',
            '"insret"',
            "toml:6: unknown operation `insret` in `op`\nDid you mean `insert`?",
        ),
        ("before", "befor", "toml:7: unknown key `befor`\nDid you mean `before`?"),
        ("before", 'after = "c()"\nbefore', "`before` and `after` exclude each other"),
        ('before = "a()"', "", "needs one of `before`, `after`, `between`, `at`"),
        ('before = "a()"', 'at = "begin"', 'expected "end" or "start"'),
        ('before = "a()"', 'after = "if a:"', "write `if a: $$$`"),
        ("before", 'count = "2"\nbefore', "Drop the quotes: count = 2"),
        ("before", "count = 0\nbefore", "a whole number from 1"),
        ("before", 'local = "x"\nbefore', "move it above the first"),
        ("before", 'scope = "A..b"\nbefore', "`scope`: `A..b` is not a scope"),
        ('"a()"', '"a("', "`before`: this is not valid Python"),
        ('"b()"', '"b($X)"', "`code`: `$X` is not captured"),
        ('"b()"', '"b($$$)"', "Name it"),
        ('"b()"', '"# note"', "use `replace_text`"),
        ('"b()"', "b()", "not valid TOML"),
        ("acme/core.py", "../core.py", "`file`: `../core.py` is not a plain path"),
        ("acme/core.py", "/core.py", "not a plain path"),
    ],
)
def test_mistake_in_a_patch(old, new, expected):
    with pytest.raises(SpecError) as caught:
        _ = vendor_of(GOOD.replace(old, new)).patches
    assert str(caught.value).startswith("acme/fix_1.toml")
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (edit("replace", match="f( a )", code="f(a)"), "says the same"),
        (edit("replace", match="if a:", code="if b: c"), "header without a body"),
        (edit("replace", match="f($$$A)", code="g($A)"), "Did you mean `$$$A`?"),
        (edit("replace_text", match="a"), "the key `code` is missing"),
        (edit("put_file", source="../secret"), "not a plain path inside the vendor folder"),
        (edit("put_file", source="files/nope"), "has no file `files/nope`"),
        (edit("add_item", part="arguments", code="k=1"), "whose arguments"),
        (edit("add_import", code="x = 1"), "not an import"),
        (edit("add_requirement", requirement="torch=2"), "not a requirement"),
        (
            edit("set_entry_point", group="g", name="a\nb", value="m:f"),
            "cannot be an entry point's name",
        ),
    ],
)
def test_mistake_in_an_edit(change, expected):
    with pytest.raises(SpecError) as caught:
        _ = vendor_of(patch_toml(change)).patches
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('package = "acme"', "the key `format` is missing"),
        ("format = 3\nnew_key = 1", "Upgrade wheelmend"),
        ('format = 1\npackage = "acme==1"', "not a distribution's name"),
        (
            VENDOR_TOML + 'default_version = "latest"',
            "`default_version`: `latest` is not a version",
        ),
        (VENDOR_TOML + '[pins]\n"a.whl" = "abc"', "64 hex digits"),
    ],
)
def test_mistake_in_vendor_toml(settings, expected):
    with pytest.raises(SpecError) as caught:
        _ = Vendor("acme", {"vendor.toml": settings.encode()}).settings
    assert str(caught.value).startswith("acme/vendor.toml")
    assert expected in str(caught.value)


CODE = "# Why.\nif a:\n    b = (\n        1\n    )\n\n    c = 2\n"
CLEAN = patch_toml(
    f"op = \"insert\"\nbefore = '''\na = 0\n'''\ncode = '''\n{CODE}'''\n".replace("before", "after")
)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(CODE, textwrap.indent(CODE, "      ") + "  ").encode(),
        textwrap.indent(CLEAN, "\t").encode(),
    ],
    ids=["crlf", "bom", "utf-16", "indented code", "all indented"],
)
def test_how_a_spec_was_saved_does_not_matter(saved):
    result = plan(vendor_of(saved), "1.0", as_files("a = 0\n"))
    assert result.changes == as_files("a = 0\n" + CODE)


def test_the_schema_takes_every_example_and_shipped_spec_and_no_typo():
    validator = jsonschema.Draft202012Validator(json_schema())
    examples = [
        patch_toml(f'op = "{name}"\n{text(example.edit)}').encode()
        for name in OPERATIONS
        for example in OPERATIONS[name].examples
    ]
    for spec in [*examples, *(path.read_bytes() for path in PACKAGED_SPECS.glob("*/*.toml"))]:
        validator.validate(read_toml(spec))
    assert not validator.is_valid(read_toml(GOOD.replace("before", "befor").encode()))
    assert not validator.is_valid({"format": 1})
