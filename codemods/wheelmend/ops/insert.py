"""Add statements, definitions or a branch."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.edit import Effect, Example, Payloads, UnprovenError
from wheelmend.editing.inserted import are_inserted, mark_inserted
from wheelmend.editing.placement import ABOVE, BELOW, InsertionPoint, PlacingEdit
from wheelmend.editing.search import (
    Hit,
    Region,
    error_at,
    hits_outside,
    quoted,
    rewrite_each,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import clause_places, is_later_clause, splice_clauses
from wheelmend.patterns.pattern import Match, Pattern, ignored_fields_in
from wheelmend.patterns.snippet import Form, parse_snippet
from wheelmend.patterns.statements import (
    Definition,
    Span,
    flattened,
    leaves_its_block,
    statements_of,
)
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import Place


class Insert(PlacingEdit, frozen=True, kw_only=True, tag="insert"):
    """Adds statements, a function, a class or a branch such as `elif` or `except`.

    The anchor is the statement that `before`, `after` or `between` names. Its comments stay with
    it. A new function or class gets the usual blank lines around it, unless `code` starts or ends
    with blank lines.
    """

    code: Annotated[str, Meta(description="The code to add. It can use the anchor's captures.")]
    below: Annotated[
        splice.Below | None,
        Meta(
            description="Put the code below the blank lines at that place, or below the comments "
            "there too."
        ),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="code"):
            code = parse_snippet(self.code)
            if not code.nodes or code.is_header:
                raise SpecError(
                    "there is no whole statement to insert",
                    hint="Give a header its body. For a comment alone, use `replace_text`.",
                )
            capture_names = [anchor.names for anchor in self.anchors()] or [frozenset()]
            for names in capture_names:
                check_template(code, names)
        if code.form is Form.STATEMENTS:
            self.check_statement_anchors()
        elif self.at or self.between or not all(map(_is_clause_anchor, self.anchors())):
            raise SpecError(
                "a branch goes `before` or `after` another",
                hint='Name that one by its header, as in `after = "if x:"` or `before = "else:"`.',
            )

    def find_inserted(self, workspace: Workspace) -> Iterator[cst.CSTNode]:
        for point in self.insertion_points(workspace, self.regions(workspace)):
            found = self._find_result_at(workspace, point)
            if found:
                yield from (place.node for place in found.match.places)

    def could_have_inserted(self, node: cst.CSTNode) -> bool:
        return self._result.snippet.form is Form.CLAUSES or self._result.could_include(node)

    def apply(self, workspace: Workspace) -> Effect:
        regions = self.regions(workspace, self.anchors())
        points = self.insertion_points(workspace, regions)
        already_inserted = {}
        for point in points:
            found = self._find_result_at(workspace, point)
            if found:
                already_inserted[point] = found
        # The inserted code may itself contain something that looks like the anchor.
        points = hits_outside(points, list(already_inserted.values()))
        if not points:
            raise self._no_anchor_error(workspace, regions)

        todo = [point for point in points if point not in already_inserted]
        done = [point for point in points if point in already_inserted]
        self.check_progress(todo, done, self.quoted_target)
        if not todo:
            return Effect.PRESENT
        self.check_none_is_skipped(workspace, regions, self.anchors(), statements=True)
        is_statement = self._result.snippet.form is Form.STATEMENTS
        unreachable = list(filter(_is_unreachable, todo)) if is_statement else []
        if unreachable:
            what = f"{quoted([self.code])} never runs, because the statement above leaves the block"
            raise error_at(what, unreachable, "Put it `before` that statement.")
        rewrite_each(workspace, todo, partial(self._insert, workspace))
        return Effect.CHANGED

    @cached_property
    def _result(self) -> Pattern:
        """A pattern that finds the inserted code."""
        code = parse_snippet(self.code)
        ignored_fields = ignored_fields_in(code) if code.form is Form.CLAUSES else {}
        return Pattern(code, ignored_fields)

    def _no_anchor_error(self, workspace: Workspace, regions: Sequence[Region]) -> PatchError:
        """Return the error for a missing anchor. A later edit may have removed it."""
        error = self.no_point_error(workspace, regions)
        results = search(regions, [self._result])
        if not results:
            return error
        # Let that later edit look past the code. This patch is unproven now, whatever it finds.
        for result in results:
            mark_inserted(workspace, result.match.statement)
        return UnprovenError.like(error, seen="the code to insert is in the scope already")

    def _find_result_at(self, workspace: Workspace, point: InsertionPoint) -> Hit | None:
        """Return the code as a hit if it is already at the insertion point."""
        if self._result.snippet.form is Form.CLAUSES:
            places = self._branches_at(workspace, point)
        else:
            places = self._statements_at(workspace, point)
        return Hit(point.region, Match(places, {})) if places else None

    def _is_result(self, nodes: Sequence[cst.CSTNode], point: InsertionPoint) -> bool:
        """Return whether the nodes are `code`, as it is filled in at this point."""
        return self._result.captures_in(nodes, point.match.captures) is not None

    def _branches_at(self, workspace: Workspace, point: InsertionPoint) -> list[Place]:
        """Return the new branches if they are at the point. Raise if they are further away."""
        length = len(self._result.nodes)
        anchor = point.match.place
        statement = next(place for place in anchor.lineage() if not is_later_clause(place))
        places = clause_places(statement)
        nodes = [place.node for place in places]
        index = nodes.index(anchor.node)
        starts = range(index + 1, len(nodes)) if point.side == BELOW else range(index - length + 1)
        for start in starts:
            stop = start + length
            if not self._is_result(nodes[start:stop], point):
                continue
            between = nodes[index + 1 : start] if point.side == BELOW else nodes[stop:index]
            if not are_inserted(workspace, point.region.path, between):
                what = f"{quoted([self.code])} is already there, but at another place"
                raise error_at(what, [point])
            return places[start:stop]
        return []

    def _statements_at(self, workspace: Workspace, point: InsertionPoint) -> list[Place]:
        """Return the new statements if they are at the point."""
        length = len(self._result.nodes)
        gap = point.gap
        statements = statements_of(gap.block.node)
        if point.side == BELOW:
            starts = range(gap.start, len(statements))
        else:
            starts = range(gap.start - length, -1, -1)
        for start in starts:
            if self._is_result(statements[start : start + length], point):
                span = Span(gap.block, start, start + length)
                if point.has_next_to_it(workspace, span):
                    return span.places
        return []

    def _insert(
        self, workspace: Workspace, point: InsertionPoint, module: cst.Module
    ) -> cst.Module:
        """Return the module with the code inserted at one point."""
        code = parse_snippet(self.code)
        renderer = TemplateRenderer(point.match.captures, [], module)
        if code.form is Form.CLAUSES:
            anchor = point.match.place.within(module)
            if point.side == ABOVE and not is_later_clause(anchor):
                raise PatchError(
                    "no branch can come before a statement's first", hint="Use `after`."
                )
            clauses = [renderer.node(clause) for clause in code.nodes]
            offset = 1 if point.side == BELOW else 0
            return splice_clauses(anchor, clauses, offset=offset, drop=0)
        gap = point.gap.within(module)
        _check_names_are_free(code.nodes, gap)
        passage = renderer.passage(code)
        if self.below:
            module = splice.insert_below(gap, passage, self.below)
        else:
            module = splice.insert(gap, passage, attach_to_next=point.clings_to_next)
        stop = gap.start + len(flattened(passage.statements))
        mark_inserted(workspace, Span(gap.block, gap.start, stop).within(module))
        return module

    examples = (
        Example(
            "Insert above a statement and its comment",
            """
            scope = "fetch"
            before = "reply = send($$$)"
            code = "attempts = 3"
            """,
            """
            def fetch(request):
                # Blocks until the server answers.
                reply = send(request, timeout=5)
            """,
            """
            def fetch(request):
                attempts = 3
                # Blocks until the server answers.
                reply = send(request, timeout=5)
            """,
        ),
        Example(
            "Add a method at the end of a class",
            """
            scope = "Client"
            at = "end"
            code = '''
            def close(self):
                self.socket.close()
            '''
            """,
            """
            class Client:
                def open(self): ...
            """,
            """
            class Client:
                def open(self): ...

                def close(self):
                    self.socket.close()
            """,
        ),
        Example(
            "Insert between two statements, when one of them is missing",
            """
            between = ["weights = load($$$)", "model.start()"]
            code = "weights.pin()"
            """,
            """
            weights = load(path)
            model.run()
            """,
            """
            weights = load(path)
            weights.pin()
            model.run()
            """,
        ),
        Example(
            "Add an `elif` branch",
            """
            after = 'if kind == "softmax":'
            code = '''
            elif kind == "sigmoid":
                sigmoid()
            '''
            """,
            """
            if kind == "softmax":
                softmax()
            else:
                fail()
            """,
            """
            if kind == "softmax":
                softmax()
            elif kind == "sigmoid":
                sigmoid()
            else:
                fail()
            """,
        ),
    )


def _check_names_are_free(new: Sequence[cst.CSTNode], gap: Span) -> None:
    """Raise if the block already defines a new class or function. One would hide the other."""
    taken = _defined_names(new) & _defined_names(statements_of(gap.block.node))
    if taken:
        raise PatchError(
            f"`{min(taken)}` is already defined in that block",
            hint="Use `replace` to change it, or a `[[fixed_when]]` if upstream added it.",
        )


def _defined_names(statements: Sequence[cst.CSTNode]) -> set[str]:
    """Return the names of the classes and functions that should be defined only once."""
    names = set()
    for statement in statements:
        if isinstance(statement, Definition) and not _shares_its_name(statement):
            names.add(statement.name.value)
    return names - {"_"}


def _shares_its_name(definition: Definition) -> bool:
    """Return whether this is an overload, or the setter or deleter of a property."""
    for decorator in definition.decorators:
        name = decorator.decorator
        if isinstance(name, cst.Attribute):
            name = name.attr
        if isinstance(name, cst.Name) and name.value in ("overload", "setter", "deleter"):
            return True
    return False


def _is_unreachable(point: InsertionPoint) -> bool:
    """Return whether the statement above the point always leaves the block."""
    gap = point.gap
    if gap.start == 0:
        return False
    return leaves_its_block(statements_of(gap.block.node)[gap.start - 1])


def _is_clause_anchor(anchor: Pattern) -> bool:
    """Return whether the anchor names a branch, such as `if x:` or `else:`."""
    return anchor.snippet.is_header or anchor.snippet.form is Form.CLAUSES
