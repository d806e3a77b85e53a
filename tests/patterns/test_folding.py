"""Parsing blocks on demand gives what parsing the whole file gives."""

import argparse
import dataclasses
import inspect
import textwrap
from random import Random

import libcst as cst
import pytest

from tests.support import ast_oracle as oracle
from tests.support import random_edits
from tests.support.random_code import random_module
from tests.support.sampling import cases
from tests.support.specs import edit, run, undefined_in
from wheelmend.errors import PatchError
from wheelmend.patterns import folding
from wheelmend.patterns.document import Document
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath
from wheelmend.patterns.shape import same
from wheelmend.patterns.tree import Place

AWKWARD = [
    b"def f():\n    # above\n\n    a\n    b\n    # footer\n# next\nc\n",
    b"def f():\n    a\n    if b:\n        c\n# next\n        # deep\nd\n",
    b"def f():  # beside\n    a\n    b  # end\n  \n\n    \nc\n",
    b"def f():\n    a\n    b",
    b"def f():\n    a\n    b\n\n\n  \n",
    b"def f(): a = (\n    1)\n",
    b"def f(\n): a; \\\n    b\n",
    b"def f(): \\\n    a = (\n    1)\n",
    b"def f():\n    a\n    b \\\n    ;\nc\n",
    b'def f(x="""\n    # text"""):\n    a\n    """\n# text\n"""\n',
    b"class A:\n    # above\n    @(\n    b)\n    def f():\n        a\n        b\n",
    b"class A:\n\n    # above\n    @b\n    # below\n    def f():\n        a\n        b\n",
    b"class A:\n  def f():\n        if a:\n          b\n  def g():\n    (a +\n b)\n    c\n",
    b"def f():\r\n\ta\n\tif b:\r\n\t\tc\n",
    b"def f():\r    a\r    b\r",
    b"def f():\n    a\n\f    b\n",
    b"\xef\xbb\xbfdef f():\n    a = '\xc3\xa9'\n    b\n",
    b"# coding: latin-1\ndef f():\n    a = '\xe9'\n    b\n",
    b"def f():\n    _folded_at_line_3\ndef g():\n    a\n    b\n",
    b"try:\n  def f():\n    a\n    b\nexcept a :\n  pass\nelse:\n  class A:\n    a\n    b\n",
    b"match a:\n  case 1:\n    def f():\n      a\n      b\n",
    b"if a:\n  b\n  c\n# why\nelif d:\n  e\n  f\nelse:  # last\n  if g:\n    h\n    i\n",
    b"if a:\n  b\nelse:\n  elif_count = 1\n  c\n",
    b"try:\n  a\n  b\n  # footer\nexcept c:\n  d\n  e\nfinally:\n  f\n  g\n",
    b"if a: pass\nelif b:\n  async def f():\n    a\n    b\n",
]
GENERATORS = [
    random_edits.replace_expression,
    random_edits.replace_statement,
    random_edits.insert,
    random_edits.insert_at_edge,
    random_edits.delete,
    random_edits.move,
]


@pytest.fixture
def whole(monkeypatch):
    """Return a function that calls another while every file is parsed whole."""

    def call(function, *arguments, **keywords):
        with monkeypatch.context() as patch:
            patch.setattr(folding, "_can_fold", lambda source: False)
            return function(*arguments, **keywords)

    return call


def dump(part):
    """Return every field of a tree, layout included."""
    if isinstance(part, cst.CSTNode):
        kind = cst.IndentedBlock if isinstance(part, cst.IndentedBlock) else type(part)
        return kind, [dump(getattr(part, field.name)) for field in dataclasses.fields(part)]
    return list(map(dump, part)) if isinstance(part, (list, tuple)) else part


def module_of_definitions(random):
    """Return a random module whose code is in functions and methods."""
    text = ""
    for number in range(3):
        body = textwrap.indent(random_module(random).decode(), "  ")
        code = f"def outer_{number}(p):\n{body}".replace("defined_", f"defined_{number}_")
        if random.random() < 0.4:
            code = f"class Holder{number}:\n  x = 1\n{textwrap.indent(code, '  ')}"
        text += code + random.choice(["", "\n\n", "# next\n", "  # footer\n"])
    return text.replace("\r", "").replace("\n", random.choice(["\n", "\r\n"])).encode()


@pytest.mark.parametrize("source", [*AWKWARD, inspect.getsource(argparse.HelpFormatter).encode()])
def test_the_tree_is_the_same_in_every_field(source, whole):
    document = Document.parse(source)
    assert document.with_module(document.module.with_changes()).source == source
    assert dump(document.module) == dump(whole(Document.parse, source).module)
    assert document.with_module(document.module.with_changes()).source == source


@pytest.mark.parametrize("generate", GENERATORS)
def test_random_edits_give_the_same_bytes_and_messages(generate, whole):
    outcomes = set()
    for seed in range(cases(5)):
        random = Random(seed)
        source, other = module_of_definitions(random), module_of_definitions(random)
        scopes = [node for node in oracle.parse(source).body if node.name.startswith("outer")]
        case = generate(random, scopes[0]) if scopes else None
        if case is None:
            continue
        edits = edit(**case.keys, scope=scopes[0].name), edit(**case.keys)
        for code, change in [(source, edits[0]), (source, edits[1]), (other, edits[0])]:
            head = undefined_in(code, case.keys)
            result, files = run(code, change, head=head)
            expected, expected_files = whole(run, code, change, head=head)
            assert files == expected_files, seed
            assert list(map(str, result.problems)) == list(map(str, expected.problems)), seed
            assert result.warnings == expected.warnings, seed
            outcomes.add(result.outcome)
    assert {"applied", "failed"} <= outcomes


SOURCE = b"""\
class A:
    def f(self):
        x = first()
        return x

    def g(self):
        x = second()
        return x
"""


def parsed_definitions(module):
    places = Place(module).walk(lambda place: not folding.is_folded(place.node))
    return [place.up.node.name.value for place in places if type(place.node) is folding.FoldedBlock]


def test_only_the_definitions_that_a_search_needs_are_parsed():
    module = Document.parse(SOURCE).module
    assert same(module, Document.parse(SOURCE).module)
    assert parsed_definitions(module) == []
    ScopePath.parse("A.f").resolve(module)
    assert parsed_definitions(module) == ["A"]
    assert len(Pattern.parse("second()").find(Place(module))) == 1
    assert parsed_definitions(module) == ["A", "g"]


def test_a_line_number_is_right_in_a_body_that_was_parsed_after_the_last_one_was_asked_for():
    document = Document.parse(SOURCE)
    for text, line in [("first()", 3), ("second()", 7)]:
        (match,) = Pattern.parse(text).find(Place(document.module))
        assert document.lines_of(match.place.node, match.place.node)[0] == line


def test_code_that_only_libcst_rejects_gets_the_same_error_when_it_is_read(whole):
    source = b"x = 1\ndef f():\n    a\n    b = " + b"'a' " * 3001 + b"\n"
    with pytest.raises(PatchError) as expected:
        whole(Document.parse, source)
    with pytest.raises(PatchError) as raised:
        dump(Document.parse(source).module)
    assert str(raised.value) == str(expected.value)


def test_every_line_takes_a_changed_default_newline():
    document = Document.parse(b"a = 1\ndef f():\n    b\n    c\n")
    edited = document.with_module(document.module.with_changes(default_newline="\r\n"))

    assert edited.source == b"a = 1\r\ndef f():\r\n    b\r\n    c\r\n"
