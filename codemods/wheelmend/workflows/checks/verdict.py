"""What a check's two runs prove."""

from dataclasses import dataclass
from enum import Enum

from wheelmend.testing.journal import Event, Kind
from wheelmend.workflows.checks.runner import Run
from wheelmend.workflows.checks.sides import Side


class Verdict(str, Enum):
    """What became of one patch's check."""

    PROVEN = "proven"
    NO_CHECK = "no_check"
    NOT_RUN = "not_run"
    NOT_REPRODUCED = "not_reproduced"
    NOT_FIXED = "not_fixed"
    BROKEN = "broken"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class CheckResult:
    """`reproduced` maps each test that failed on upstream to how it failed."""

    patch_id: str
    verdict: Verdict
    summary: str
    hint: str = ""
    details: str = ""
    missing: tuple[str, ...] = ()
    reproduced: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        """Whether the check ran, and did not prove its patch."""
        return self.verdict in (Verdict.NOT_REPRODUCED, Verdict.NOT_FIXED, Verdict.BROKEN)

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.patch_id,
            "verdict": self.verdict.value,
            "summary": self.summary,
            "reproduced": dict(self.reproduced),
            "missing": list(self.missing),
            "details": self.details,
            "warnings": list(self.warnings),
        }


def judge(patch_id: str, upstream: Run, fixed: Run) -> CheckResult:
    """A patch is proven when a test fails on upstream, and every test passes once it is fixed."""
    return (
        _broken(patch_id, upstream)
        or _broken(patch_id, fixed)
        or _not_fixed(patch_id, fixed)
        or _not_run(patch_id, upstream, fixed)
        or _compared(patch_id, upstream, fixed)
    )


def _broken(patch_id: str, run: Run) -> CheckResult | None:
    """The check broke for a reason of its own, which says nothing about the defect."""
    if errors := run.having(Kind.ERROR):
        error = errors[0]
        if error.test:
            why, hint = f"a fixture of {error.test} failed", "Provoke the defect in a test's body."
        else:
            why, hint = "it cannot be collected", "If an import is the defect, make it in a test."
        return _breakage(patch_id, run, f"{why}: {error.message}", hint, error.details)
    is_explained = run.having(Kind.MISSING) and run.events[-1].kind is Kind.FINISHED
    if run.cut_short and not is_explained:
        hint = "To prove a crash or a hang, provoke it in a subprocess and assert on that."
        return _breakage(patch_id, run, run.cut_short, hint, run.output)
    return None


def _breakage(patch_id: str, run: Run, why: str, hint: str, details: str = "") -> CheckResult:
    where = "on upstream" if run.side is Side.UPSTREAM else "on the fixed wheel"
    return CheckResult(patch_id, Verdict.BROKEN, f"broken {where}: {why}", hint, details)


def _not_fixed(patch_id: str, fixed: Run) -> CheckResult | None:
    failures = [event for event in fixed.having(Kind.FAILED) if not event.package]
    if not failures:
        return None
    summary = f"not fixed: {_named(failures)} failed on the fixed wheel"
    hint = "Mend the patch, or the check if it asks for the wrong thing."
    return CheckResult(patch_id, Verdict.NOT_FIXED, summary, hint, failures[0].details)


def _not_run(patch_id: str, upstream: Run, fixed: Run) -> CheckResult | None:
    lacking = [*upstream.having(Kind.MISSING), *fixed.having(Kind.MISSING, Kind.FAILED)]
    if not lacking:
        return None
    missing = tuple(sorted({event.package for event in lacking}))
    summary = f"not run: install {', '.join(missing)}"
    hint = "Install what it needs, or name an interpreter that has it with `--python`."
    return CheckResult(patch_id, Verdict.NOT_RUN, summary, hint, missing=missing)


def _compared(patch_id: str, upstream: Run, fixed: Run) -> CheckResult:
    failures, passes = upstream.having(Kind.FAILED), upstream.having(Kind.PASSED)
    if not failures and not passes:
        skips = upstream.having(Kind.SKIPPED)
        why = f"every test was skipped ({skips[0].message})" if skips else "it has no tests"
        return _breakage(patch_id, upstream, why, "It needs a `test_` function that runs.")
    if guards := [event for event in failures if event.both_sides]:
        why = f"{_named(guards)} failed, though marked `both_sides`"
        hint = "Remove the mark from a test that shows the defect."
        return _breakage(patch_id, upstream, why, hint, guards[0].details)
    if not failures:
        summary = "not reproduced: it passes on upstream"
        hint = "Either the check proves nothing, or the fix is obsolete for this release."
        return CheckResult(patch_id, Verdict.NOT_REPRODUCED, summary, hint)
    passed_fixed = {event.test for event in fixed.having(Kind.PASSED)}
    owed = failures + [event for event in passes if event.both_sides]
    if unproven := [event for event in owed if event.test not in passed_fixed]:
        hint = "A test must run on both sides, under the same name."
        return _breakage(patch_id, fixed, f"{_named(unproven)} did not run", hint)

    reproduced = {event.test: event.message for event in failures}
    idle = [event for event in passes if not event.both_sides and event.test not in reproduced]
    warnings = [f"{_named(idle)} passed on upstream too: mark that `both_sides`."] if idle else []
    if skips := fixed.having(Kind.SKIPPED):
        warnings.append(f"{_named(skips)} did not run ({skips[0].message}).")
    return CheckResult(
        patch_id,
        Verdict.PROVEN,
        "reproduced, fixed",
        reproduced=tuple(reproduced.items()),
        warnings=tuple(warnings),
    )


def _named(events: list[Event]) -> str:
    first, *others = dict.fromkeys(event.test for event in events)
    return f"{first} and {len(others)} more" if others else first
