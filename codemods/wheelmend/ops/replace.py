"""Replace an expression, statements, a header or a branch."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit, Match, patterns_in
from wheelmend.editing.edit import Effect, Example, KeepComments, Payloads, UnprovenError, in_key
from wheelmend.editing.inserted import Location
from wheelmend.editing.search import Hit, hits_outside, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.holes import run_hole
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.rewrite import Rewrite
from wheelmend.patterns.snippet import Form, parse_snippet


class Replace(CodeEdit, frozen=True, kw_only=True, tag="replace"):
    """Replaces an expression, statements, a definition, a branch, or just a header.

    `$MATCH` in `code` is the matched code itself. Parentheses are added where precedence needs
    them. Decorators and a return type that `match` leaves out stay as they are.
    """

    match: Match
    code: Annotated[str, Meta(description="What takes its place, with the captures and `$MATCH`.")]
    keep_comments: KeepComments = True

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("code"):
            for rewrite in self._rewrites.values():
                rewrite.check()

    def inserted(self) -> Iterator[tuple[Location, Pattern]]:
        for rewrite in self._rewrites.values():
            if (
                not all(map(run_hole, rewrite.code.nodes))  # a lone `$$$BODY` would fit anything
                and not rewrite.is_of_expressions
                and rewrite.code.form is Form.STATEMENTS
            ):
                yield self.location, rewrite.result

    def apply(self, workspace: Workspace) -> Effect:
        rewrites = list(self._rewrites.values())
        patterns = list(self._rewrites)
        regions = self.regions(workspace, patterns + [rewrite.result for rewrite in rewrites])

        def find(wanted: list[Pattern]) -> list[Hit]:
            statements = not all(rewrite.is_of_expressions for rewrite in rewrites)
            return self.chosen(workspace, search(regions, wanted, statements=statements))

        todo, done = find(patterns), []
        if wrapping := [
            r.result for r in rewrites if r.pattern_matches_result and not r.result_matches_original
        ]:
            done = find(wrapping)
            todo = hits_outside(todo, done)
        if todo:
            self.is_pending(todo, done, quoted(patterns))
            rewrite_each(workspace, todo, self._replace)
            self._warn_if_blind(workspace)
            return Effect.CHANGED
        results = find([rewrite.result for rewrite in rewrites if rewrite.code.nodes])
        is_enough = len(results) >= (1 if self.count == "all" else self.count)
        is_weak = any(
            rewrite.result_matches_original
            or (rewrite.result_is_commonplace and not self.has_surroundings)
            for rewrite in rewrites
        )
        if is_enough and not is_weak:
            return Effect.PRESENT
        error = self.missing(workspace, regions, patterns)
        raise UnprovenError.like(error) if is_enough or not rewrites[0].code.nodes else error

    @cached_property
    def _rewrites(self) -> dict[Pattern, Rewrite]:
        patterns, code = patterns_in(self, "match"), parse_snippet(self.code)
        return {pattern: Rewrite(pattern, code, self.keep_comments) for pattern in patterns}

    def _replace(self, hit: Hit, module: cst.Module) -> cst.Module:
        assert hit.pattern is not None
        match = hit.match
        if module is not hit.region.document.module:
            match = hit.pattern.again(match, module)
        return self._rewrites[hit.pattern].apply(match, module)

    def _warn_if_blind(self, workspace: Workspace) -> None:
        if any(
            one.pattern_matches_result and one.result_matches_original
            for one in self._rewrites.values()
        ):
            workspace.warnings.append(
                f"{quoted(list(self._rewrites))} also matches its own replacement, so this edit "
                "cannot tell fixed code from broken. Spell out more of the pattern."
            )

    examples = (
        Example(
            "An expression, reusing what was captured",
            """
            match = "send($REQUEST)"
            code = "send($REQUEST, attempts=3)"
            """,
            "reply = send(request.copy())  # may block\n",
            "reply = send(request.copy(), attempts=3)  # may block\n",
        ),
        Example(
            "One operand of a condition",
            """
            match = "is_cuda()"
            code = "$MATCH or is_xpu()"
            """,
            """
            if enabled and is_cuda():
                start()
            """,
            """
            if enabled and (is_cuda() or is_xpu()):
                start()
            """,
        ),
        Example(
            "Wrap a statement",
            """
            scope = "rank"
            match = "return $_"
            code = '''
            try:
                $MATCH
            except RuntimeError:
                return 0
            '''
            """,
            '''
            def rank():
                """This process's rank."""
                return group().rank
            ''',
            '''
            def rank():
                """This process's rank."""
                try:
                    return group().rank
                except RuntimeError:
                    return 0
            ''',
        ),
        Example(
            "Unwrap a block",
            """
            match = "with autocast(): $$$BODY"
            code = "$$$BODY"
            """,
            """
            with autocast():
                # Both in half precision.
                y = f(x)
                z = g(y)
            """,
            """
            # Both in half precision.
            y = f(x)
            z = g(y)
            """,
            provable=False,
        ),
        Example(
            "A header alone: rename a function",
            """
            match = "def forward_cuda($$$PARAMETERS):"
            code = "def forward_native($$$PARAMETERS):"
            """,
            """
            @no_grad()
            def forward_cuda(x, scale=1.0) -> Tensor:
                return x * scale
            """,
            """
            @no_grad()
            def forward_native(x, scale=1.0) -> Tensor:
                return x * scale
            """,
        ),
        Example(
            "A whole method, told from its getter",
            """
            scope = "Config.dtype[@dtype.setter]"
            match = "def dtype($$$): $$$"
            code = '''
            def dtype(self, value):
                self._dtype = value or "auto"
            '''
            """,
            """
            class Config:
                @property
                def dtype(self):
                    return self._dtype

                @dtype.setter
                def dtype(self, value):
                    self._dtype = value
            """,
            """
            class Config:
                @property
                def dtype(self):
                    return self._dtype

                @dtype.setter
                def dtype(self, value):
                    self._dtype = value or "auto"
            """,
        ),
        Example(
            "One match of several, by its surroundings",
            """
            within = "except ImportError:"
            match = "backend = None"
            code = 'backend = "torch"'
            """,
            """
            backend = None
            try:
                import flash
            except ImportError:
                backend = None
            """,
            """
            backend = None
            try:
                import flash
            except ImportError:
                backend = "torch"
            """,
        ),
    )
