"""Replace an expression, statements, a header or a branch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import MatchingEdit, MatchPatterns, patterns_in
from wheelmend.editing.edit import Effect, Example, KeepComments, Payloads, UnprovenError
from wheelmend.editing.search import (
    Hit,
    Region,
    error_at,
    hits_outside,
    nodes_in,
    quoted,
    rewrite_each,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, located
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.rewrite import Rewrite
from wheelmend.patterns.snippet import parse_snippet


class Replace(MatchingEdit, frozen=True, kw_only=True, tag="replace"):
    """Replaces an expression, statements, a definition, a branch, or just a header.

    A header is the first line of a block, such as `def f(x):` or `if x:`. In `code`, `$MATCH`
    stands for the matched code. Parentheses are added where precedence needs them.
    If `match` leaves out the decorators or the return type, they stay as they are.
    """

    match: MatchPatterns
    code: Annotated[str, Meta(description="The new code. It can use the captures and `$MATCH`.")]
    keep_comments: KeepComments = True

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="code"):
            for rewrite in self._rewrites.values():
                rewrite.check()

    def apply(self, workspace: Workspace) -> Effect:
        patterns = list(self._rewrites)
        rewrites = list(self._rewrites.values())
        regions = self.regions(workspace, patterns + [rewrite.result for rewrite in rewrites])

        # If the new code contains the old code, a match inside the new code is done already.
        wrappers = [
            rewrite.result
            for rewrite in rewrites
            if rewrite.matches_in_result and not rewrite.result_matches_original
        ]
        done = self._find(workspace, regions, wrappers)
        hits = self._find(workspace, regions, patterns)
        finished = [hit for result in done for hit in self._written_by_the_edit(hits, result)]
        todo = [hit for hit in hits if hit not in finished]
        if not todo:
            raise self._nothing_to_replace(workspace, regions)
        self.check_progress(todo, done, quoted(patterns))
        for hit in todo:
            self._check_decorators(hit)
        statements = not all(rewrite.replaces_expression for rewrite in rewrites)
        self.check_none_is_skipped(workspace, regions, patterns, statements=statements)
        rewrite_each(workspace, todo, self._replace)
        return Effect.CHANGED

    @cached_property
    def _rewrites(self) -> dict[Pattern, Rewrite]:
        """The rewrite for each alternative of `match`."""
        patterns = patterns_in(self, "match")
        code = parse_snippet(self.code)
        return {pattern: Rewrite(pattern, code, self.keep_comments) for pattern in patterns}

    def _find(
        self, workspace: Workspace, regions: Sequence[Region], patterns: Sequence[Pattern]
    ) -> list[Hit]:
        """Return the matches of the patterns that have the right surroundings."""
        statements = not all(rewrite.replaces_expression for rewrite in self._rewrites.values())
        return self.filter_by_surroundings(
            workspace, search(regions, patterns, statements=statements)
        )

    def _written_by_the_edit(self, hits: Sequence[Hit], result: Hit) -> list[Hit]:
        """Return the hits that are part of a result's own text.

        A match in a captured part of it, or in the body under a header, is still to be replaced.
        """
        outside = hits_outside(hits, [result])
        captured = {node for value in result.match.captures.values() for node in nodes_in(value)}
        inside = [hit for hit in hits if hit not in outside]
        own = [hit for hit in inside if hit.match.place.node not in captured]
        # `$$$` and `$_` capture nothing. What they matched lies deeper than the text around them.
        own.sort(key=lambda hit: len(hit.match.routes[0]))
        rewrite = next(
            rewrite for rewrite in self._rewrites.values() if rewrite.result is result.pattern
        )
        return own[: max(rewrite.matches_in_result, 1)]

    def _nothing_to_replace(self, workspace: Workspace, regions: Sequence[Region]) -> PatchError:
        """Return the error for an edit that has nothing to do. Its result never proves it made."""
        patterns = list(self._rewrites)
        rewrites = list(self._rewrites.values())
        error = self.explain_no_match(workspace, regions, patterns)
        if not parse_snippet(self.code).nodes:
            self.check_none_is_left(search(regions, patterns), error)
            return UnprovenError.like(error)
        results = self._find(workspace, regions, [rewrite.result for rewrite in rewrites])
        if len(results) < (1 if self.count == "all" else self.count):
            return error
        what = f"expected {quoted(patterns)}, but its replacement stands there already"
        return UnprovenError.like(
            error_at(what, results, error.hint, kind=ErrorKind.NO_MATCH),
            is_likely=all(map(self._result_is_distinctive, rewrites)),
        )

    def _result_is_distinctive(self, rewrite: Rewrite) -> bool:
        """Return whether finding the new code is a sign of this edit, as `return None` is not."""
        if rewrite.result_matches_original:
            return False
        return self.has_surroundings or not rewrite.result_is_commonplace

    def _check_decorators(self, hit: Hit) -> None:
        """Raise if the decorators of a replaced definition may end up on another one."""
        assert hit.pattern is not None
        if self._rewrites[hit.pattern].may_misplace_decorators(hit.match):
            what = "this definition has decorators, and `code` does not say which one keeps them"
            hint = "Write `@$$$DECORATORS` above it in `match`, and above the right one in `code`."
            raise error_at(what, [hit], hint)

    def _replace(self, hit: Hit, module: cst.Module) -> cst.Module:
        """Return the module with one hit replaced."""
        assert hit.pattern is not None
        match = hit.match
        if module is not hit.region.document.module:  # a replacement may have changed the captures
            match = hit.pattern.again(match, module)
        return self._rewrites[hit.pattern].apply(match, module)

    examples = (
        Example(
            "Replace an expression, and reuse a captured part",
            """
            match = "send($REQUEST)"
            code = "send($REQUEST, attempts=3)"
            """,
            "reply = send(request.copy())  # may block\n",
            "reply = send(request.copy(), attempts=3)  # may block\n",
        ),
        Example(
            "Replace one operand of a condition",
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
        ),
        Example(
            "Rename a function by replacing only its header",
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
            "Replace a property's setter, but not its getter",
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
            "Choose one of several matches with `within`",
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
