"""The base class of the audit's rules."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.analysis import Analysis
from wheelmend.auditing.finding import EditKeys, Finding, Severity


@dataclass(frozen=True)
class RuleExample:
    """An entry in the reference, and a test.

    Attributes:
        title: What the example shows.
        plugin: The content of `plugin/__init__.py`, or the audited package's files by path.
        host: The content of `host/__init__.py`, or the dependency's files by path.
        finds: The symbols that the rule reports.
    """

    title: str
    plugin: str | Mapping[str, str]
    host: str | Mapping[str, str] = field(default_factory=dict)
    finds: Sequence[str] = ()


@dataclass(frozen=True)
class Rule:
    """One kind of defect. A subclass's docstring and examples are its entry in the reference."""

    name: ClassVar[str]
    severity: ClassVar[Severity] = Severity.ERROR
    examples: ClassVar[Sequence[RuleExample]]

    analysis: Analysis

    def findings(self) -> Iterator[Finding]:
        """Yield each place that has the defect. Yield nothing where that cannot be known."""
        raise NotImplementedError

    def finding(
        self,
        site: Site[ast.AST],
        symbol: str,
        message: str,
        *,
        hint: str,
        instead: str = "",
        remedy: Sequence[EditKeys] = (),
    ) -> Finding:
        """Return a finding of this rule at a site. `Finding` describes the arguments."""
        return Finding(
            rule=self.name,
            severity=self.severity,
            file=site.scope.module.path,
            line=site.line,
            symbol=symbol,
            message=message,
            instead=instead,
            hint=hint,
            remedy=remedy,
        )
