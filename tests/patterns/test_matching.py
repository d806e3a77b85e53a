"""What a pattern matches, and what it does not."""

import libcst as cst
import pytest

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.document import Document
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath, qualified_name
from wheelmend.patterns.tree import Place


def count(pattern, source):
    return len(Pattern.parse(pattern).find(Place(cst.parse_module(source))))


@pytest.mark.parametrize(
    ("pattern", "source"),
    [
        ("f(a, b)", "f(\n  a,  # why\n  b,\n)"),
        ("x = 'a'", 'x = ("a")'),
        ("x = 'ab'", 'x = ("a"\n  "b")'),
        ("x = 'a\\n'", 'x = """a\n"""'),
        ("f'{a} b{{'", 'f"{a}" " b{"'),
        ("f'{$X}!'", 'f"{a.b}!"'),
        ("x = 255", "x = 0xF_F"),
        ("a + b * c", "(a + (b * c))"),
        ("a, b = c", "(a, b,) = c"),
        ("x[a, b]", "x[(a, b)]"),
        ("if a:\n    b\n    c", "if a: b; c"),
        ("a\nb", "z; a; b"),
        ("a; b", "a\n# between\nb"),
        ("class A: $$$", "class A():\n  pass"),
        ("with a, b: $$$", "with (\n a,\n b,\n):\n  pass"),
        ("from m import a, b", "from m import (\n  a,\n  b,\n)"),
        ("from m import $$$, b, $$$", "from m import a, b"),
        ("f($X, $X)", "f(a.b, (a .b))"),
        ("f($_, $_)", "f(a, b)"),
        ("f($$$)", "f()"),
        ("f($$$, k=1, $$$)", "f(a, *b, j=0, k=1, **c)"),
        ("{$$$, 'k': $V, $$$}", "{**a, 'k': 1}"),
        ("{$$$}", "{1, 2}"),
        ("[$$$A, 0, $$$A]", "[1, 2, 0, 1, 2]"),
        ("($$$)", "x = 1, 2"),
        ("def f($$$, k=1, $$$): $$$", "def f(a, /, b, *, k=1, **c): pass"),
        ("def f($$$): $$$", "@d\ndef f() -> int: pass"),
        ("def $NAME($$$): return $NAME", "def f(): return f"),
        ("if a: $$$\nelse: $$$", "if a: pass\nelif b: pass"),
        ("if a:", "if a: pass\nelse: pass"),
        ("elif b:", "if a: pass\nelif b: pass"),
        ("except E as $_:", "try: pass\nexcept E as e: pass"),
        ("try:", "try: pass\nexcept E: pass"),
        ("case 1:", "match x:\n  case 1: pass\n  case 2: pass"),
        ("return $$$", "def f(): return"),
        ("a()\n$$$\nb()", "a()\nx = 1\nif y: pass\nb()"),
        ("a()\n$_\nb()", "a()\nfor x in y: pass\nb()"),
        ("x = '$5'", "x = '$5'"),
        ("    x = 1\n    y = 2\n    ", "x = 1\ny = 2"),
        ("a\n  and b", "a and b"),
        ("timeout", "def f(timeout): return g(timeout=timeout).timeout"),
    ],
)
def test_matches_once(pattern, source):
    assert count(pattern, source) == 1


