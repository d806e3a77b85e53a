"""Explain a pattern that matches nothing: the nearest code, and what its author may have meant."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches
from heapq import nlargest
from typing import Any, NamedTuple

import libcst as cst

from wheelmend.errors import SpecError
from wheelmend.formats.text import invisible_difference
from wheelmend.patterns.clauses import header_of, is_later_clause
from wheelmend.patterns.matcher import Matcher
from wheelmend.patterns.nodes import StringText, code_of, core_of, rough_code_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import ELLIPSIS_HINT, Form
from wheelmend.patterns.statements import Block, statement_places
from wheelmend.patterns.tree import Place, descendants

_COMPARED_WORDS = 100
_SHORTLIST = 20
_OPERATIONS = (cst.BooleanOperation, cst.BinaryOperation, cst.UnaryOperation, cst.Comparison)
_WORD = re.compile(r"(?<![\w$])\w+")  # but not the name of a placeholder
_GROUPING = "Python groups the operands there another way: `x and a and b` is `(x and a) and b`."


class _Candidate(NamedTuple):
    places: Sequence[Place]
    words: list[str]


def nearest(pattern: Pattern, scopes: Sequence[Place]) -> Sequence[Place]:
    """Return the statements or the clause most similar to the pattern. The result may be empty."""
    wanted = _words(re.sub(r"\$+\w*", "", str(pattern)))
    candidates = []
    for scope in scopes:
        for places in _candidates(pattern, scope):
            text = " ".join(_text_of(place, pattern) for place in places)
            candidates.append(_Candidate(places, _words(text)))

    def overlap(candidate: _Candidate) -> float:
        shared = set(wanted) & set(candidate.words)
        return len(shared) / (len(wanted) + len(candidate.words) / 8 + 1)

    def similarity(candidate: _Candidate) -> float:
        diff = SequenceMatcher(None, " ".join(wanted), " ".join(candidate.words), autojunk=False)
        return overlap(candidate) + diff.ratio()

    # The diff is slow, so it ranks only the candidates that share the most words.
    shortlist = nlargest(_SHORTLIST, candidates, key=overlap)
    return max(shortlist, key=similarity).places if shortlist else ()


def _candidates(pattern: Pattern, scope: Place) -> list[Sequence[Place]]:
    """Return the code to compare with: clauses, or runs of statements as long as the pattern."""
    places = list(scope.walk_blocks())
    found: list[Sequence[Place]] = [[place] for place in places if is_later_clause(place)]
    if found and pattern.snippet.form is Form.CLAUSES:
        return found
    if isinstance(pattern.nodes[0], type(scope.node)):
        found.append([scope])
    for place in places:
        if isinstance(place.node, Block):
            statements = statement_places(place)
            for start in range(len(statements)):
                found.append(statements[start : start + len(pattern.nodes)])
    return found


def _text_of(place: Place, pattern: Pattern) -> str:
    """Return the text to compare: only the header, if the pattern has no body."""
    wants_body = not pattern.snippet.is_header and any(map(_has_body, pattern.nodes))
    return header_of(place) if _has_body(place.node) and not wants_body else code_of(place.node)


def _has_body(node: cst.CSTNode) -> bool:
    return isinstance(getattr(node, "body", None), Block)


def _words(code: str) -> list[str]:
    """Split code into words and operators, without comment lines, commas and parentheses."""
    code = re.sub(r"(?m)^\s*#.*", "", code).replace("'", '"')
    return re.findall(r"\w+|[^\w\s,()]", code)[:_COMPARED_WORDS]


def advice_for(pattern: Pattern, near: Sequence[Place], scopes: Sequence[Place]) -> str:
    """Return a hint if the pattern fails for a reason that is easy to miss, else "".

    `near` is the most similar code in the `scopes` that were searched.
    """
    return (
        _ellipsis_advice(str(pattern), scopes)
        or _grouping_advice(pattern, scopes)
        or _invisible_advice(pattern, near)
        or _statement_advice(pattern, near[0])
        or _spelling_advice(str(pattern), scopes)
    )


def skipped_places(
    pattern: Pattern, scope: Place, *, statements: bool
) -> Iterator[tuple[Place, str]]:
    """Yield each place that reads like the pattern and does not match it, with the reason.

    `statements` says that the edit takes only whole statements.
    """
    expression = pattern.snippet.expression
    if statements and expression is not None:
        for match in pattern.find(scope):
            if not isinstance(match.place.up.node, cst.Expr):
                yield match.place, "It is not a whole statement there."
    if isinstance(expression, cst.BooleanOperation):
        for place in _regrouped(expression, scope):
            if same(getattr(place.node, "operator", None), expression.operator):
                yield place, _GROUPING
    if type(expression) is cst.Name:
        for place in scope.walk():
            if isinstance(place.node, (cst.AsName, cst.NameItem)):
                name = place.child("name")
                if same(name.node, expression):
                    yield name, "A name after `as`, `global` or `nonlocal` is not an expression."
    if isinstance(pattern.nodes[0], cst.BaseCompoundStatement) and len(pattern.nodes) == 1:
        yield from _other_forms(pattern, scope)


def _other_forms(pattern: Pattern, scope: Place) -> Iterator[tuple[Place, str]]:
    """Yield the statements that would match if they were not `async`, an `elif`, or branched."""
    (wanted,) = pattern.nodes
    ignored = {*pattern.ignored_fields.get(wanted, ()), "asynchronous", "orelse"}
    matcher = Matcher({**pattern.ignored_fields, wanted: frozenset(ignored)})
    for place in scope.walk():
        would_match = next(matcher.part(wanted, place.node, {}), None) is not None
        if would_match and not pattern.at(place):
            reason = _statement_advice(pattern, place)
            if reason:
                yield place, reason


def _ellipsis_advice(text: str, scopes: Sequence[Place]) -> str:
    """Return a hint if the pattern would match with placeholders for its `...`."""
    if "..." not in text:
        return ""
    in_lists = re.sub(r"(?m)((?:^|[(\[{,:])\s*)\.\.\.(?=\s*(?:[)\]},]|$))", r"\1$$$", text)
    in_dicts = re.sub(r"(?m):\s*\$\$\$(?=\s*[,}])", ": $_", in_lists)
    for corrected in (in_dicts.replace("...", "$_"), in_lists, text.replace("...", "$_")):
        with suppress(SpecError):
            if any(map(Pattern.parse(corrected).find, scopes)):
                return f"{ELLIPSIS_HINT} With that, the pattern matches."
    return ""


def _spelling_advice(text: str, scopes: Sequence[Place]) -> str:
    """Return a hint if the pattern would match with one of its words spelled as the code has it."""
    known = {word for scope in scopes for word in _WORD.findall(rough_code_of(scope.node))}
    for word in sorted(set(_WORD.findall(text)) - known):
        for close in get_close_matches(word, known):
            corrected = re.sub(rf"(?<![\w$]){word}\b", close, text)
            with suppress(SpecError):
                if any(map(Pattern.parse(corrected).find, scopes)):
                    return f"Did you mean `{close}`? With that for `{word}`, the pattern matches."
    return ""


def _grouping_advice(pattern: Pattern, scopes: Sequence[Place]) -> str:
    """Return a hint if the pattern's operands stand in a row, but are not one expression."""
    expression = pattern.snippet.expression
    if not isinstance(expression, _OPERATIONS):
        return ""
    for scope in scopes:
        if any(_regrouped(expression, scope)):
            return f"{_GROUPING} Match all of them, with `$X` for the others, or edit one operand."
    return ""


