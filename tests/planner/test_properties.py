"""Seeded properties of the structural edits, judged by CPython's `ast`."""

import ast
import symtable
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ast_oracle as oracle
from tests.support import random_edits
from tests.support.random_code import random_module
from tests.support.sampling import cases, seeded
from tests.support.specs import FILE, edit, patch_toml, run, undefined_in, vendor_of
from wheelmend.errors import WheelmendError
from wheelmend.ops.registry import OPERATIONS
from wheelmend.planner.planning import plan

NAMES = "allow_undefined = ['a', 'b', 'c', 'f', 'g', 'target', 'fresh', 'moved']"
FILLERS = [
    "a = 1",
    "b = 'it''s'  # note",
    "# comment\nc = (a ,b,)",
    "\nf( a,\n   b )",
    "a ; b",
    "if a : b",
    "s = '''\ntarget(1, k=2)\n'''",
    "try:\n{i}a\nexcept b :\n{i}c",
    "@f\ndef g(a, *, b=1):\n{i}return a",
    "for a in b:\n{i}c\n{i}# footer\nelse:\n{i}pass",
]
TARGETS = [
    "x = target(1, k='v')",
    'x = target(\n{i}1,  # one\n{i}k="v",\n)',
    "x = (target((1), k = 'v',))  # end",
]
EDITS = [
    edit("insert", before="x = target($$$)", code="fresh()"),
    edit("insert", after="x = target($$$)", code="# Why.\nif a:\n    fresh()"),
    edit("replace", match="target($A, $$$R)", code="fresh($A + 1, $$$R) or a"),
    edit("replace", match="x = target($$$)", code="try:\n    $MATCH\nexcept a:\n    x = fresh"),
    edit("replace", match="target(1, k='v')", code="not $MATCH"),
    edit("delete", match="x = target($$$)"),
    edit("add_item", part="arguments", match="target($$$)", code="j=fresh"),
    edit("change_item", part="arguments", match="target($$$)", item="k", code="k=fresh"),
    edit("remove_item", part="arguments", match="target($$$)", item="k"),
]


@st.composite
def modules(draw):
    """Source in three parts: above the target statement, the statement, and below it."""
    unit, newline = (
        draw(st.sampled_from(["    ", "  ", "\t"])),
        draw(st.sampled_from(["\n", "\r\n"])),
    )
    headers = draw(
        st.lists(st.sampled_from(["def g():", "if a:", "with a as b:", "class g:"]), max_size=3)
    )
    margin = unit * len(headers)

    def lines(pieces):
        text = "".join(f"{piece}\n" for piece in pieces).replace("{i}", unit)
        return "".join(margin + line if line.strip() else line for line in text.splitlines(True))

    fillers = st.lists(st.sampled_from(FILLERS), max_size=3)
    above = "import os\n" + "".join(
        f"{unit * depth}{header}\n" for depth, header in enumerate(headers)
    )
    parts = (
        above + lines(draw(fillers)),
        lines([draw(st.sampled_from(TARGETS))]),
        lines(draw(fillers)),
    )
    return [part.replace("\n", newline).encode() for part in parts]


def apply(source, change):
    result, files = run(source, change, head=NAMES)
    return result.outcome, files[FILE]


@seeded(150)
@given(modules(), st.sampled_from(EDITS))
def test_bytes_outside_an_edit_never_change_and_a_second_run_changes_nothing(parts, change):
    above, _, below = parts
    outcome, after = apply(b"".join(parts), change)
    assert outcome == "applied"
    assert after.startswith(above.rstrip())
    assert after.endswith(below.lstrip(b"\r\n"))
    assert (b"\r" in above) == (after.count(b"\r\n") == after.count(b"\n"))
    second, again = apply(after, change)
    assert again == after
    # Only code that an edit adds can prove it.
    adds_code = change.startswith(('op = "insert"', 'op = "add_'))
    assert second == ("already_applied" if adds_code else "failed")


@seeded(100)
@given(modules(), st.sampled_from(EDITS), st.integers(0, 2))
def test_reformatting_never_changes_the_outcome_or_the_meaning(parts, change, copies):
    source = parts[0] + parts[1] * copies + parts[2] + b"pass\n"
    with suppress(IndentationError):  # a block whose only statement was the target
        reformatted = ast.unparse(ast.parse(source)).encode()
        (outcome, after), (other_outcome, other) = apply(source, change), apply(reformatted, change)
        assert outcome == other_outcome == ("applied" if copies == 1 else "failed")
        assert ast.dump(ast.parse(after)) == ast.dump(ast.parse(other))


OUTER = [
    "{} ** a",
    "a ** {}",
    "-{}",
    "a - {}",
    "{} * a",
    "a < {}",
    "not {}",
    "a and {}",
    "{} or a",
    "{}.b",
    "{}[a]",
]
OUTER += [
    "a if {} else b",
    "a if b else {}",
    "lambda: {}",
    "f({})",
    "f(*{})",
    "f(k={})",
    "[{}]",
    "a[{}]",
    "{}(a)",
]
OUTER += ["[a for b in {}]", "{{{}: a}}", "a | {}", "(a := {})"]