@pytest.mark.parametrize(
    ("pattern", "source"),
    [
        ("f(a)", "f(a, b)"),
        ("f(a)", "g.f(a)"),
        ("f(a)", "'f(a)'  # f(a)"),
        ("f($X)", "f(*a)"),
        ("f($X)", "f(k=a)"),
        ("f($X, $X)", "f(a, b)"),
        ("x = 1", "x = 1.0"),
        ("x = 1", "x = True"),
        ("x = 'a'", "x = b'a'"),
        ("x = f'{a}'", "x = '{a}'"),
        ("x = f'{a}'", "x = f'{a=}'"),
        ("'a'", "'a' 'b'"),
        ("x[a]", "x[a,]"),
        ("a - (b - c)", "a - b - c"),
        ("a < b", "a < b < c"),
        ("a.b", "from a.b import c"),
        ("if a: $$$", "if a: pass\nelse: pass"),
        ("if b: $$$", "if a: pass\nelif b: pass"),
        ("elif a:", "if a: pass"),
        ("def f(): $$$", "async def f(): pass"),
        ("@e\ndef f(): $$$", "@d\ndef f(): pass"),
        ("def f(a, b): $$$", "def f(a, *, b): pass"),
        ("a\nb", "a\nc\nb"),
        ("a\nb", "if c:\n  a\nb"),
    ],
)
def test_does_not_match(pattern, source):
    assert count(pattern, source) == 0


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("", "holds no code"),
        ("$$$", "holds no code"),
        ("f(", "never closed"),
        ("x = = 1", "not valid Python"),
        ("f($1)", "`$1` is not a placeholder"),
        ("f($$X)", "`$$X` is not a placeholder"),
        ("f($A, $$$A)", "share a name"),
        ("x = $$$A", "only one expression"),
        ("f($MATCH)", "stands for the matched code"),
        ("x = 1\nif y:", "not valid Python"),
        ("+".join("a" * 20_000), "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_pattern_says_why(pattern, reason):
    with pytest.raises(SpecError) as caught:
        Pattern.parse(pattern)
    assert reason in str(caught.value)


def test_a_pattern_with_too_many_ways_to_fit_is_given_up():
    with pytest.raises(PatchError, match="too many ways"):
        count("[" + "".join(f"$$$R{n}, 0, " for n in range(12)) + "1]", str([0] * 80))
    assert count("[" + "$$$, 0, " * 12 + "1]", str([0] * 80)) == 0


TWINS = cst.parse_module(
    """
class Config:
    @property
    def size(self): "getter"
    @size.setter
    def size(self, value): "setter"

@overload
def load(path: str): "text"
@overload
def load(path: bytes): "bytes"
def load(path): "real"

if WINDOWS:
    def lock(): "windows"
elif MAC:
    def lock(): "mac"
else:
    def lock():
        "posix"
        with x:
            def inner(): "inner"
"""
)


@pytest.mark.parametrize(
    ("scope", "docstring"),
    [
        ("Config.size[@property]", "getter"),
        ("Config.size[@size.setter]", "setter"),
        ("load[not @overload]", "real"),
        ("load[def load(path: bytes)]", "bytes"),
        ("lock[if WINDOWS]", "windows"),
        ("lock[elif MAC]", "mac"),
        ("lock[else]", "posix"),
        ("lock[else].inner", "inner"),
    ],
)
def test_scope_tells_twins_apart(scope, docstring):
    (place,) = ScopePath.parse(scope).resolve(TWINS)
    assert place.node.get_docstring() == docstring
    assert [found.node for found in ScopePath.parse(qualified_name(place)).resolve(TWINS)] == [
        place.node
    ]


def test_scope_that_names_twins_offers_their_qualifiers():
    with pytest.raises(PatchError) as caught:
        ScopePath.parse("Config.size").resolve(TWINS)
    assert "`Config.size[@property]`, `Config.size[@size.setter]`" in caught.value.hint


def test_scope_does_not_skip_a_level():
    assert ScopePath.parse("size").resolve(TWINS) == []


def test_a_file_that_does_not_parse_gives_the_kind_and_line_of_the_error():
    with pytest.raises(PatchError) as raised:
        Document.parse(b"a = 1\nb = = 2\n")
    assert (raised.value.kind, raised.value.line) == ("syntax_error", 2)


def test_a_scope_that_names_two_definitions_gives_the_kind_and_scope_of_the_error():
    module = Document.parse(b"def f(a): ...\ndef f(b): ...\n").module
    with pytest.raises(PatchError) as raised:
        ScopePath.parse("f").resolve(module)
    assert (raised.value.kind, raised.value.scope) == ("wrong_count", "f")
