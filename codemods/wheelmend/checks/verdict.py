"""Decides from a check's runs whether it proves its patch."""

from dataclasses import replace

from wheelmend.checks.result import CheckResult, Verdict
from wheelmend.checks.runner import Run
from wheelmend.formats.wording import list_some
from wheelmend.planner.result import Outcome, PatchResult
from wheelmend.testing.journal import Event, Kind


def judge(patch_id: str, upstream: Run, fixed: Run) -> CheckResult:
    """Return the result of a check.

    A patch is proven if a test fails on upstream, and every test passes on the fixed wheel.
    """
    for run in (upstream, fixed):
        broken = _broken(patch_id, run)
        if broken:
            return broken
    return (
        _not_fixed(patch_id, fixed)
        or _import_broke(patch_id, upstream, fixed)
        or _not_run(patch_id, upstream, fixed)
        or _compare_runs(patch_id, upstream, fixed)
    )


def judge_unchanged(patch: PatchResult, final: Run) -> CheckResult:
    """Return the result of the check of a patch that changed nothing.

    There is no defect to reproduce, so the check only has to pass on the final wheel.
    """
    failure = _broken(patch.id, final) or _not_fixed(patch.id, final)
    if failure and patch.outcome is Outcome.FIXED_UPSTREAM:
        hint = (
            "If the defect is still there, narrow the `fixed_when`. If upstream's fix has "
            "another shape than the check expects, set `check = false` in it."
        )
        return replace(failure, hint=hint)
    if failure:
        hint = "The edits found nothing to change. Adapt them to this release, or the check."
        return replace(failure, hint=hint)
    not_run = _not_run(patch.id, final, final)
    if not_run:
        return not_run
    if all(event.both_sides for event in final.having(Kind.PASSED)):
        summary = "not run: no test of the defect ran"
        hint = "It needs a `test_` function that is neither skipped nor marked `both_sides`."
        return CheckResult(patch.id, Verdict.NOT_RUN, summary, hint)
    proven = CheckResult(patch.id, Verdict.PROVEN, "check passes", warnings=_left_out(final))
    return _skipped(patch.id, final) or proven


def _broken(patch_id: str, run: Run) -> CheckResult | None:
    """Return BROKEN if the check itself went wrong, which says nothing about the defect."""
    errors = run.having(Kind.ERROR)
    if errors:
        error = errors[0]
        if error.test:
            why = f"a fixture of {error.test} failed"
            hint = "Provoke the defect in a test's body."
        else:
            why = "it cannot be collected"
            hint = "If an import is the defect, make it in a test."
        return _broken_result(patch_id, run, f"{why}: {error.message}", hint, error.details)
    only_lacks_package = run.having(Kind.MISSING) and run.events[-1].kind is Kind.FINISHED
    if run.cut_short and not only_lacks_package:
        hint = "To prove a crash or a hang, provoke it in a subprocess and assert on that."
        return _broken_result(patch_id, run, run.cut_short, hint, run.output)
    return None


def _broken_result(patch_id: str, run: Run, why: str, hint: str, details: str = "") -> CheckResult:
    summary = f"broken {run.side.in_words}: {why}"
    return CheckResult(patch_id, Verdict.BROKEN, summary, hint, details)


def _not_fixed(patch_id: str, fixed: Run) -> CheckResult | None:
    """Return NOT_FIXED if a test failed on the fixed wheel, except for a missing package."""
    failures = [event for event in fixed.having(Kind.FAILED) if not event.package]
    if not failures:
        return None
    summary = f"not fixed: {_test_names(failures)} failed on the fixed wheel"
    hint = "Correct the patch, or the check if it tests for the wrong thing."
    return CheckResult(patch_id, Verdict.NOT_FIXED, summary, hint, failures[0].details)


def _import_broke(patch_id: str, upstream: Run, fixed: Run) -> CheckResult | None:
    """Return NOT_FIXED if the package fails at an import on the fixed wheel alone."""
    lacked_before = {event.package for event in upstream.events}
    for event in fixed.events:
        if event.by_package and event.package not in lacked_before:
            summary = f"not fixed: only the fixed wheel fails to import {event.package}"
            hint = "Correct the import. If it is right, install that package or pass `--python`."
            return CheckResult(patch_id, Verdict.NOT_FIXED, summary, hint, event.details)
    return None


