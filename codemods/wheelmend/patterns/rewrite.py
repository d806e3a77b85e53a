"""Replace the matches of a pattern with new code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import BRANCH_FIELDS, clause_places, splice_clauses
from wheelmend.patterns.indentation import hanging_indent, indented
from wheelmend.patterns.nodes import StringText, core_of, map_tree
from wheelmend.patterns.pattern import Match, Pattern, ignored_fields_in
from wheelmend.patterns.placeholders import WHOLE_MATCH, Placeholder, statement_placeholder
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.roles import case_value, is_case_value
from wheelmend.patterns.scope import definitions_in
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import Form, Snippet
from wheelmend.patterns.statements import Definition, Span, Statement, lines_of
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import Place, descendants

_INHERITED = frozenset({"decorators", "returns"})
_COMMON_VALUES = frozenset({"True", "False", "None", "0", "1", '""', "''", "_"})


@dataclass(frozen=True, eq=False)
class Rewrite:
    """A pattern and its replacement code. It can also recognize code that it already rewrote.

    Attributes:
        code: The replacement, which may use the pattern's placeholders and `$MATCH`.
        keep_comments: Whether the comments above and beside the old code stay.
    """

    pattern: Pattern
    code: Snippet
    keep_comments: bool = True

    def check(self) -> None:
        """Raise SpecError if the code cannot replace the pattern, or would change nothing."""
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
    def replaces_expression(self) -> bool:
        """Whether both the pattern and the code are single expressions."""
        return None not in (self.pattern.snippet.expression, self.code.expression)

    @cached_property
    def result(self) -> Pattern:
        """A pattern that matches the code after the rewrite."""
        nodes = _expand_match_placeholder(self.code.nodes, self.pattern.snippet)
        snippet = replace(self.code, nodes=nodes)
        # The result may ignore a field only if the pattern ignores it too.
        ignorable = self._ignored_field_names
        ignored = {node: fields & ignorable for node, fields in ignored_fields_in(snippet).items()}
        for definition in definitions_in(Place(cst.Module(nodes))):
            node = definition.node
            for field in _INHERITED & ignorable:
                if not getattr(node, field, None):
                    ignored[node] = ignored.get(node, frozenset()) | {field}
        return Pattern(snippet, {**ignored, **self.pattern.ignored_fields})

    @property
    def _ignored_field_names(self) -> frozenset[str]:
        return frozenset().union(*self.pattern.ignored_fields.values())

    @cached_property
    def matches_in_result(self) -> int:
        """How often the pattern still matches within the result, as when code is wrapped."""
        return self._count(self.pattern, self.result.snippet)

    @cached_property
    def result_matches_original(self) -> bool:
        """Whether `result` matches the original too, so that a match does not prove a rewrite."""
        return not self.code.nodes or self._count(self.result, self.pattern.snippet) > 0

    @cached_property
    def result_is_commonplace(self) -> bool:
        """Whether the result has no name or literal of its own, as with `return None`."""
        literals = (cst.Name, cst.SimpleString, StringText, cst.Integer, cst.Float)
        return all(
            isinstance(node, Placeholder) or node.value in _COMMON_VALUES
            for node in descendants(self.result.snippet.nodes)
            if isinstance(node, literals)
        )

    def apply(self, match: Match, module: cst.Module) -> cst.Module:
        """Return the module with one match replaced. Raise PatchError if it is ambiguous."""
        if match.ambiguous:
            raise PatchError(
                f"the placeholders of `{self.pattern}` can divide this code in several ways",
                hint="Spell out more of the code between the `$$$`.",
            )
        if self.replaces_expression:
            return self._replace_expression(match, module)
        captures = {**match.captures, WHOLE_MATCH: match.span.statements if match.span else None}
        renderer = TemplateRenderer(captures, match.places, module)
        old = match.place.node
        if self.code.is_header:
            return match.place.replace(self._with_body_of(old, renderer.node(self.code.nodes[0])))
        if match.span is None:
            new = [renderer.node(clause) for clause in self.code.nodes]
            if new:
                new[0] = _under_comments_of(old, new[0])
            return splice_clauses(match.place, new, offset=0, drop=1)
        passage = renderer.passage(self.code)
        statements = list(passage.statements)
        if isinstance(old, Definition) and not self._reuses_match:
            for replacement in _replacements_of(old, statements):
                definition = self._with_ignored_parts_of(old, replacement.node)
                current = replacement.within(cst.Module(statements))
                statements = list(current.replace(definition).body)
        return self._splice(match.span, replace(passage, statements=statements))

    def may_misplace_decorators(self, match: Match) -> bool:
        """Return whether the match has decorators to keep, and no clear successor to keep them."""
        old = match.place.node
        if not isinstance(old, Definition) or not old.decorators or not self.code.nodes:
            return False
        if "decorators" not in self._ignored_field_names or self._reuses_match:
            return False
        names = [place.child("name").node for place in _definitions_like(old, self.code.nodes)]
        filled = [
            match.captures[name.value] if isinstance(name, Placeholder) else name for name in names
        ]
        return len(names) != 1 and not any(same(name, old.name) for name in filled)

    def _splice(self, span: Span, passage: splice.Passage) -> cst.Module:
        if self.keep_comments:
            return splice.replace(span, passage)
        return splice.overwrite(span, passage)

    @property
    def _reuses_match(self) -> bool:
        """Whether the code contains `$MATCH`."""
        return any(placeholder.value == WHOLE_MATCH for placeholder in self.code.placeholders)

    def _count(self, pattern: Pattern, snippet: Snippet) -> int:
        """Return how often a pattern matches in a snippet."""
        search = pattern.find if self.replaces_expression else pattern.find_statements
        found = len(search(Place(cst.Module(snippet.nodes))))
        if snippet.form is Form.CLAUSES:  # on its own, an `elif` looks like an `if`
            return max(found, sum(pattern.captures_in([n]) is not None for n in snippet.nodes))
        return found

    def _replace_expression(self, match: Match, module: cst.Module) -> cst.Module:
        """Return the module with a matched expression replaced, inside its old parentheses."""
        place = match.place
        (line,) = self.code.nodes
        bare, outer_left, outer_right = _split_outer_parentheses(place.node)
        renderer = TemplateRenderer({**match.captures, WHOLE_MATCH: bare}, match.places, module)
        comments = _comments_around(line, self.code)
        if (comments or not self.keep_comments) and isinstance(place.up.node, cst.Expr):
            return self._splice(match.statement, renderer.passage(self.code))
        new = renderer.node(indented(core_of(line), hanging_indent(place)))
        if outer_left:
            new = new.with_changes(lpar=[*outer_left, *new.lpar], rpar=[*new.rpar, *outer_right])
        new = fit(new, replace(place, node=new))
        module = place.up.replace(case_value(new)) if is_case_value(place) else place.replace(new)
        if comments:
            return splice.comment_on(Span.around(place).within(module), comments)
        return module

    def _with_body_of(self, old: Any, header: Any) -> Any:
        """Return the new header with the body, later clauses and comments of the old statement."""
        if type(header) is not type(old) and len(clause_places(Place(old))) > 1:
            raise PatchError(
                "the new header is of another kind, and cannot keep the statement's other branches",
                hint="Match and write the whole statement.",
            )
        kept = ("body", *BRANCH_FIELDS, "indent", "footer", "whitespace_after_colon")
        parts = {}
        for part in kept:
            if hasattr(old, part) and hasattr(header, part):
                parts[part] = getattr(old, part)
        line_end = getattr(getattr(header, "body", None), "header", None)
        if line_end and line_end.comment and isinstance(old.body, cst.IndentedBlock):
            parts["body"] = old.body.with_changes(header=line_end)
        new = self._with_ignored_parts_of(old, header.with_changes(**parts))
        return _under_comments_of(old, new)

    def _with_ignored_parts_of(self, old: Any, new: Any) -> Any:
        """Return `new` with the old decorators and return type, if the pattern ignored them."""
        ignored_fields = self._ignored_field_names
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
        for decorator in old.decorators:
            if not any(same(decorator, other) for other in new.decorators):
                raise PatchError(
                    f"`{old.name.value}` has a decorator that neither `match` nor `code` mentions",
                    hint="Write it in `code` to keep it, or in `match` to drop it.",
                )
        return new


def _expand_match_placeholder(nodes: Sequence[Any], matched: Snippet) -> list[Any]:
    """Return the nodes with every `$MATCH` replaced by the pattern that it stands for."""

    def expand_lines(lines: Sequence[Any]) -> list[Any]:
        expanded: list[Any] = []
        for line in lines:
            expanded += matched.nodes if _is_match_placeholder(line) else [line]
        return expanded

    def expand(node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, Placeholder) and node.value == WHOLE_MATCH:
            return matched.expression or node
        if isinstance(node, cst.BaseSuite) and any(map(_is_match_placeholder, lines_of(node))):
            return cst.IndentedBlock(expand_lines(lines_of(node)))
        return node

    return expand_lines([map_tree(node, expand) for node in nodes])


def _is_match_placeholder(line: cst.CSTNode) -> bool:
    placeholder = statement_placeholder(line)
    return placeholder is not None and placeholder.value == WHOLE_MATCH


def _definitions_like(old: Definition, statements: Sequence[Statement]) -> list[Place]:
    """Return the functions among the statements if `old` is a function, or else the classes."""
    definitions = definitions_in(Place(cst.Module(statements)))
    return [place for place in definitions if type(place.node) is type(old)]


def _replacements_of(old: Definition, statements: Sequence[Statement]) -> list[Place]:
    """Return the new definitions that take the old one's place: those of its name, or the first.

    A later one of that name, such as a setter, is left out if it has decorators of its own.
    """
    candidates = _definitions_like(old, statements)
    named = [place for place in candidates if same(place.child("name").node, old.name)]
    if not named:
        return candidates[:1]
    return [named[0], *(place for place in named[1:] if not place.children("decorators"))]


def _split_outer_parentheses(
    expression: Any,
) -> tuple[cst.BaseExpression, Sequence[cst.LeftParen], Sequence[cst.RightParen]]:
    """Return the expression without the parentheses around it, and those parentheses.

    A tuple or a generator keeps its innermost pair, which is part of it.
    """
    left, right = expression.lpar, expression.rpar
    own_pairs = 1 if isinstance(expression, (cst.Tuple, cst.GeneratorExp)) else 0
    outer_pairs = len(left) - own_pairs
    if outer_pairs <= 0:
        return expression, (), ()
    bare = expression.with_changes(lpar=left[outer_pairs:], rpar=right[:own_pairs])
    return bare, left[:outer_pairs], right[own_pairs:]


def _under_comments_of(old: Any, new: Any) -> Any:
    """Return `new` with the lines above `old` put above its own."""
    return new.with_changes(leading_lines=[*old.leading_lines, *new.leading_lines])


def _comments_around(line: cst.SimpleStatementLine, code: Snippet) -> list[cst.EmptyLine]:
    """Return the comments above, beside and below one line of code, each on its own line."""
    lines = [
        *line.leading_lines,
        cst.EmptyLine(comment=line.trailing_whitespace.comment),
        *code.below,
    ]
    return [line for line in lines if line.comment]
