"""Finds definitions and calls in a module's text, so that most modules need not be parsed.

Strings and comments are read as code, so the parsed module has the last word.
Each regular expression starts with fixed text, which makes the search many times faster.
"""

import ast
import re

from wheelmend.formats.syntax import parse_with_ast

# A name that is called or passed on, but not through `self.` or `super().`.
_USE = rb"%(name)s(?<!\w%(name)s)(?<!def %(name)s)(?<!self\.%(name)s)(?<!super\(\)\.%(name)s)[(,)]"
_BRACKET = re.compile(rb"[()]")
_NAME = rb"([\w\x80-\xff]+)"
_KEYWORD_VALUE = re.compile(rb"=(?:[\w.()]*\.)?%s[,)]" % _NAME)
_BEFORE_BRACKET = re.compile(rb"\(%s" % _NAME)  # for reversed text
_DEFINITIONS = (rb"def %s" % _NAME, rb"class %s" % _NAME, rb"\n%s\s*[:=]" % _NAME)


def defined_names(source: bytes) -> set[bytes]:
    """Return the names of the functions, the classes and the unindented assignments."""
    text = b"\n" + source
    return {name for definition in _DEFINITIONS for name in re.findall(definition, text)}


def used_functions(source: bytes) -> set[bytes]:
    """Return the names that a bracket follows, or that end the value of a keyword argument."""
    called = b" ".join(_BEFORE_BRACKET.findall(source[::-1]))[::-1].split()
    return {*called, *_KEYWORD_VALUE.findall(source)}


def uses_in(source: bytes, name: str) -> list[ast.Call | None]:
    """Return each call of this name, parsed alone. None stands for any other possible use."""
    uses = re.finditer(_USE % {b"name": name.encode()}, source)
    return [_call_at(use) if use[0].endswith(b"(") else None for use in uses]


def _call_at(use: re.Match[bytes]) -> ast.Call | None:
    """Return the call that starts here, or None if a bracket in a string or comment misleads."""
    depth = 1
    for bracket in _BRACKET.finditer(use.string, use.end()):
        depth += 1 if bracket[0] == b"(" else -1
        if depth == 0:
            return _as_call(use.string[use.start() : bracket.end()])
    return None


def _as_call(text: bytes) -> ast.Call | None:
    try:
        statements = parse_with_ast(text).body
    except SyntaxError:
        return None
    match statements:
        case [ast.Expr(ast.Call(func=ast.Name()) as call)]:
            return call
    return None
