"""Reports a rebase or an upgrade: as text, as Markdown for a pull request, and as JSON."""

import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from wheelmend.cli import audit_report, markdown
from wheelmend.cli.documents import Document, checks_json, fields_of
from wheelmend.cli.options import specs_arguments
from wheelmend.cli.output import escaped, say, say_list, say_table, say_verbatim
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import error_text
from wheelmend.errors import ErrorKind, PatchError, WheelmendError
from wheelmend.formats.wording import counted
from wheelmend.rebasing.draft import EditResult, ReviewItem
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase import Rebase

_MOST_CHANGES_SHOWN = 10  # so that the text fits a pull request; --json has them all
_MOST_LINES_SHOWN = 30


def show(
    printer: Printer,
    result: Rebase,
    vendor: Vendor,
    *,
    specs: Path | None,
    python: str | None,
    require_checks: bool,
) -> None:
    """Show a result. Then raise if it has a conflict, or is not sound."""
    printer.show(result, say_text=_say_text, document=_as_json(result), as_markdown=_as_markdown)
    try:
        if result.conflicts:
            words = ["wheelmend", "rebase", vendor.name, "--continue", *specs_arguments(specs)]
            words += ["--work", str(result.work)] * (result.work != Path(f"rebase-{vendor.name}"))
            words += ["--python", python] if python else []
            words += [] if require_checks else ["--no-require-checks"]
            raise _conflict_error(result, shlex.join(words))
        result.require_sound(vendor, require_checks=require_checks, reporter=Terminal())
    except WheelmendError as error:
        if printer.has_summary:
            markdown.say([markdown.heading("Failed", 3), markdown.code_block(error_text(error))])
        raise


def _conflict_error(result: Rebase, next_command: str) -> PatchError:
    conflicts = counted(len(result.conflicts), "conflict")
    return PatchError(
        f"{result.conflicts[0].patch} has {conflicts}, so no spec was changed",
        kind=ErrorKind.CONFLICT,
        hint=f"Edit the files in {result.work}, and then run `{next_command}`. "
        "If a place without markers is right as it is, add --accept FILE:LINE. "
        "To give up, use --abort instead.",
    )


def _as_json(result: Rebase) -> Document:
    audit = result.audit and audit_report.as_json(result.audit)
    return fields_of(result) | {"checks": checks_json(result.checks), "audit": audit}


def _say_text(result: Rebase) -> None:
    if result.is_current:
        say(_nothing_to_move(result))
        return
    say(f"{result.package} {result.version}")
    for patch, base in result.bases.items():
        say(f"  {patch}, from {base}: {_counts(result, patch)}")
        _say_files(result, patch)
    for patch, reason in result.left_alone.items():
        say(f"  {patch}: left alone, because {reason}")
    if result.conflicts:
        say_list("\nConflicts:", _conflicts(result))
        return
    say_list("\nSpecs:", _changed_specs(result))
    say_list("\nChecks:", [f"{check.patch_id}: {check.summary}" for check in result.checks])
    if result.audit:
        say()
        audit_report.say_audit(result.audit)
    if result.review:
        say("\nWorth a review, riskiest first:")
    for title, sides in _review(result):
        say(f"  {title}")
        if sides:
            _say_side_by_side(*sides)
    say_list("\nLeft for you:", result.todo)


def _as_markdown(result: Rebase) -> Iterator[str]:
    if result.is_current:
        yield markdown.text(_nothing_to_move(result))
        return
    yield markdown.heading(f"Move {result.vendor} to {result.package} {result.version}", 2)
    checks = {check.patch_id: check.summary for check in result.checks}
    rows = [(patch, base, _counts(result, patch)) for patch, base in result.bases.items()]
    rows += [(patch, "", f"left alone, because {why}") for patch, why in result.left_alone.items()]
    yield markdown.table(
        ["patch", "from", "edits", "check"], [(*row, checks.get(row[0], "")) for row in rows]
    )
    yield from _markdown_section("Conflicts", _conflicts(result))
    if result.review:
        yield markdown.heading("To read, riskiest first", 3)
    for title, sides in _review(result):
        yield markdown.bullets([title])
        if sides:
            yield markdown.side_by_side({"upstream": sides[0], "the patch": sides[1]})
    added = result.audit.added if result.audit else ()
    findings = [f"{found.file}:{found.line}: {found.message}" for found in added]
    yield from _markdown_section("What the patches add to the audit", findings)
    yield from _markdown_section("Specs", [] if result.conflicts else _changed_specs(result))
    yield from _markdown_section("Left for you", list(result.todo))


def _nothing_to_move(result: Rebase) -> str:
    return f"Nothing to move: {result.vendor} is at {result.package} {result.version} already."


def _counts(result: Rebase, patch: str) -> str:
    totals = Counter(edit.result for edit in result.edits if edit.patch == patch)
    return ", ".join(f"{totals[kind]} {kind}" for kind in EditResult if totals[kind])


def _conflicts(result: Rebase) -> list[str]:
    return [f"{result.work / at.file}:{at.line}: {at.reason}" for at in result.conflicts]


def _changed_specs(result: Rebase) -> list[str]:
    changed = [f"wrote {path}" for path in result.written]
    return [*changed, *(f"removed {path}" for path in result.removed)] or ["no change was needed"]


def _review(result: Rebase) -> Iterator[tuple[str, tuple[str, str] | None]]:
    """Yield each item's sentence. The riskiest come with upstream's change and the patch's."""
    with_changes = [item for item in result.review if item.upstream_change][:_MOST_CHANGES_SHOWN]
    for item in result.review:
        title = f"{item.patch}: {item.file}: {item.reason}" + (item.why and f" ({item.why})")
        yield title, _sides(item) if item in with_changes else None


def _sides(item: ReviewItem) -> tuple[str, str]:
    def shortened(change: str) -> str:
        lines = change.splitlines()
        hidden = len(lines) - _MOST_LINES_SHOWN
        shown = [*lines[:_MOST_LINES_SHOWN], f"... and {hidden} more"]
        return "\n".join(shown) if hidden > 1 else change

    return shortened(item.upstream_change), shortened(item.patch_change)


def _say_side_by_side(upstreams: str, ours: str) -> None:
    width = max(shutil.get_terminal_size((160, 0)).columns - 7, 60) // 2

    def column(title: str, change: str) -> list[str]:
        lines = [escaped(line.expandtabs()) for line in (title, *change.splitlines())]
        return [
            line[start : start + width] for line in lines for start in range(0, len(line), width)
        ]

    for left, right in zip_longest(
        column("upstream", upstreams), column("the patch", ours), fillvalue=""
    ):
        say_verbatim(f"    {left:{width}} | {right}".rstrip())


def _say_files(result: Rebase, patch: str) -> None:
    """Print the files in which an edit of a patch was not simply carried."""
    changed = Counter((edit.result, edit.file) for edit in result.edits if edit.patch == patch)
    rows = []
    for (kind, file), count in changed.items():
        if kind is not EditResult.CARRIED:
            rows.append((kind, f"{file} ({count} edits)" if count > 1 else file))
    say_table(rows, indent="    ")


def _markdown_section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield markdown.heading(title, 3)
        yield markdown.bullets(lines)
