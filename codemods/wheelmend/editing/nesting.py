"""The keys that keep an edit off code that only looks like its match."""

from itertools import takewhile
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit
from wheelmend.editing.edit import Payloads, Text, in_key
from wheelmend.editing.search import Hit, quoted
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.clauses import is_later_clause
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.statements import Block, Definition
from wheelmend.patterns.tree import Place


class MatchingEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit that changes or removes the code that it matches."""

    nested_in: Annotated[
        tuple[Text, ...] | None,
        Meta(
            description="The headers of all blocks between the scope and the match, outermost "
            "first. For an `else` block, give two: `'if x:', 'else:'`. "
            "`[]` means the scope's own body."
        ),
    ] = None
    exact: Annotated[
        bool,
        Meta(
            description="Match a definition only if the pattern has its decorators and its "
            "return type too."
        ),
    ] = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("nested_in"):
            for header in self.nested_in or ():
                Pattern.parse(header)

    def _unmet_condition(self, workspace: Workspace, hit: Hit) -> str | None:
        if self.nested_in is not None and not _is_nested_in(hit, self.nested_in):
            if not self.nested_in:
                return "in the scope's own body"
            return "directly in " + ", then ".join(quoted([one]) for one in self.nested_in)
        if self.exact and _has_more_than_its_pattern(hit):
            return "exactly as written: it has a decorator or a return type besides"
        return super()._unmet_condition(workspace, hit)


def clauses_around(place: Place, scope: Place) -> list[Place]:
    """Return the clauses between a scope and a place in it, outermost first.

    An `else` says nothing by itself, so the first clause of its statement comes before it.
    """
    clauses = []
    for inner in takewhile(lambda one: one.node is not scope.node, place.lineage()):
        if not isinstance(inner.node, Block) or inner.up.node is scope.node:
            continue
        clauses.append(inner.up)
        if isinstance(inner.up.node, cst.Else):
            clauses.append(next(one for one in inner.up.lineage() if not is_later_clause(one)))
    return clauses[::-1]


def _is_nested_in(hit: Hit, headers: tuple[str, ...]) -> bool:
    """Return whether the headers match the clauses around a hit, one for one."""
    clauses = clauses_around(hit.match.place, hit.region.scope)
    if len(clauses) != len(headers):
        return False
    pairs = zip(headers, clauses, strict=True)
    return all(Pattern.parse(header).at(clause) for header, clause in pairs)


def _has_more_than_its_pattern(hit: Hit) -> bool:
    """Return whether a definition has decorators or a return type that its pattern leaves out."""
    node = hit.match.place.node
    if hit.pattern is None or not isinstance(node, Definition):
        return False
    written = hit.pattern.nodes[0]
    return any(
        getattr(node, field, None) and not getattr(written, field, None)
        for field in ("decorators", "returns")
    )
