"""The planner: applies a vendor's patches to a release, one at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from packaging.version import Version

from wheelmend.analysis.pythons import THIS_PYTHON, Python, oldest_python
from wheelmend.editing.edit import Edit, Effect
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.search import brief_errors
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.planner.attempt import Attempt, would_apply
from wheelmend.planner.blame import history_of, problems_of_file
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.proof import weigh_unproven
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import EditStep, PatchStep, as_bytes
from wheelmend.progress import SILENT, Reporter
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor


@dataclass(frozen=True, eq=False)
class Series:
    """A release after some of a vendor's patches. Applying one more gives a new series.

    Attributes:
        files: The files so far. They are read from the release on demand, so keep it open.
        steps: What each patch so far did, by its id, in order.
        ignore_ranges: Whether a patch is tried whatever its `versions` and `local` say.
    """

    vendor: Vendor
    release: Release[Mapping[str, bytes]]
    files: Overlay
    ignore_ranges: bool
    reporter: Reporter
    _workspace: Workspace  # the same files, with their syntax trees
    steps: Mapping[str, PatchStep] = field(default_factory=dict)

    @classmethod
    def start(
        cls,
        vendor: Vendor,
        release: Release[Mapping[str, bytes]],
        *,
        ignore_ranges: bool = False,
        reporter: Reporter = SILENT,
    ) -> "Series":
        """Return the release before any patch."""
        files = Overlay(release.files)
        workspace = Workspace(release.files, releases=release.backports, reporter=reporter)
        return cls(vendor, release, files, ignore_ranges, reporter, workspace).with_vendor(vendor)

    def with_vendor(self, vendor: Vendor) -> "Series":
        """Return the same files, to go on under specs that have new or changed patches."""
        patches = filter(self._is_in_range, vendor.patches)
        edits = [patch.edits_for(self.release.version).values() for patch in patches]
        workspace = replace(
            self._workspace,
            payloads=vendor.files,
            executable_payloads=vendor.executables,
            edits=tuple(edit for of_patch in edits for edit in of_patch),
        )
        return replace(self, vendor=vendor, _workspace=workspace)

    def apply(self, patch: Patch, *, known_applied: bool = False) -> tuple["Series", PatchStep]:
        """Try one patch. Unless it applies, the files stay as they are.

        With `known_applied`, a patch that changes nothing needs no proof, because the caller
        has seen the files before it was applied.
        """
        step, workspace = on_a_deep_stack(lambda: self._try(patch, known_applied))
        steps = {**self.steps, patch.id: step}
        return replace(self, files=step.after, _workspace=workspace, steps=steps), step

    def apply_all(self, patches: Iterable[Patch] | None = None) -> "Series":
        """Try these patches in order. The default is all that are for this side of the build."""
        series = self
        chosen = patches_for(self.vendor, self.release) if patches is None else tuple(patches)
        with self.reporter.counted_work("Applying patches", len(chosen)) as advance:
            for patch in chosen:
                series, _ = series.apply(patch)
                advance()
        return series

    def finish(self) -> Plan:
        """Check the finished files, and return the plan. It has no changes if a patch failed."""
        return self._plan

    @cached_property
    def _plan(self) -> Plan:
        return on_a_deep_stack(self._finish)

    def edits_of(self, patch: Patch) -> dict[int, Edit]:
        """Return a patch's edits for this release and for this side of the build, by number."""
        edits = patch.edits_for(self.release.version).items()
        return {n: edit for n, edit in edits if edit.before_build == self.release.is_project}

    def try_edits(self, patch: Patch, edits: Mapping[int, Edit]) -> list[EditStep]:
        """Return what these edits, given by number, would do next. No outcome is decided."""
        workspace = self._workspace.fork()
        workspace.edits += tuple(edit for edit in edits.values() if edit not in workspace.edits)
        attempt = Attempt(patch, workspace)

        def run() -> None:
            with brief_errors():
                attempt.run(edits)

        on_a_deep_stack(run)
        return attempt.steps

    def fixed_upstream(self, patch: Patch) -> bool:
        """Return whether a `fixed_when` of the patch matches, whatever the patch's range is."""
        return on_a_deep_stack(lambda: self._as_fixed_upstream(patch)) is not None

    def _is_in_range(self, patch: Patch) -> bool:
        return self.ignore_ranges or patch.covers(self.release.version)

    def _try(self, patch: Patch, known_applied: bool) -> tuple[PatchStep, Workspace]:
        """Return a patch's step, and the workspace for the next patch."""
        if untried := self._without_trying(patch):
            return PatchStep(patch, untried, (), self.files, self.files), self._workspace

        attempt = self._attempt(patch)
        evidence = attempt.weigh()
        result = replace(_result(patch, evidence.outcome), problems=evidence.problems)
        workspace, after = self._workspace, self.files
        if result.outcome is Outcome.APPLIED:
            workspace, after = attempt.workspace, as_bytes(attempt.workspace)
            paths = workspace.written_since(self._workspace)
            warnings = tuple(
                f"{patch.place_of(number)}: {warning}"
                for number, edit in self.edits_of(patch).items()
                if (warning := edit.warning(workspace))
            )
            result = replace(result, paths=paths, warnings=warnings)
        if result.outcome is not Outcome.FAILED and not known_applied:
            before_build = self._result_before_build(patch)
            unproven = (*(before_build.unproven if before_build else ()), *evidence.unproven)
            result = weigh_unproven(result, unproven, self.vendor)
        return PatchStep(patch, result, tuple(attempt.steps), self.files, after), workspace

    def _as_fixed_upstream(self, patch: Patch) -> PatchResult | None:
        """Return the patch's result if a `fixed_when` matches, and else None."""
        before_build = self._result_before_build(patch)
        if before_build and before_build.outcome is Outcome.FIXED_UPSTREAM:
            return before_build
        if before_build and before_build.outcome is Outcome.APPLIED:
            return None  # a fix in the built files may be this patch's own
        upstream = self._workspace.untouched()
        matching = [condition for condition in patch.fixed_when if condition.holds(upstream)]
        if not matching:
            return None
        skips_check = not all(condition.check for condition in matching)
        return replace(_result(patch, Outcome.FIXED_UPSTREAM), skips_check=skips_check)

    def _as_out_of_range(self, patch: Patch) -> PatchResult:
        """Return the result of a patch that is not for this release, with the reason, if any."""
        version, before_build = self.release.version, self._result_before_build(patch)
        reason = patch.why_left_out(version) or (before_build.reason if before_build else None)
        is_due = not reason and patch.is_for_older(version)
        if is_due and self._as_fixed_upstream(patch):
            reason, is_due = "Its `fixed_when` matches.", False
        return replace(_result(patch, Outcome.OUT_OF_RANGE), reason=reason, left_behind=is_due)

    def _without_trying(self, patch: Patch) -> PatchResult | None:
        """Return the result of a patch whose edits are not to be tried, and else None."""
        if not self._is_in_range(patch):
            return self._as_out_of_range(patch)
        if fixed := self._as_fixed_upstream(patch):
            return fixed
        if error := self._missing_dependency(patch):  # its own errors would mislead
            return _result(patch, Outcome.FAILED).failing(patch.locate(error))
        return None

    def _attempt(self, patch: Patch) -> Attempt:
        """Make the patch's edits on a fork of the workspace."""
        attempt = Attempt(patch, self._workspace.fork())
        version = self.release.version
        edits = patch.edits_for(version)
        if not edits:
            hint = "Add one, or narrow the patch's `versions`."
            what = f"none of its edits is for {version}"
            attempt.fail(PatchError(what, key="versions", hint=hint))
        made_earlier = [number for number, edit in edits.items() if edit.before_build]
        if made_earlier and not self.release.is_project:
            _count_edits_before_build(attempt, made_earlier, self._result_before_build(patch))
        attempt.run(self.edits_of(patch))
        return attempt

    def _result_before_build(self, patch: Patch) -> PatchResult | None:
        results = self.release.built_with.patches
        return next((result for result in results if result.id == patch.id), None)

    def _missing_dependency(self, patch: Patch) -> PatchError | None:
        """Return an error if a patch that this one depends on failed, or is absent for no reason.

        One that is left behind does not count here, because it stops a build by itself.
        """
        for name in filter(self.steps.__contains__, patch.depends_on):
            result, version = self.steps[name].result, self.release.version
            if result.outcome is Outcome.FAILED:
                fault, hint = "failed", f"Make {name} fit first."
            elif result.outcome is Outcome.OUT_OF_RANGE and not (
                result.reason or result.left_behind
            ):
                fault = f"is not for {version}"
                hint = (
                    f"Give both the same `versions`. If {version} does not need {name}, "
                    f"say so in a `[[left_out]]` table in {name}.toml."
                )
            else:
                continue
            what = f"it was not tried, because it depends on {name}, which {fault}"
            return PatchError(what, kind=ErrorKind.DEPENDENCY_FAILED, key="depends_on", hint=hint)
        return None

    def _finish(self) -> Plan:
        steps, changes = self.steps.values(), self.changes
        results = tuple(step.result for step in steps)
        plan = Plan(results, changes, self.files.executable, self.release.built_with.changes)
        plan = plan.failing(self._problems_of_files())
        if plan.having(Outcome.FAILED):
            return plan
        if not changes:
            return plan.failing(_changes_nothing(step.patch) for step in steps if step.result.paths)
        results = tuple(
            _as_applying_again(step, self.release.version)
            if self._could_apply_twice(step)
            else step.result
            for step in steps
        )
        return replace(plan, patches=results).failing(())

    def _problems_of_files(self) -> Iterator[PatchError]:
        history = history_of(self.steps.values())
        with self.reporter.counted_work("Checking files", len(history)) as advance:
            for path, edits in history.items():
                yield from problems_of_file(path, edits, self.python)
                advance()
        if not self.release.is_project:  # otherwise the build compiles the edited source
            for path, problem in hidden_edits(self._workspace, history):
                patch, step = history[path][0]
                yield patch.locate(problem, step.number)

    @cached_property
    def python(self) -> Python:
        """The Python that will run the files: the named one, or the oldest that they admit."""
        return self.release.python or oldest_python(self.files) or THIS_PYTHON

    @property
    def changes(self) -> dict[str, bytes | None]:
        """The new bytes of each path that differs from the release, or None if it is deleted."""
        files = self.files
        return {
            path: files.get(path)
            for path in sorted(files.changes)
            if files.get(path) != files.upstream.get(path) or path in files.executable
        }

    def _could_apply_twice(self, step: PatchStep) -> bool:
        """Return whether an applied patch would change the fixed files too, and nothing stop it.

        It then cannot tell a release with the defect from one in which upstream made this fix.
        """
        patch, fixed = step.patch, self._workspace
        if not step.result.paths or self.vendor.check_file(patch.id):
            return False
        if any(condition.holds(fixed) for condition in patch.fixed_when):
            return False
        again = fixed.fork()
        again.inserted = frozenset()  # a second run has only the files to go by
        if not would_apply(self.edits_of(patch).values(), again):
            return False
        return any(again.get(path) != fixed.get(path) for path in again.written_since(fixed))


