"""The code that comes closest to a pattern that was not found."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from heapq import nlargest

import libcst as cst

from wheelmend.patterns.clauses import header_of, is_later_clause
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.statements import Block, statement_places
from wheelmend.patterns.tree import Place, code_of, descendants

_COMPARED_WORDS = 100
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


def advice_for(pattern: Pattern, near: Place) -> str:
    """What to write instead, if the nearest code differs in a way that is easy to overlook."""
    wanted, found = pattern.nodes[0], near.node
    if isinstance(found, type(wanted)):
        if is_later_clause(near) and pattern.snippet.form is not Form.CLAUSES:
            return "That is an `elif`: write it as one."
        if getattr(found, "asynchronous", None) and not wanted.asynchronous:
            return "That one is `async`: write it so."
        if getattr(found, "orelse", None) and not (
            wanted.orelse or pattern.ignored_fields.get(wanted)
        ):
            return (
                "That has other branches: add them, as in `else: $$$`, or match the header alone."
            )
    assignment = core_of(wanted)
    if isinstance(assignment, cst.Assign):
        keywords = (node.keyword for node in descendants([found]) if isinstance(node, cst.Arg))
        if any(same(keyword, assignment.targets[0].target) for keyword in keywords):
            return "For a keyword argument, match the whole call or use `change_item`."
    return ""


def _candidates(pattern: Pattern, scope: Place) -> list[Sequence[Place]]:
    """Branches for a branch, if there are any; else runs of as many statements as it has."""
    places = list(scope.walk(lambda place: not isinstance(place.node, cst.BaseExpression)))
    found: list[Sequence[Place]] = [[place] for place in places if is_later_clause(place)]
    if found and pattern.snippet.form is Form.CLAUSES:
        return found
    if isinstance(pattern.nodes[0], type(scope.node)):
        found.append([scope])
    for statements in (
        statement_places(place) for place in places if isinstance(place.node, Block)
    ):
        found += [statements[at : at + len(pattern.nodes)] for at in range(len(statements))]
    return found


def _text_of(place: Place, pattern: Pattern) -> str:
    """A compound statement is compared by its header, unless the pattern has a body too."""
    wants_body = not pattern.snippet.is_header and any(map(_has_body, pattern.nodes))
    return header_of(place) if _has_body(place.node) and not wants_body else code_of(place.node)


def _has_body(node: cst.CSTNode) -> bool:
    return isinstance(getattr(node, "body", None), Block)


def _words(code: str) -> list[str]:
    code = re.sub(r"(?m)^\s*#.*", "", code).replace("'", '"')
    return re.findall(r"\w+|[^\w\s,()]", code)[:_COMPARED_WORDS]
