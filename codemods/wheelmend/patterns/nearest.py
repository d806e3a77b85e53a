"""The code that comes closest to a pattern that was not found."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from heapq import nlargest

import libcst as cst

from wheelmend.patterns.clauses import is_later_clause
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.statements import Block, statement_places
from wheelmend.patterns.tree import Place, code_of

_COMPARED_CHARACTERS = 400
_SHORTLIST = 20


def nearest(pattern: Pattern, scopes: Sequence[Place]) -> Sequence[Place]:
    """The statements, or the clause, that read most like the pattern. Empty if there are none."""
    wanted = _words(re.sub(r"\$+\w*", "", str(pattern)))
    candidates = [
        (places, _words(" ".join(_text_of(place, pattern) for place in places)))
        for scope in scopes
        for places in _candidates(pattern, scope)
    ]

    def overlap(candidate: tuple[Sequence[Place], list[str]]) -> float:
        return len(set(wanted) & set(candidate[1])) / (len(wanted) + len(candidate[1]) / 8 + 1)

    def likeness(candidate: tuple[Sequence[Place], list[str]]) -> float:
        spelling = SequenceMatcher(None, " ".join(wanted), " ".join(candidate[1]), autojunk=False)
        return overlap(candidate) + spelling.ratio()

    shortlist = nlargest(_SHORTLIST, candidates, key=overlap)
    return max(shortlist, key=likeness)[0] if shortlist else ()


def _candidates(pattern: Pattern, scope: Place) -> Iterator[Sequence[Place]]:
    length = len(pattern.snippet.nodes) if pattern.snippet.form is Form.STATEMENTS else 1
    if scope.parent is not None and isinstance(pattern.snippet.nodes[0], type(scope.node)):
        yield [scope]
    for place in scope.walk(lambda place: not isinstance(place.node, cst.BaseExpression)):
        if isinstance(place.node, Block):
            statements = statement_places(place)
            yield from (statements[start : start + length] for start in range(len(statements)))
        elif is_later_clause(place):
            yield [place]


def _text_of(place: Place, pattern: Pattern) -> str:
    """A compound statement is compared by its header, unless the pattern has a body too."""
    node = place.node
    has_body = any(
        isinstance(getattr(core_of(one), "body", None), Block) for one in pattern.snippet.nodes
    )
    if isinstance(getattr(node, "body", None), Block) and (
        not has_body or pattern.snippet.is_header
    ):
        node = node.with_changes(body=cst.SimpleStatementSuite([]))
        return code_of(node).split(": pass")[0]
    return code_of(node)


def _words(code: str) -> list[str]:
    code = re.sub(r"(?m)^\s*#.*", "", code).replace("'", '"')
    return re.findall(r"\w+|[^\w\s,()]", code[: _COMPARED_CHARACTERS * 4])[
        : _COMPARED_CHARACTERS // 4
    ]