def _not_run(patch_id: str, upstream: Run, fixed: Run) -> CheckResult | None:
    """Return NOT_RUN if the check needs packages that are not installed, or `-k` left it out."""
    events = [*upstream.having(Kind.MISSING), *fixed.having(Kind.MISSING, Kind.FAILED)]
    if not events:
        return _deselected(patch_id, upstream)
    missing = tuple(sorted({event.package for event in events}))
    summary = f"not run: install {', '.join(missing)}"
    hint = "Install what it needs, or name an interpreter that has it with `--python`."
    return CheckResult(patch_id, Verdict.NOT_RUN, summary, hint, missing=missing)


def _deselected(patch_id: str, run: Run) -> CheckResult | None:
    """Return NOT_RUN if `-k` left out some tests, and none that ran is about the defect."""
    about_defect = [event for event in run.having(Kind.PASSED) if not event.both_sides]
    if not run.having(Kind.DESELECTED) or about_defect or run.having(Kind.FAILED):
        return None
    summary = "not run: -k selects no test of the defect"
    hint = "Correct the expression. `-v` without `-k` lists the tests."
    return CheckResult(patch_id, Verdict.NOT_RUN, summary, hint, deselected=True)


def _compare_runs(patch_id: str, upstream: Run, fixed: Run) -> CheckResult:
    """Return the result of a check that ran to its end and had no failure on the fixed wheel."""
    failures = upstream.having(Kind.FAILED)
    passes = upstream.having(Kind.PASSED)
    if not failures and not passes:
        skips = upstream.having(Kind.SKIPPED)
        why = f"every test was skipped ({skips[0].message})" if skips else "it has no tests"
        return _broken_result(patch_id, upstream, why, "It needs a `test_` function that runs.")
    guards = [event for event in failures if event.both_sides]
    if guards:
        why = f"{_test_names(guards)} failed, though marked `both_sides`"
        hint = "Remove the mark from a test that shows the defect."
        return _broken_result(patch_id, upstream, why, hint, guards[0].details)
    if not failures:
        summary = "not reproduced: it passes on upstream"
        hint = "Either the check proves nothing, or the fix is obsolete for this release."
        return CheckResult(patch_id, Verdict.NOT_REPRODUCED, summary, hint)
    passed_fixed = {event.test for event in fixed.having(Kind.PASSED)}
    must_pass = failures + [event for event in passes if event.both_sides]
    unproven = [event for event in must_pass if event.test not in passed_fixed]
    if unproven:
        hint = "A test must run on both sides, under the same name."
        return _broken_result(patch_id, fixed, f"{_test_names(unproven)} did not run", hint)

    reproduced = {event.test: event.message for event in failures}
    unmarked = [event for event in passes if not event.both_sides and event.test not in reproduced]
    warnings = []
    if unmarked:
        warnings.append(f"{_test_names(unmarked)} passed on upstream too: mark that `both_sides`.")
    warnings += _left_out(fixed)
    return _skipped(patch_id, fixed) or CheckResult(
        patch_id,
        Verdict.PROVEN,
        "reproduced, fixed",
        reproduced=tuple(reproduced.items()),
        warnings=tuple(warnings),
    )


def _skipped(patch_id: str, fixed: Run) -> CheckResult | None:
    """Return NOT_RUN if a test has no result on the fixed wheel, where it might have failed."""
    skips = fixed.having(Kind.SKIPPED)
    if not skips:
        return None
    summary = f"not run: {_test_names(skips) or 'a test'} gave no result ({skips[0].message})"
    hint = "Let it run. If this release has no code for it, mark it `only_if` instead."
    return CheckResult(patch_id, Verdict.NOT_RUN, summary, hint)


def _left_out(run: Run) -> tuple[str, ...]:
    """Return a warning if `-k` left out any test."""
    left_out = run.having(Kind.DESELECTED)
    return (f"-k left out {_test_names(left_out)}.",) if left_out else ()


def _test_names(events: list[Event]) -> str:
    """Return the first test's name, and how many others there are."""
    names = dict.fromkeys(event.test for event in events)
    return list_some(list(names), most=1)