def patches_for(vendor: Vendor, release: Release[Mapping[str, bytes]]) -> tuple[Patch, ...]:
    """Return the patches to apply to a release. A project needs only some of them."""
    return vendor.patches_before_build if release.is_project else vendor.patches


def _result(patch: Patch, outcome: Outcome) -> PatchResult:
    about = patch.about
    return PatchResult(patch.id, about.summary, outcome, about.upstream, about.status)


def _count_edits_before_build(
    attempt: Attempt, numbers: list[int], result: PatchResult | None
) -> None:
    """Add to an attempt the result of its patch's edits that were made before the build."""
    if result is None:
        error = PatchError(
            "it must be made before the build, and this source is built already",
            hint="Give `--from` an sdist, a project folder or a git URL.",
        )
        attempt.fail(error, numbers[0])
        return
    attempt.errors += [problem for problem in result.problems if isinstance(problem, PatchError)]
    was_applied = result.outcome is Outcome.APPLIED
    attempt.effects[Effect.CHANGED if was_applied else Effect.SATISFIED] = numbers


def _as_applying_again(step: PatchStep, version: Version) -> PatchResult:
    """Fail a patch that could apply twice, unless its author has named this very release."""
    error = PatchError(
        "this patch would apply again to files that it has fixed, so it cannot tell whether "
        "upstream has the fix already",
        hint="Spell out more of the broken code, or add a check or a `[[fixed_when]]`.",
    )
    step.patch.locate(error, step.edits[0].number)
    if step.patch.names(version):
        warning = f"{error.where}: {error.what}. For other releases: {error.hint}"
        return replace(step.result, warnings=(*step.result.warnings, warning))
    error.hint += f" If you know that {version} lacks the fix, name it in `versions`."
    return step.result.failing(error)


def _changes_nothing(patch: Patch) -> PatchError:
    error = PatchError(
        "the edits leave every file as it was",
        hint="Check that `code` differs from what it replaces, and that no edit undoes another.",
    )
    return patch.locate(error)
