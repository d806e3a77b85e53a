"""Find the code that is most similar to a pattern, for the message when nothing matches."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

import libcst as cst

from wheelmend.patterns.clauses import header_of, is_later_clause
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.statements import Block, statement_places
from wheelmend.patterns.tree import Place

_COMPARED_WORDS = 100
_SHORTLIST = 20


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
    places = list(scope.walk(_is_not_expression))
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


def _is_not_expression(place: Place) -> bool:
    return not isinstance(place.node, cst.BaseExpression)


def _has_body(node: cst.CSTNode) -> bool:
    return isinstance(getattr(node, "body", None), Block)


def _words(code: str) -> list[str]:
    """Split code into words and operators, without comment lines, commas and parentheses."""
    code = re.sub(r"(?m)^\s*#.*", "", code).replace("'", '"')
    return re.findall(r"\w+|[^\w\s,()]", code)[:_COMPARED_WORDS]
