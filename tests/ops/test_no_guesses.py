"""An edit that cannot know what is meant stops, and names the way on."""

import sys

import pytest

from tests.support.evidence import FAILED, PROVEN, UNPROVEN, verdict
from tests.support.specs import (
    FILE,
    edit,
    mended,
    patch_toml,
    refusal,
    run,
    undefined_in,
    vendor_of,
)
from wheelmend.capturing.draft import Draft, workspace_on
from wheelmend.capturing.text import capture_text
from wheelmend.formats.diffs.model import blob_id
from wheelmend.planner.planning import plan

BODY = "    a = 1\n    t = 5\n    return t\n"
TWINS = f"def write():\n{BODY}def read():\n{BODY}"
FIXED = TWINS.replace("5", "50", 1)


def applied_diff(heading="", index=None):
    git = f"diff --git a/{FILE} b/{FILE}\nindex {index}\n" if index else ""
    hunk = f"@@ -2,3 +2,3 @@{heading}\n     a = 1\n-    t = 5\n+    t = 50\n     return t\n"
    payloads = {"a.diff": f"{git}--- a/{FILE}\n+++ b/{FILE}\n{hunk}"}
    return run(TWINS, edit("apply_diff", source="a.diff"), payloads=payloads)


def index_of(old, new):
    return f"{blob_id(old.encode())}..{blob_id(new.encode())}"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "only its line number"),
        ({"index": index_of("other", FIXED)}, "only its line number"),
        ({"index": index_of(TWINS, "other")}, "changed after git wrote it"),
    ],
    ids=["plain", "from another release", "altered"],
)
def test_a_doubtful_hunk_is_refused(keys, message):
    (problem,) = applied_diff(**keys)[0].problems
    assert message in problem.what


@pytest.mark.parametrize(
    "keys", [{"heading": " def write("}, {"index": index_of(TWINS, FIXED)}], ids=["heading", "id"]
)
def test_a_heading_or_gits_id_chooses_among_twins(keys):
    assert applied_diff(**keys)[1][FILE] == FIXED.encode()


@pytest.mark.parametrize(("moved_by", "outcome"), [("", "applied"), ("# new\n", "failed")])
def test_hunks_that_did_not_move_confirm_the_line_of_a_twin_between_them(moved_by, outcome):
    diff = (
        f"--- a/{FILE}\n+++ b/{FILE}\n@@ -1 +1 @@\n-TOP = 1\n+TOP = 2\n"
        "@@ -3,3 +3,3 @@\n     a = 1\n-    t = 5\n+    t = 50\n     return t\n"
        "@@ -10 +10 @@\n-END = 1\n+END = 2\n"
    )
    source = f"TOP = 1\n{TWINS}{moved_by}END = 1\n"
    result, after = run(source, edit("apply_diff", source="a.diff"), payloads={"a.diff": diff})
    assert result.outcome == outcome
    assert after[FILE].decode() == (source if moved_by else f"TOP = 2\n{FIXED}END = 2\n")


SKIPS = {
    "replace": ("log(x)\ny = log(x)\n", "replace", {"match": "log(x)", "code": "if x: f(x)"}),
    "insert": ("log(x)\ny = log(x)\n", "insert", {"before": "log(x)", "code": "f()"}),
    "async": (
        "with a: f()\nasync def g():\n    async with a: f()\n",
        "add_item",
        {"part": "with_items", "match": "with a:", "code": "b"},
    ),
    "an alias": (
        "from m import a\nfrom m import a as b\n",
        "remove_import",
        {"match": "from m import a"},
    ),
    "some of the names": (
        "from m import a, b\ndef f():\n    from m import a\n",
        "replace_import",
        {"match": "from m import a, b", "code": "from n import a, b"},
    ),
}


@pytest.mark.parametrize(("source", "op", "keys"), SKIPS.values(), ids=SKIPS)
def test_all_skips_no_place_but_a_number_may(source, op, keys):
    assert "would leave out" in refusal(source, edit(op, count="all", **keys))
    assert verdict(source, edit(op, count=1, **keys)) == "applied"


NESTED = "def make():\n    class B:\n        def run(self): ...\nclass A:\n    def run(self): ...\n"


@pytest.mark.parametrize("scope", ["*.run", "*.r*"])
def test_every_method_includes_those_of_a_nested_class(scope):
    change = edit("add_item", scope=scope, part="parameters", code="k=1", count="all")
    assert mended(NESTED, change) == NESTED.replace("self", "self, k=1")


