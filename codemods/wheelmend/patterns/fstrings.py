"""Write the `{fields}` of an edited f-string so that every supported Python can read them.

Before Python 3.12, a field cannot hold the f-string's own quotes, a backslash or a comment.
It can hold a line break only between triple quotes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.nodes import (
    FieldString,
    StringField,
    code_of,
    content_fields,
    map_children,
    map_tree,
)


def edited_fstring(old: FieldString, new: FieldString) -> FieldString:
    """Return `new` with the quotes, line breaks and parentheses that its fields need.

    The quotes inside the fields change first, and the f-string's own only if that is not enough.
    Raise PatchError if only Python 3.12 could read `new`, and an older one could read `old`.
    """
    new = map_children(new, _with_field_enclosed, ["parts"])
    if isinstance(new, cst.TemplatedString) or isinstance(old, cst.TemplatedString):
        return new  # every Python that has t-strings can read any field
    if _is_portable(new) or not _is_portable(old):
        return new
    new = map_tree(new, _on_one_line)
    for quote in (new.quote, '"""', "'''"):
        if quote != new.quote and not _can_have_quotes(new, quote):
            continue
        parts = [_avoiding(quote, part) for part in new.parts]
        candidate: cst.FormattedString = _with_quotes(new.with_changes(parts=parts), quote)
        if _is_portable(candidate):
            return candidate
    raise PatchError(
        f"only Python 3.12 and later can read the f-string {code_of(new)}",
        hint="A field cannot hold a backslash or every kind of quote. Assign the value first.",
    )


def _fields(parts: Sequence[cst.CSTNode]) -> Iterator[cst.FormattedStringExpression]:
    """Yield the fields of an f-string, also those in a format such as `{x:{width}}`."""
    for part in parts:
        if isinstance(part, cst.FormattedStringExpression):
            yield part
            yield from _fields(part.format_spec or ())


def _is_portable(fstring: cst.FormattedString) -> bool:
    """Return whether a Python before 3.12 can read the fields."""
    forbidden = [fstring.quote, "\\"]
    if len(fstring.quote) == 1:
        forbidden += ["\n", "\r"]
    for field in _fields(fstring.parts):
        code = code_of(field.expression)
        if any(text in code for text in forbidden):
            return False
        if map_tree(field.expression, _without_comment) is not field.expression:
            return False
    return True


def _without_comment(node: cst.CSTNode) -> cst.CSTNode:
    return node.with_changes(comment=None) if getattr(node, "comment", None) else node


def _on_one_line(node: cst.CSTNode) -> cst.CSTNode:
    """Return a space in place of a line break and its comments."""
    is_continued = isinstance(node, cst.SimpleWhitespace) and "\\" in node.value
    if is_continued or isinstance(node, cst.ParenthesizedWhitespace):
        return cst.SimpleWhitespace(" ")
    return node


def _avoiding(quote: str, node: cst.CSTNode) -> Any:
    """Return the node with other quotes for each string in it that uses `quote`."""
    if not isinstance(node, (cst.SimpleString, cst.FormattedString)):
        return map_children(node, lambda child: _avoiding(quote, child), content_fields(type(node)))
    other = "'" if quote[0] == '"' else '"'
    if quote in node.quote and _can_have_quotes(node, other * len(node.quote)):
        return _with_quotes(node, other * len(node.quote))
    return node


def _content(string: cst.SimpleString | cst.FormattedString) -> str:
    """Return the source text between a string's quotes."""
    if isinstance(string, cst.SimpleString):
        return string.raw_value
    return "".join(map(code_of, string.parts))


def _can_have_quotes(string: cst.SimpleString | cst.FormattedString, quote: str) -> bool:
    content = _content(string)
    return quote not in content and not content.endswith(quote[0])


def _with_quotes(string: Any, quote: str) -> Any:
    if isinstance(string, cst.FormattedString):
        return string.with_changes(start=string.start.rstrip("'\"") + quote, end=quote)
    prefix = string.value[: len(string.prefix)]
    return string.with_changes(value=f"{prefix}{quote}{string.raw_value}{quote}")


def _with_field_enclosed(node: cst.CSTNode) -> cst.CSTNode:
    """Put a field's code in parentheses if it would be misread, because of a `{` or a `:`."""
    if not isinstance(node, StringField):
        return node
    expression = node.expression
    doubles_brace = node.whitespace_before_expression.empty and code_of(expression)[0] == "{"
    if doubles_brace or _has_bare_lambda(expression):
        enclosed = expression.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
        node = node.with_changes(expression=enclosed)
    return map_children(node, _with_field_enclosed, ["format_spec"])


def _has_bare_lambda(expression: cst.BaseExpression) -> bool:
    """Return whether the expression has a `lambda` that no bracket encloses."""
    match expression:
        case cst.IfExp(lpar=[]):
            return _has_bare_lambda(expression.orelse)
        case cst.Tuple(lpar=[]):
            return any(_has_bare_lambda(element.value) for element in expression.elements)
    return isinstance(expression, cst.Lambda) and not expression.lpar