@seeded(250)
@given(
    st.sampled_from(OUTER), st.sampled_from([*OUTER, "{}, a", "(yield {})"]), st.sampled_from(OUTER)
)
def test_precedence_is_always_right(around, code, captured):
    argument = captured.format("c")
    source = f"def g(): x = {around.format(f'target({argument})')}\n"
    expected = f"def g(): x = {around.format('(' + code.format(f'({argument})') + ')')}\n"
    outcome, after = apply(source, edit("replace", match="target($X)", code=code.format("$X")))
    with suppress(SyntaxError):  # `:=` and `yield` cannot stand in a comprehension's iterable
        symtable.symtable(expected, "", "exec")
        assert outcome == "applied"
        assert oracle.dump(oracle.parse(after)) == oracle.dump(oracle.parse(expected))


def generated_case(generate, seed):
    """Return a module, an edit that was cut from it, and the tree that the edit should give."""
    random = Random(seed)
    while True:
        source = random_module(random)
        tree = oracle.parse(source)
        definitions = [node for node in tree.body if hasattr(node, "name")]
        scope = random.choice([tree, *definitions])
        case = generate(random, scope)
        if case is not None:
            if scope is not tree:
                case.keys["scope"] = scope.name
            return source, case, tree


@pytest.mark.parametrize(
    ("generate", "examples"),
    [
        (random_edits.replace_expression, 120),
        (random_edits.replace_statement, 60),
        (random_edits.insert, 60),
        (random_edits.insert_at_edge, 20),
        (random_edits.delete, 40),
        (random_edits.move, 40),
        (random_edits.edit_keyword_argument, 60),
        (random_edits.edit_signature, 20),
    ],
)
def test_a_generated_edit_gives_the_same_tree_as_the_oracle(generate, examples):
    applied, examples = 0, cases(examples)
    for seed in range(examples):
        source, case, expected = generated_case(generate, seed)
        result, files = run(source, edit(**case.keys), head=undefined_in(source, case.keys))
        context = f"seed {seed}: {case}\n{source.decode()}\n{result.problems}"
        if case.matches == 1 and any("never runs" in problem.what for problem in result.problems):
            assert case.keys["op"] == "insert", context
            assert b"raise" in source or b"return" in source, context
        elif case.matches == 1:
            assert result.outcome == "applied", context
            assert oracle.dump(oracle.parse(files[FILE])) == oracle.dump(expected), context
            applied += 1
        else:
            assert result.outcome == "failed", context
            assert files[FILE] == source, context
    assert applied >= 0.7 * examples


# The rest of this file feeds in text that is mostly invalid, to test how it is rejected.
WORDS = [
    "a",
    "f",
    "x",
    "1",
    "'v'",
    "$X",
    "$_",
    "$$$",
    "$$$R",
    "$MATCH",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "=",
    ".",
    "*",
    "**",
    "@",
    "#",
    "\\",
    "if",
    "elif",
    "else",
    "try",
    "except",
    "def",
    "class",
    "with",
]
WORDS += [
    "\n",
    "\n    ",
    "f($X)",
    "f($$$R)",
    "x = $X",
    "if $X:",
    "def f($$$R):",
    "k=1",
    "import a",
    "from a import b",
    "\0",
]
SOURCE = b"""import a
from a import b
@a
def f(a, k=1):
  if a: x = f(a)
  else: x = [1, {a: 1}]
  with a: f()
"""
SOUP = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
VALID = st.sampled_from(
    [
        "f($X)",
        "f($$$R)",
        "x = $X",
        "if $X:",
        "else:",
        "def f($$$R):",
        "a",
        "k",
        "$X",
        "import a",
        "$_",
    ]
)
TEXT = VALID | VALID | SOUP
SHAPES = [
    ("insert", "before code"),
    ("insert", "after code within"),
    ("replace", "match code"),
    ("replace", "match code scope"),
    ("replace", "match code follows"),
    ("delete", "match"),
    ("delete", "match precedes"),
    ("move", "match after"),
    ("add_item", "match code part"),
    ("change_item", "match item code part"),
    ("remove_item", "match item part"),
    ("add_import", "code"),
    ("replace_import", "match code"),
    ("remove_import", "match"),
]
PARTS = st.sampled_from(["arguments", "entries", "parameters", "decorators", "with_items"])


def only_our_errors(patch):
    with suppress(WheelmendError):
        result = plan(vendor_of(patch), "1.0", {FILE: SOURCE})
        assert all(isinstance(problem, WheelmendError) for problem in result.patches[0].problems)
        for content in filter(None, [result.changes.get(FILE)]):
            compile(content, FILE, "exec")


@seeded(300)
@given(st.sampled_from(SHAPES), st.sampled_from([1, "all"]), st.data())
def test_a_malformed_pattern_never_causes_a_crash(shape, count, data):
    op, keys = shape
    values = {key: data.draw(PARTS if key == "part" else TEXT) for key in keys.split()}
    only_our_errors(patch_toml(edit(op, count=count, **values)))


VALUES = st.sampled_from(
    [
        '"x"',
        '""',
        "0",
        "-1",
        "1.5",
        "true",
        "[]",
        '["a", "b"]',
        "[1]",
        "{}",
        "{a = 1}",
        "1979-05-27",
    ]
)


@seeded(300)
@given(st.sampled_from(sorted(OPERATIONS)), st.data())
def test_a_malformed_spec_never_causes_a_crash(op, data):
    keys = data.draw(st.sets(st.sampled_from(OPERATIONS[op].__struct_fields__)))
    patch = patch_toml(
        f'op = "{op}"\n' + "".join(f"{key} = {data.draw(VALUES)}\n" for key in sorted(keys))
    ).encode()
    cut = data.draw(st.integers(0, len(patch)))
    only_our_errors(patch)
    only_our_errors(patch[:cut] + data.draw(st.binary(max_size=2)) + patch[cut + 1 :])
