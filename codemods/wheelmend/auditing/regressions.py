"""Finds what patches break in the rest of their package.

The audit's rules read the edited lines, and those that use what changed. Only a finding that the
untouched release does not have counts, so upstream's own defects never stop a build.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.skimming import Outline
from wheelmend.auditing.auditor import find_broken_uses
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.import_cycles import NewCycles
from wheelmend.auditing.lost_members import uses_of_lost_members
from wheelmend.auditing.program import Program
from wheelmend.auditing.users import Lines, Users, changed_lines
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import numbered
from wheelmend.planner.result import Plan
from wheelmend.planner.series import Series
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import PatchStep


def finish_whole(series: Series) -> Plan:
    """Return the plan of `series.finish()`, but fail each patch that breaks other code."""
    plan = series.finish()
    if not plan.changes:
        return plan
    return on_a_deep_stack(lambda: plan.failing(_Regressions(series).errors()))


class _Regressions:
    def __init__(self, series: Series) -> None:
        self._series = series
        self._edited = series.changes.keys()
        self._old = self._package(series.release.files)
        self._new = self._package(series.files)
        self._users = Users(self._new)
        self._changed = [old for old in self._old.modules.values() if old.path in self._edited]
        edited = (new for new in self._new.modules.values() if new.path in self._edited)
        reordered = [new.name for new in edited if self._has_new_top_level(new)]
        self._cycles = NewCycles(self._old, self._new, reordered)

    def errors(self) -> Iterator[PatchError]:
        """Yield an error for each new finding, blamed on the patch since which it is there."""
        findings = self._added(self._lines_to_audit())
        steps = [step for step in self._series.steps.values() if step.result.paths]
        culprits = dict.fromkeys(findings, steps[-1])
        for step in reversed(steps[:-1]):
            findings = self._also_in(self._package(step.after), findings)
            culprits.update(dict.fromkeys(findings, step))
        for finding, step in culprits.items():
            yield self._error(finding, step)

    def _package(self, files: Mapping[str, bytes]) -> Package:
        package = Package(self._series.vendor.package, self._series.release.version, files)
        for module in package.modules.values():
            if module.path in self._edited and module.source:
                with suppress(SyntaxError):
                    module.outline = Outline(shared_tree(module.source))  # the planner parsed it
        return package

    def _has_new_top_level(self, module: Module) -> bool:
        """Return whether a line changed that is not indented, such as an import."""
        numbers = changed_lines(self._old.files.get(module.path, b""), module.source)
        return any(module.lines[number - 1][:1].strip() for number in numbers)

    def _lines_to_audit(self) -> Lines:
        lines: Lines = defaultdict(set)
        for path in self._edited:
            if path.endswith(".py") and path in self._new.files:
                lines[path] = changed_lines(self._old.files.get(path, b""), self._new.files[path])
        for old in self._changed:
            for path, numbers in self._users.affected_by(old).items():
                lines[path] |= numbers
        return {path: numbers for path, numbers in lines.items() if numbers}

    def _added(self, lines: Lines) -> list[Finding]:
        """Return the errors on these lines that upstream lacks, and that nobody has accepted."""
        settings = self._series.vendor.settings.audit
        known = settings.known_in(self._new.version) if settings else []
        findings = [
            finding
            for finding in self._errors_in(self._new, lines, lines.keys(), seeks_excuses=False)
            if not any(entry.matches(*finding.identity) for entry in known)
        ]
        upstreams = self._also_in(self._old, findings)
        return self._also_in(self._new, [found for found in findings if found not in upstreams])

    def _also_in(self, package: Package, findings: list[Finding]) -> list[Finding]:
        """Return the findings that one version of the package has too.

        All the code that names their symbols is read, as it may set them at run time.
        """
        if not findings:
            return []
        names = {re.split(r"[.:]", finding.symbol)[-1] for finding in findings}
        lines: Lines = defaultdict(set)
        for text in (*names, "setattr("):
            for module in package.mentioning(text):
                lines[module.path].update(module.lines_with(text))
        paths = {*lines, *(finding.file for finding in findings)}
        for finding in findings:  # there the symbol may go by another name
            lines.pop(finding.file, None)
        there = set(map(self._identity, self._errors_in(package, lines, paths, seeks_excuses=True)))
        return [finding for finding in findings if self._identity(finding) in there]

    def _identity(self, finding: Finding) -> tuple[str, str, str]:
        """A defect stays the same when its code moves from one edited file to another."""
        return finding.rule, "" if finding.file in self._edited else finding.file, finding.symbol

    def _errors_in(
        self, package: Package, lines: Lines, paths: Collection[str], *, seeks_excuses: bool
    ) -> Iterator[Finding]:
        program = Program(package, (), python=self._series.python, seeks_excuses=seeks_excuses)
        yield from find_broken_uses(program, paths, lines)
        users = self._users if package is self._new else Users(package)
        for old in self._changed:
            yield from uses_of_lost_members(old, users)
        yield from self._cycles.failures_in(package)

    def _error(self, finding: Finding, step: PatchStep) -> PatchError:
        error = PatchError(
            f"the patch breaks other code: {finding.message}",
            kind=ErrorKind.BREAKS_PACKAGE,
            path=finding.file,
            line=finding.line,
            details=numbered(self._new.files[finding.file].splitlines(), finding.line - 1, 1),
            hint=f"{finding.instead} Mend that place too. If it works all the same, say so in "
            f'vendor.toml: `[[audit.known]]` with `file = "{finding.file}"`, '
            f'`symbol = "{finding.symbol}"` and a `reason`.'.lstrip(),
        )
        edits = [edit for edit in step.edits if edit.paths]
        in_file = [edit for edit in edits if finding.file in edit.paths]
        suspects = in_file or edits
        return step.patch.locate(error, suspects[0].number if len(suspects) == 1 else None)
