"""A pattern and the code that takes its place."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import BRANCH_FIELDS, clause_places, splice_clauses
from wheelmend.patterns.holes import WHOLE_MATCH, Hole, core_of, statement_hole
from wheelmend.patterns.indentation import hanging_indent, indented
from wheelmend.patterns.pattern import Match, Pattern, unsaid_in
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.scope import definitions_in
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import Form, Snippet
from wheelmend.patterns.statements import Definition, Span, lines_of
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import Place, descendants, map_tree

_INHERITED = frozenset({"decorators", "returns"})
_SAYS_NOTHING = frozenset({"True", "False", "None", "0", "1", '""', "''", "_"})


@dataclass(frozen=True, eq=False)
class Rewrite:
    """Replaces matches, and knows what its own work looks like."""

    pattern: Pattern
    code: Snippet
    keep_comments: bool = True

    def check(self) -> None:
        found, code = self.pattern.snippet, self.code
        whole = [] if found.form is Form.CLAUSES else [f"${WHOLE_MATCH}"]
        check_template(code, [*self.pattern.names, *whole])
        if code.nodes and code.form is not found.form:
            raise SpecError(
                "a clause such as `elif` or `except` can only take the place of another",
                hint="To add a branch, use `insert`.",
            )
        if code.is_header != found.is_header and not (found.is_header and self._reuses_match):
            raise SpecError(
                "one of `match` and `code` is a header without a body, and the other is not",
                hint="Give both a body (`$$$` can be one), or neither to edit the header alone.",
            )
        if same(self.result.snippet.nodes, found.nodes):
            raise SpecError(
                "`code` says the same as `match`",
                hint="To change comments or layout, use `replace_text`.",
            )

    @property
    def is_of_expressions(self) -> bool:
        return None not in (self.pattern.snippet.expression, self.code.expression)

    @cached_property
    def result(self) -> Pattern:
        """Finds what the rewrite leaves behind."""
        found = self.pattern.snippet

        def spelled_out(lines: Any) -> list[Any]:
            return [node for line in lines for node in (found.nodes if _is_whole(line) else [line])]

        def spell_out(node: cst.CSTNode) -> cst.CSTNode:
            if isinstance(node, Hole) and node.value == WHOLE_MATCH:
                return found.expression or node
            if isinstance(node, cst.BaseSuite) and any(map(_is_whole, lines_of(node))):
                return cst.IndentedBlock(spelled_out(lines_of(node)))
            return node

        nodes = spelled_out(map_tree(node, spell_out) for node in self.code.nodes)
        snippet = replace(self.code, nodes=nodes)
        # What the pattern spelled out, the result must spell out too, if only by its absence.
        carried = frozenset().union(*self.pattern.ignored_fields.values())
        ignored_fields = {node: parts & carried for node, parts in unsaid_in(snippet).items()}
        for heir in definitions_in(Place(cst.Module(nodes))):
            inherited = {
                part for part in _INHERITED & carried if not getattr(heir.node, part, None)
            }
            ignored_fields[heir.node] = ignored_fields.get(heir.node, frozenset()) | inherited
        return Pattern(snippet, {**ignored_fields, **self.pattern.ignored_fields})

    @cached_property
    def pattern_matches_result(self) -> bool:
        """Whether the pattern still matches within the result, as when code is wrapped."""
        return self._is_found(self.pattern, self.result.snippet)

    @cached_property
    def result_matches_original(self) -> bool:
        """Whether the result was part of the original, so that finding it proves nothing."""
        return not self.code.nodes or self._is_found(self.result, self.pattern.snippet)

    @cached_property
    def result_is_commonplace(self) -> bool:
        """Whether the result has no name or literal of its own, as with `return None`."""
        literals = (cst.Name, cst.SimpleString, cst.FormattedStringText, cst.Integer, cst.Float)
        return all(
            isinstance(node, Hole) or node.value in _SAYS_NOTHING
            for node in descendants(self.result.snippet.nodes)
            if isinstance(node, literals)
        )

    def apply(self, match: Match, module: cst.Module) -> cst.Module:
        if match.ambiguous:
            raise PatchError(
                f"the placeholders of `{self.pattern}` can divide this code in several ways",
                hint="Spell out more of the code between the `$$$`.",
            )
        if self.is_of_expressions:
            return self._replace_expression(match, module)
        captures = {**match.captures, WHOLE_MATCH: match.span.statements if match.span else None}
        filler = TemplateRenderer(captures, match.places, module)
        old = match.place.node
        if self.code.is_header:
            return match.place.replace(self._with_body_of(old, filler.node(self.code.nodes[0])))
        if match.span is None:
            new = [filler.node(clause) for clause in self.code.nodes]
            new[:1] = [_under_comments_of(old, clause) for clause in new[:1]]
            return splice_clauses(match.place, new, offset=0, drop=1)
        passage = filler.passage(self.code)
        statements = list(passage.statements)
        if isinstance(old, Definition) and not self._reuses_match:
            defined = definitions_in(Place(cst.Module(statements)))
            heirs = [place for place in defined if type(place.node) is type(old)]
            namesakes = [one for one in heirs if same(one.child("name").node, old.name)]
            for heir in (namesakes or heirs)[:1]:
                statements = list(heir.replace(self._with_unsaid_parts_of(old, heir.node)).body)
        return self._splice(match.span, replace(passage, statements=statements))

    def _splice(self, span: Span, passage: splice.Passage) -> cst.Module:
        return (splice.replace if self.keep_comments else splice.overwrite)(span, passage)

    @property
    def _reuses_match(self) -> bool:
        return any(hole.value == WHOLE_MATCH for hole in self.code.holes)

    def _is_found(self, pattern: Pattern, snippet: Snippet) -> bool:
        if snippet.form is Form.CLAUSES:
            return any(pattern.captures_in([node]) is not None for node in snippet.nodes)
        search = pattern.find if self.is_of_expressions else pattern.find_statements
        return bool(snippet.nodes and search(Place(cst.Module(snippet.nodes))))

    def _replace_expression(self, match: Match, module: cst.Module) -> cst.Module:
        place, (line,) = match.place, self.code.nodes
        old: Any = place.node
        # The original's parentheses are outside the edit, unless they are what makes it a tuple.
        own = int(isinstance(old, (cst.Tuple, cst.GeneratorExp)) and bool(old.lpar))
        outer = len(old.lpar) - own
        bare = old.with_changes(lpar=old.lpar[outer:], rpar=old.rpar[:own]) if outer else old
        filler = TemplateRenderer({**match.captures, WHOLE_MATCH: bare}, match.places, module)
        comments = _comments_around(line, self.code)
        if (comments or not self.keep_comments) and isinstance(place.up.node, cst.Expr):
            return self._splice(match.statement, filler.passage(self.code))
        new = filler.node(indented(core_of(line), hanging_indent(place)))
        if outer:
            new = new.with_changes(
                lpar=[*old.lpar[:outer], *new.lpar], rpar=[*new.rpar, *old.rpar[own:]]
            )
        module = place.replace(fit(new, replace(place, node=new)))
        return (
            splice.comment_on(Span.around(place).within(module), comments) if comments else module
        )

    def _with_body_of(self, old: Any, header: Any) -> Any:
        if type(header) is not type(old) and len(clause_places(Place(old))) > 1:
            raise PatchError(
                "the new header is of another kind, and cannot keep the statement's other branches",
                hint="Match and write the whole statement.",
            )
        kept = ("body", *BRANCH_FIELDS, "indent", "footer", "whitespace_after_colon")
        parts = {
            part: getattr(old, part)
            for part in kept
            if hasattr(old, part) and hasattr(header, part)
        }
        note = getattr(getattr(header, "body", None), "header", None)
        if note and note.comment and isinstance(old.body, cst.IndentedBlock):
            parts["body"] = old.body.with_changes(header=note)
        return _under_comments_of(
            old, self._with_unsaid_parts_of(old, header.with_changes(**parts))
        )

    def _with_unsaid_parts_of(self, old: Any, new: Any) -> Any:
        """Decorators and a return type that the pattern left out are no part of the edit."""
        ignored_fields = frozenset().union(*self.pattern.ignored_fields.values())
        if type(new) is not type(old):
            return new
        if "returns" in ignored_fields and getattr(old, "returns", None) and not new.returns:
            new = new.with_changes(returns=old.returns)
        if "decorators" not in ignored_fields or not old.decorators:
            return new
        if not new.decorators:
            return new.with_changes(
                decorators=old.decorators, lines_after_decorators=old.lines_after_decorators
            )
        if not all(any(same(one, other) for other in new.decorators) for one in old.decorators):
            raise PatchError(
                f"`{old.name.value}` has a decorator that neither `match` nor `code` mentions",
                hint="Write it in `code` to keep it, or in `match` to drop it.",
            )
        return new


def _is_whole(line: cst.CSTNode) -> bool:
    hole = statement_hole(line)
    return hole is not None and hole.value == WHOLE_MATCH


def _under_comments_of(old: Any, new: Any) -> Any:
    return new.with_changes(leading_lines=[*old.leading_lines, *new.leading_lines])


def _comments_around(line: cst.SimpleStatementLine, code: Snippet) -> list[cst.EmptyLine]:
    lines = [
        *line.leading_lines,
        cst.EmptyLine(comment=line.trailing_whitespace.comment),
        *code.below,
    ]
    return [one for one in lines if one.comment]
