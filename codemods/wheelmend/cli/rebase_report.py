"""Reports a rebase, for people and as JSON."""

from collections import Counter

from wheelmend.checks.approval import enforce
from wheelmend.cli import audit_report
from wheelmend.cli.documents import Document, checks_json, fields_of
from wheelmend.cli.output import say, say_table
from wheelmend.cli.progress import Terminal
from wheelmend.errors import AuditError, ErrorKind, PatchError
from wheelmend.formats.wording import counted
from wheelmend.rebasing.draft import EditResult
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase import Rebase


def say_rebase(result: Rebase) -> None:
    """Print what became of each patch, and then what the user should look at."""
    say(f"{result.package} {result.version}")
    for patch, base in result.bases.items():
        _say_patch(result, patch, base)
    for patch, reason in result.left_alone.items():
        say(f"  {patch}: left alone, because {reason}")
    if result.conflicts:
        conflicts = [f"{result.work / at.file}:{at.line}: {at.reason}" for at in result.conflicts]
        _say_section("Conflicts:", conflicts)
        return
    changed = [f"wrote {path}" for path in result.written]
    changed += [f"removed {path}" for path in result.removed]
    _say_section("Specs:", changed or ["no change was needed"])
    _say_section("Checks:", [f"{check.patch_id}: {check.summary}" for check in result.checks])
    if result.audit:
        say()
        audit_report.say_audit(result.audit)
    review = [f"{item.patch}: {item.file}: {item.reason}" for item in result.review]
    _say_section("Worth a review:", review)
    _say_section("Left for you:", list(result.todo))


def as_json(result: Rebase) -> Document:
    """Return a rebase's JSON document."""
    audit = result.audit and audit_report.as_json(result.audit)
    return fields_of(result) | {"checks": checks_json(result.checks), "audit": audit}


def require_success(
    result: Rebase, vendor: Vendor, *, require_checks: bool, next_command: str
) -> None:
    """Raise if there is a conflict, a check proves nothing, or the patches add an audit error."""
    if result.conflicts:
        conflicts = counted(len(result.conflicts), "conflict")
        raise PatchError(
            f"{result.conflicts[0].patch} has {conflicts}, so no spec was changed",
            kind=ErrorKind.CONFLICT,
            hint=f"Edit the files in {result.work}, and then run `{next_command}`. "
            "If a place without markers is right as it is, add --accept FILE:LINE. "
            "To give up, use --abort instead.",
        )
    enforce(vendor, result.checks, required=require_checks, reporter=Terminal())
    if result.audit and any(error in result.audit.added for error in result.audit.errors):
        raise AuditError(
            f"the patches add code that cannot work in {result.package} {result.version}",
            hint="The specs are written. Fix it with `wheelmend capture --amend`.",
        )


def _say_patch(result: Rebase, patch: str, base: str) -> None:
    """Print a patch's counts, and the files in which an edit was not simply carried."""
    edits = [edit for edit in result.edits if edit.patch == patch]
    totals = Counter(edit.result for edit in edits)
    counts = ", ".join(f"{totals[kind]} {kind}" for kind in EditResult if totals[kind])
    say(f"  {patch}, from {base}: {counts}")
    changed = Counter((edit.result, edit.file) for edit in edits)
    rows = []
    for (kind, file), count in changed.items():
        if kind is not EditResult.CARRIED:
            rows.append((kind, f"{file} ({count} edits)" if count > 1 else file))
    say_table(rows, indent="    ")


def _say_section(title: str, lines: list[str]) -> None:
    if lines:
        say()
        say(title)
        for line in lines:
            say(f"  {line}")