def _regrouped(pattern: cst.CSTNode, scope: Place) -> Iterator[Place]:
    """Yield each operation that has the pattern's operands in a row, but not as one expression."""
    wanted = _operands_and_operators(pattern)
    matcher = Matcher({})
    for place in scope.walk():
        if not isinstance(place.node, _OPERATIONS):
            continue
        row = _operands_and_operators(place.node)
        starts = range(len(row))
        in_row = [at for at in starts if any(matcher.prefix(wanted, row, at, {}, to_end=False))]
        if in_row and len(in_row) > sum(_fits(pattern, node) for node in descendants([place.node])):
            yield place


def _fits(pattern: cst.CSTNode, node: cst.CSTNode) -> bool:
    return next(Matcher({}).part(pattern, node, {}), None) is not None


def _operands_and_operators(node: Any) -> list[Any]:
    """Return an operation as it is read from left to right. Parentheses make one operand."""
    match node:
        case cst.UnaryOperation():
            parts = [node.operator, node.expression]
        case cst.Comparison():
            parts = [node.left]
            for target in node.comparisons:
                parts += [target.operator, target.comparator]
        case _:
            parts = [node.left, node.operator, node.right]
    row: list[Any] = []
    for part in parts:
        is_open = isinstance(part, _OPERATIONS) and not part.lpar
        row += _operands_and_operators(part) if is_open else [part]
    return row


def _invisible_advice(pattern: Pattern, near: Sequence[Place]) -> str:
    """Return a hint if one of the pattern's strings only looks like one in the nearest code."""
    found = _string_texts([place.node for place in near])
    for wanted in _string_texts(pattern.nodes):
        for text in found:
            hint = invisible_difference(wanted, text)
            if hint and wanted not in found:
                return hint
    return ""


def _string_texts(nodes: Sequence[cst.CSTNode]) -> list[str]:
    texts = []
    for node in descendants(nodes):
        if isinstance(node, cst.SimpleString):
            texts.append(node.raw_value)
        elif isinstance(node, StringText):
            texts.append(node.value)
    return texts


def _statement_advice(pattern: Pattern, near: Place) -> str:
    """Return a hint if the nearest code is another kind of statement or branch."""
    wanted, found = pattern.nodes[0], near.node
    if isinstance(found, type(wanted)):
        if is_later_clause(near) and pattern.snippet.form is not Form.CLAUSES:
            return "That is an `elif`: write it as one."
        if getattr(found, "asynchronous", None) and not wanted.asynchronous:
            return "That one is `async`: write it so."
        ignores_branches = pattern.ignored_fields.get(wanted)
        if getattr(found, "orelse", None) and not wanted.orelse and not ignores_branches:
            return (
                "That has other branches: add them, as in `else: $$$`, or match the header alone."
            )
    assignment = core_of(wanted)
    if isinstance(assignment, cst.Assign):
        keywords = (node.keyword for node in descendants([found]) if isinstance(node, cst.Arg))
        if any(same(keyword, assignment.targets[0].target) for keyword in keywords):
            return "For a keyword argument, match the whole call or use `change_item`."
    return ""