def test_a_star_alone_does_not_pass_over_methods():
    keys = {"part": "parameters", "code": "k=1", "count": "all"}
    source = "def f():\n    def g(): ...\n"
    assert "would leave out" in refusal(source, edit("add_item", scope="*", **keys))
    assert mended(source, edit("add_item", scope=["*", "*.*"], **keys)).count("k=1") == 2


EQUAL_ITEMS = {
    "spelled out": ("S = (3, 224)", "entries", "S = (3, 224)", "224", UNPROVEN),
    "a number": ("S = [3, 224]", "entries", "S = $_", "224", UNPROVEN),
    "a variable": ("S = (3, dim)", "entries", "S = $_", "dim", UNPROVEN),
    "None": ("S = (3, None)", "entries", "S = $_", "None", UNPROVEN),
    "a string that is spelled out": ("S = ['a']", "entries", "S = ['a']", "'a'", UNPROVEN),
    "an argument": ("ones(n)", "arguments", "ones($$$)", "n", UNPROVEN),
    "a string": ("S = ['a']", "entries", "S = $_", "'a'", PROVEN),
    "a class": ("S = [nn.Linear]", "entries", "S = $_", "nn.Linear", PROVEN),
    "in a set": ("S = {3, 224}", "entries", "S = $_", "224", PROVEN),
    "a keyword": ("f(k=1)", "arguments", "f($$$)", "k=1", PROVEN),
}


@pytest.mark.parametrize(
    ("source", "part", "match", "code", "expected"), EQUAL_ITEMS.values(), ids=EQUAL_ITEMS
)
def test_an_equal_item_is_proof_only_where_items_do_not_repeat(source, part, match, code, expected):
    assert verdict(source, edit("add_item", part=part, match=match, code=code)) == expected


def test_positional_says_whether_an_equal_argument_is_the_added_one():
    keys = {"part": "arguments", "match": "ones($$$)", "code": "n"}
    change = edit("add_item", positional=1, **keys)
    assert mended("ones(n)\n", change) == "ones(n, n)\n"
    assert verdict("ones(n, n)\n", change) == PROVEN
    assert verdict("ones(m)\nones(n)\n", edit("add_item", count="all", **keys)) == FAILED


BOUND = {
    "try": "try:\n    import ujson as json\nexcept ImportError:\n    pass\n",
    "if": "if FAST:\n    from fast import json\n",
    "fallback": "try:\n    import json\nexcept ImportError:\n    json = None\n",
    "unpacked": "json, yaml = loaders()\n",
    "annotated": "json: object = load()\n",
    "with": "with load() as json:\n    pass\n",
}


@pytest.mark.parametrize("source", BOUND.values(), ids=BOUND)
def test_add_import_refuses_a_name_that_any_branch_binds(source):
    assert "already bound" in refusal(source, edit("add_import", code="import json"))


def test_add_import_minds_neither_the_same_import_nor_a_local():
    source = "if FAST:\n    import json\ndef f(json): ...\n"
    assert mended(source, edit("add_import", code="import json")) == f"import json\n{source}"


@pytest.mark.parametrize(
    ("line", "expected"),
    [("A = outer()", "applied"), ("@outer\ndef g(): ...", "applied"), ("A = [outer]", PROVEN)],
    ids=["called", "decorator", "not called"],
)
def test_an_import_below_a_call_that_needs_it_is_too_late(line, expected):
    source = f"def inner(): return json\ndef outer(): return inner()\n{line}\nimport json\n"
    assert verdict(source, edit("add_import", code="import json")) == expected


@pytest.mark.parametrize("op", ["remove_import", "delete"])
def test_a_submodule_that_is_still_used_keeps_its_import(op):
    source = "import xml.dom\nimport xml.sax\ndef f():\n    return xml.sax.parse\n"
    change = edit(op, match="import xml.sax")
    assert "`xml.sax`" in refusal(source, change)
    assert run(source, change, head="allow_undefined = ['xml.sax']")[0].outcome == "applied"
    assert run(source.replace("xml.dom", "xml.sax.handler"), change)[0].outcome == "applied"


def test_a_file_that_only_looks_like_litter_is_not_left_out():
    payloads = {"files/a.txt": "", "files/.gitignore": "", "files/.DS_Store": ""}
    folder = edit("put_file", file="acme/data", source="files")
    assert ".gitignore" in refusal({}, folder, payloads=payloads)
    own = edit("put_file", file="acme/data/.gitignore", source="files/.gitignore")
    _, after = run({}, folder, own, payloads=payloads)
    assert set(after) == {"acme/data/a.txt", "acme/data/.gitignore"}


