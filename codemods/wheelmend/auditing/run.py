"""Runs every rule on a package."""

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from wheelmend.analysis.packages import Package
from wheelmend.auditing.analysis import Analysis
from wheelmend.auditing.code.program import Program
from wheelmend.auditing.code.reach import reachable_paths
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.rules.registry import RULES, RULES_OF_USES
from wheelmend.formats.text import to_text
from wheelmend.planner.stack import on_a_deep_stack


def find_defects(
    package: Package, dependencies: Sequence[Package], guards: Mapping[str, str] | None = None
) -> list[Finding]:
    """Return what cannot work in the package: first what a user can reach, and errors first.

    Args:
        package: The package to audit.
        dependencies: The packages that it is installed with. Any other import is not checked.
        guards: For the name of a function that tests a version, the requirement that it stands
            for. `{}` in the requirement is the function's argument.
    """
    with _no_garbage_collection():
        return on_a_deep_stack(lambda: _find_defects(Program(package, dependencies), guards or {}))


def find_broken_uses(package: Package, paths: Collection[str]) -> list[Finding]:
    """Return the uses in some files of the package's own names that cannot work."""

    def find() -> list[Finding]:
        analysis = Analysis(Program(package, (), only=paths), guards={})
        return [finding for rule in RULES_OF_USES for finding in rule(analysis).findings()]

    return on_a_deep_stack(find)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause the collector. The audit makes millions of objects, and keeps them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _find_defects(program: Program, guards: Mapping[str, str]) -> list[Finding]:
    analysis = Analysis(program, guards)
    reachable = reachable_paths(program)
    findings = {}
    for rule in RULES:
        for finding in rule(analysis).findings():
            lines = program.package.files[finding.file].splitlines()
            code = to_text(lines[finding.line - 1]).strip()
            findings[finding] = replace(finding, code=code, reachable=finding.file in reachable)
    return sorted(findings.values(), key=_rank)


def _rank(finding: Finding) -> tuple[bool, bool, str, int, str]:
    is_warning = finding.severity is Severity.WARNING
    return not finding.reachable, is_warning, finding.file, finding.line, finding.symbol
