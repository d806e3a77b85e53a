"""The rule `override-rejects-call`."""

import ast
from collections.abc import Iterator

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.replacements import Replacement
from wheelmend.auditing.rule import Rule, RuleExample


class OverrideRejectsCall(Rule):
    """An override, or a monkey-patch, that rejects a call that the dependency makes of it.

    A different signature alone is not reported. There must be a call that is known to reach the
    function, from code that the package does not replace too.
    """

    name = "override-rejects-call"
    severity = Severity.WARNING

    def findings(self) -> Iterator[Finding]:
        for replacement in self.codebase.callers.called_by_name:
            finding = self._first_rejection(replacement)
            if finding:
                yield finding

    def _first_rejection(self, replacement: Replacement) -> Finding | None:
        codebase = self.codebase
        own = codebase.callables.signature(replacement.own)
        original = codebase.callables.signature(replacement.original)
        if not own or not original or own.accepts_all_calls_of(original):
            return None
        function = replacement.own.scope
        site = Site(function.node, function.parent or function)

        def fits_only_the_original(call: ast.Call) -> bool:
            return not original.rejection(call) and bool(own.rejection(call))

        for call in codebase.callers.calls_of(replacement, fits_only_the_original):
            reason = own.rejection(call.node)
            if codebase.callers.is_superseded(call.scope, replacement):
                continue
            if not codebase.guards.lets_run(replacement.assignment or site):
                return None
            if codebase.guards.lets_fail(call, TypeError):
                return self.finding(
                    site,
                    replacement.symbol,
                    f"`{function.qualname}` {reason}, so a call by {replacement.dependency} fails",
                    instead=f"The call is at {call.scope.module.path}:{call.line}. "
                    f"It is written for `{replacement.original.scope.name}{original}`.",
                    hint="Take the same parameters as the function that it replaces.",
                )
        return None

    examples = (
        RuleExample(
            "The base class passes a new argument",
            plugin="""
            from host import Trainer

            class MyTrainer(Trainer):
                def step(self, inputs): ...
            """,
            host="""
            class Trainer:
                def train(self):
                    self.step("inputs", batch_size=8)

                def step(self, inputs, batch_size=None): ...
            """,
            finds=["MyTrainer.step"],
        ),
        RuleExample(
            "The package replaces the caller too",
            plugin="""
            from host import Trainer

            class MyTrainer(Trainer):
                def train(self):
                    self.step("inputs")

                def step(self, inputs): ...
            """,
            host="""
            class Trainer:
                def train(self):
                    self.step("inputs", batch_size=8)

                def step(self, inputs, batch_size=None): ...
            """,
        ),
    )