CONFIGS = {
    "ini": "[server]\nwait_seconds = {}\n[client]\nwait_seconds = {}\n",
    "above the sections": "wait_seconds = {}\n[client]\nwait_seconds = {}\n",
    "yaml": "server:\n  net:\n    wait_seconds: {}\nclient:\n  net:\n    wait_seconds: {}\n",
    "json": '{{\n "a": {{\n  "wait_seconds": {}\n }},\n "b": {{\n  "wait_seconds": {}\n }}\n}}\n',
    "twin tables": "[[s]]\nid = 1\nwait_seconds = {}\n[[s]]\nid = 2\nwait_seconds = {}\n",
}


@pytest.mark.parametrize("form", CONFIGS.values(), ids=CONFIGS)
def test_a_captured_line_stays_in_its_section(form):
    def files(*values):
        return {"acme/a.cfg": form.format(*values).encode()}

    draft = capture_text(Draft("acme/a.cfg", workspace_on(files(5, 7))), form.format(9, 7).encode())
    (change,) = [edit(**table) for table in draft.edits]
    assert run(files(5, 7), change)[1] == files(9, 7)
    assert "found no match" in refusal(files(6, 5), change)


SWAP = edit("replace", match="f($A, $B)", code="f($B, $A)")
AGAIN = {
    "a swap": ("f(a, b)\n", [SWAP]),
    "one of two": ("a()\nb()\nb()\n", [edit("delete", match="b()", follows="a()")]),
    "hidden by a later edit": (
        "a()\n",
        [edit("insert", after="a()", code="b()"), edit("replace", match="b()", code="c()")],
    ),
}


def planned_on(version, source, *edits, head="", payloads=None):
    patch = patch_toml(*edits, head=f"{undefined_in(source, *edits)}\n{head}")
    return plan(vendor_of(patch, payloads=payloads), version, {FILE: source.encode()})


@pytest.mark.parametrize(("source", "edits"), AGAIN.values(), ids=AGAIN)
def test_a_patch_that_would_apply_twice_is_only_for_a_release_that_it_names(source, edits):
    (named,) = planned_on("1.0", source, *edits).patches
    assert named.outcome == "applied"
    assert "would apply again" in named.warnings[0]
    later = planned_on("1.1", source, *edits)
    assert "would apply again" in later.patches[0].problems[0].what
    assert not later.changes


@pytest.mark.parametrize(
    "proof",
    [
        {"head": f'[[fixed_when]]\nfile = "{FILE}"\nmatch = "f(b, a)"'},
        {"payloads": {"fix_1_check.py": ""}},
    ],
    ids=["fixed_when", "check"],
)
def test_a_patch_may_apply_twice_if_something_else_would_stop_it(proof):
    (result,) = planned_on("1.1", "f(a, b)\n", SWAP, **proof).patches
    assert (result.outcome, result.warnings) == ("applied", ())


@pytest.mark.parametrize(
    "code", ["(v): int = 1", "v = (" + "'a' " * 30_000 + ")"], ids=["target", "strings"]
)
def test_valid_code_that_libcst_rejects_is_blamed_on_libcst(code):
    change = edit("replace", match="w = 1", code="w = 2")
    assert "valid Python, but the parser LibCST" in refusal(f"w = 1\n{code}\n", change)


def as_interpolated(code):
    """The code with the newest kind of string that has fields: `T` stands for its prefix."""
    return code.replace("T", "t" if sys.version_info >= (3, 14) else "f")


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        ('s = T"a" T"{y}"', "y", "z", 's = T"a" T"{z}"'),
        ('s = T"a" T"{y}"', "T'a{$X}'", "T'b{$X}'", "s = T'b{y}'"),
        ('s = T"{y}"', "y", "{x}", 's = T"{({x})}"'),
        ('s = T"{y}"', "y", "lambda: x", 's = T"{(lambda: x)}"'),
        ('s = T"{y}"', "s = $_", "s = T'$5{y}'", "s = T'$5{y}'"),
    ],
    ids=["joined", "by shape", "braces", "lambda", "dollar"],
)
def test_t_strings_are_edited_as_f_strings_are(source, match, code, expected):
    source, match, code, expected = map(as_interpolated, (source, match, code, expected))
    change = edit("replace", match=match, code=code)
    assert run(source, change, head=undefined_in(source, change))[1][FILE].decode() == expected
