"""Finds the imports and calls that work on each side of a merge, and not in its result."""

import re
from collections.abc import Collection, Iterator, Mapping
from posixpath import basename, splitext

from wheelmend.analysis.packages import Package
from wheelmend.auditing.auditor import find_broken_uses
from wheelmend.auditing.finding import Finding
from wheelmend.editing.overlay import Overlay
from wheelmend.merging.result import Conflict
from wheelmend.rebasing.task import Task

_DEFINED_NAME = re.compile(rb"\s*(?:(?:async )?def|class) (?!__)(\w+)|(\w+)\s*[:=]")


def broken_uses(
    task: Task, changes: Mapping[str, bytes | None], *, skipped: Collection[str]
) -> Iterator[Conflict]:
    """Yield each use that fails with these changes to the new release, and fails on neither side.

    Args:
        task: The two sides.
        changes: The merged files.
        skipped: The files that have a conflict, so that they cannot be read yet.
    """

    def audit(files: Mapping[str, bytes], paths: Collection[str]) -> list[Finding]:
        return find_broken_uses(Package("release", task.start.release.version, files), paths)

    released, patched = task.start.files, task.step.after
    paths = {path for path in changes if changes[path] != released.get(path)}
    if not paths:
        return
    paths |= set(_new_users(task))
    findings = audit(Overlay(released, changes), paths - set(skipped))
    if findings:
        known = audit(released, {finding.file for finding in findings})
        findings = _without(findings, known)
    if findings:
        findings = _without(findings, audit(patched, task.step.result.paths))
    for finding in findings:
        yield Conflict(finding.file, finding.line, f"after the merge, {finding.message}")


def _without(findings: list[Finding], known: list[Finding]) -> list[Finding]:
    """Return the findings that are not known. Their files may have moved."""
    causes = {(one.rule, one.symbol) for one in known}
    return [one for one in findings if (one.rule, one.symbol) not in causes]


def _new_users(task: Task) -> Iterator[str]:
    """Yield the files in which upstream newly mentions something that the patch takes away."""
    names = set(_removed_names(task.step.before, task.step.after, task.step.result.paths))
    for path in task.start.files if names else ():
        if path.endswith(".py"):
            new = task.start.files[path]
            mentioned = [name for name in names if name in new]
            old = task.step.before.get(path, b"") if mentioned else b""
            if any(new.count(name) > old.count(name) for name in mentioned):
                yield path


def _removed_names(before: Overlay, after: Overlay, paths: Collection[str]) -> Iterator[bytes]:
    """Yield the modules that a patch deletes, and the definitions whose first line it changes."""
    for path in paths:
        if path.endswith(".py") and path not in after:
            yield splitext(basename(path.removesuffix("/__init__.py")))[0].encode()
        elif path.endswith(".py"):
            removed = set(before.get(path, b"").splitlines()) - set(after[path].splitlines())
            for found in filter(None, map(_DEFINED_NAME.match, removed)):
                yield found[1] or found[2]
