"""Add statements, definitions or a branch."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads, UnprovenError, in_key
from wheelmend.editing.inserted import Location
from wheelmend.editing.placement import PlacingEdit, Site
from wheelmend.editing.search import Hit, hits_outside, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import clause_places, is_later_clause, splice_clauses
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.pattern import Match, Pattern, unsaid_in
from wheelmend.patterns.snippet import Form, parse_snippet
from wheelmend.patterns.statements import Definition, Span, statements_of
from wheelmend.patterns.template import TemplateRenderer, check_template


class Insert(PlacingEdit, frozen=True, kw_only=True, tag="insert"):
    """Adds statements, a function, a class or a branch such as `elif` or `except`.

    The anchor's comments stay with the anchor. A definition gets the usual blank lines, unless
    `code` starts or ends with its own.
    """

    code: Annotated[str, Meta(description="What to add. It can use the anchor's captures.")]
    below: Annotated[
        splice.Below | None,
        Meta(description="Go below the blank lines at that place, or below its comments too."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("code"):
            code = parse_snippet(self.code)
            if not code.nodes or code.is_header:
                raise SpecError(
                    "there is no whole statement to insert",
                    hint="Give a header its body. For a comment alone, use `replace_text`.",
                )
            for names in [anchor.names for anchor in self.anchors] or [frozenset()]:
                check_template(code, names)
        if code.form is Form.STATEMENTS:
            self.check_statement_anchors()
        elif self.at or self.between or not all(map(_is_clause_anchor, self.anchors)):
            raise SpecError(
                "a branch goes `before` or `after` another",
                hint='Name that one by its header, as in `after = "if x:"` or `before = "else:"`.',
            )

    def inserted(self) -> Iterator[tuple[Location, Pattern]]:
        yield self.location, self._result

    def apply(self, workspace: Workspace) -> Effect:
        regions = self.regions(workspace, self.anchors)
        sites = self.sites(workspace, regions)
        made = {site: found for site in sites if (found := self._already_at(workspace, site))}
        # The new code may itself hold something that looks like the anchor.
        if not (sites := hits_outside(sites, list(made.values()))):
            error = self.missing(workspace, regions, self.anchors or patterns_in(self, "within"))
            raise UnprovenError.like(error) if search(regions, [self._result]) else error
        todo = [site for site in sites if site not in made]
        if not self.is_pending(todo, [site for site in sites if site in made], self.described):
            return Effect.PRESENT
        rewrite_each(workspace, todo, self._insert)
        if self._result.snippet.form is Form.STATEMENTS and any(map(_is_unreachable, todo)):
            workspace.warnings.append(
                f"{quoted([self.code])} stands after a statement that leaves the block, "
                "so it never runs. Put it `before` that statement."
            )
        return Effect.CHANGED

    @cached_property
    def _result(self) -> Pattern:
        code = parse_snippet(self.code)
        return Pattern(code, unsaid_in(code) if code.form is Form.CLAUSES else {})

    def _already_at(self, workspace: Workspace, site: Site) -> Hit | None:
        """The code, if it stands at the site, with nothing but this spec's own code between."""
        result = self._result
        length = len(result.nodes)
        if result.snippet.form is Form.CLAUSES:
            owner = next(up for up in site.match.place.lineage() if not is_later_clause(up))
            places = clause_places(owner)
            nodes = [place.node for place in places]
            edges = range(nodes.index(site.match.place.node) + (site.side > 0), len(nodes) + 1)
            starts = edges if site.side > 0 else range(edges.start - length + 1)
            runs = [(places[at : at + length], nodes[at : at + length]) for at in starts]
        else:
            gap = site.gap
            edges_beyond = self.skip_inserted(workspace, gap, site.side)
            firsts = [edge - length * (site.side < 0) for edge in edges_beyond]
            spans = [Span(gap.block, at, at + length) for at in firsts if at >= 0]
            runs = [(span.places, list(span.statements)) for span in spans]
        for run_places, run_nodes in runs:
            if result.captures_in(run_nodes, site.match.captures) is not None:
                return Hit(site.region, Match(run_places, {}))
        return None

    def _insert(self, site: Site, module: cst.Module) -> cst.Module:
        code = parse_snippet(self.code)
        filler = TemplateRenderer(site.match.captures, [], module)
        if code.form is Form.CLAUSES:
            anchor = site.match.place.within(module)
            if site.side < 0 and not is_later_clause(anchor):
                raise PatchError(
                    "no branch can come before a statement's first", hint="Use `after`."
                )
            clauses = [filler.node(clause) for clause in code.nodes]
            return splice_clauses(anchor, clauses, offset=int(site.side > 0), drop=0)
        gap = site.gap.within(module)
        check_names_are_free(code.nodes, gap)
        if self.below:
            return splice.insert_below(gap, filler.passage(code), self.below)
        return splice.insert(gap, filler.passage(code), cling_to_next=site.clings_to_next)

    examples = (
        Example(
            "Above a statement, and above its comment",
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
            "A method, at the end of its class",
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
            "Between two neighbours, of which a release may lose one",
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
            "A branch",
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


def check_names_are_free(new: Sequence[cst.CSTNode], gap: Span) -> None:
    """Of two plain definitions with one name, the first would be dead code."""
    if taken := _plain_names(new) & _plain_names(statements_of(gap.block.node)):
        raise PatchError(
            f"`{min(taken)}` is already defined in that block",
            hint="Use `replace` to change it, or a `[[fixed_when]]` if upstream added it.",
        )


def _plain_names(statements: Sequence[cst.CSTNode]) -> set[str]:
    plain = [one for one in statements if isinstance(one, Definition) and not _is_variant(one)]
    return {one.name.value for one in plain} - {"_"}


def _is_unreachable(site: Site) -> bool:
    above = statements_of(site.gap.block.node)[: site.gap.start][-1:]
    exits = (cst.Return, cst.Raise, cst.Continue, cst.Break)
    return any(isinstance(core_of(statement), exits) for statement in above)


def _is_variant(node: Definition) -> bool:
    """An overload, or a property's setter or deleter, shares its name by design."""
    names = [getattr(one.decorator, "attr", one.decorator) for one in node.decorators]
    return any(getattr(name, "value", "") in ("overload", "setter", "deleter") for name in names)


def _is_clause_anchor(anchor: Pattern) -> bool:
    return anchor.snippet.is_header or anchor.snippet.form is Form.CLAUSES
