"""Any expression can replace any other, in any context, however tightly that is spelled.

The expected result is what CPython reads when the new expression is put there in parentheses.
"""

import ast
import itertools
import random
import warnings

import libcst as cst
import pytest

from tests.support import ast_oracle as oracle
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.rewrite import Rewrite
from wheelmend.patterns.snippet import parse_snippet
from wheelmend.patterns.tree import Place

# `@@` marks the place of the expression.
EXPRESSION_CONTEXTS = """
    not@@ | -@@ | @@**p | p**@@ | p-@@ | @@*p | @@and p | p or@@ | p and@@and q | @@<p | await@@
    @@in p | p in@@ | p not in@@ | p is@@is not q | p<@@in q | @@if p else q | p if@@else q
    p if q else@@ | 1if@@else(2) | p+@@if q else r | p if q else@@+r | lambda:@@ | lambda p=@@:q
    @@.p | @@() | @@[p] | p(@@) | p(@@,q) | p(k=@@) | p(*@@) | p(**@@) | p[@@] | p[@@:q] | p[q,@@]
    p[q:r:@@] | [@@] | [*@@] | (@@,) | {@@} | {@@:p} | {p:@@} | {**@@} | (p:=@@) | (yield@@)
    (yield from@@) | [@@for p in q] | [p for p in@@] | [p for p in@@if q] | [p for p in q if@@]
    [p for p in q if@@if r] | [p for p in@@for q in r] | [p for p in q if@@for r in s]
    {p:@@for p in q} | {@@:p for p in q} | {@@for p in q} | p(@@for p in q)
    [p for p in@@async for q in r]
    f"{@@}" | f'{@@!r}' | f"{@@:>4}" | f"{p:{@@}}" | f"{@@+p}" | f"{p if q else@@}" | f"{p,@@}"
    f"{p(@@)}" "q" | f"{p['k']+@@}" | f'''{@@}''' | f"{f'{@@}'}"
"""
STATEMENT_CONTEXTS = [
    *("@@", "p=@@", "p+=@@", "p:@@=q", "p:q=@@", "p=q,@@", "return@@", "return@@,p", "yield@@"),
    *("assert@@", "assert@@,p", "assert p,@@", "raise@@", "raise@@from p", "raise p from@@"),
    *("del@@.p", "del p[@@]", "@@.p=q", "if@@:p", "if p:q\nelif@@:r", "while@@:p"),
    *("for p in@@:q", "for p in q,@@:r", "for@@.p in q:r", "for p[@@]in q:r", "with@@as p:q"),
    *("with p,@@:q", "with p as@@.q:r", "with(@@as p,q):r", "async with@@as p:q"),
    *("try:p\nexcept@@:q", "try:p\nexcept@@as q:r", "@@@\ndef p():q", "def p(q=@@):r"),
    *("def p(q:@@):r", "def p()->@@:q", "class p(@@):q", "class p(k=@@):q", "p;@@;q"),
    *("match@@:\n case p:q", "match p:\n case q if@@:r"),
]
CONTEXTS = STATEMENT_CONTEXTS + [
    f"p={context.strip()}"
    for line in EXPRESSION_CONTEXTS.strip().split("\n")
    for context in line.split("|")
]
OLD = ["[old]", "(old)", "(old,)", "[old,\n  other]"]
NEW = [
    *("x", "7", "7.", ".5", "-x", "~x", "not x", "x+y", "x**y", "x<y", "x!=y", "x in y", "x or y"),
    *("x if y else z", "lambda: x", "x, y", "()", "[x]", "{x}", "{x: y}", "x.y", "x()", "x[y]"),
    *("'v'", '"v"', "b'v'", "'v' 'w'", '"it\'s"', 'f"{x}"', "...", "await x", "yield x", "yield"),
    *("x := y", "x for x in y", "(x for x in y)", "x(\n    y,  # why\n)", "x +\ny", "[x].y"),
    *("{x}.y", "[x] + y", "x + [y]", "x[y], z", "[x] if y else [z]"),
]


def in_function(code):
    return "async def f():\n" + "".join(f" {line}\n" for line in code.split("\n"))


def meaning(source):
    """Return the dump of the source's tree, or None if it is not valid."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `1if`
        try:
            return oracle.dump(oracle.parse(source))
        except SyntaxError:
            return None


def expected_meaning(context, new):
    tree = oracle.parse(in_function(fill(context, "(MARK)")))
    (mark,) = oracle.find(ast.Name("MARK", ast.Load()), tree)
    oracle.replace(tree, mark, oracle.parse(f"({new})").body[0].value)
    return oracle.dump(tree)


def fill(context, code):
    before, _, after = context.rpartition("@@")
    return before + code + after


def replaced(source, match, code):
    module = cst.parse_module(source)
    rewrite = Rewrite(Pattern.parse(match), parse_snippet(code))
    find = rewrite.pattern.find if rewrite.replaces_expression else rewrite.pattern.find_statements
    (found,) = find(Place(module))
    return rewrite.apply(found, module).code


def check_replacement(context, old, new):
    source = in_function(fill(context, old))
    if meaning(source) is None:
        source = in_function(fill(context, old := OLD[0]))
    assert meaning(replaced(source, old, new)) == expected_meaning(context, new), (source, new)


def check_capture(context, new):
    """The context is the edit's code, and the expression is captured from a call."""
    source = in_function(f"old({new})" if meaning(f"old({new})") else f"old(({new}))")
    if "," in new and "(" not in new:
        source = in_function(f"old(({new}))")
    result = replaced(source, "old($X)", fill(context, " $X ").strip())
    assert meaning(result) == expected_meaning(context, new), (context, new)


@pytest.mark.filterwarnings("ignore:invalid decimal literal")
@pytest.mark.parametrize("context", CONTEXTS)
def test_an_expression_fits_its_context(context):
    pairs = random.Random(context).sample(list(itertools.product(OLD, NEW)), 6)
    for old, new in [(OLD[0], "x"), *pairs]:
        check_replacement(context, old, new)
        check_capture(context, new)
