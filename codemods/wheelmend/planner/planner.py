"""Tries a vendor's patches in order, and then checks the files that they changed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from wheelmend.editing.edit import Edit, Effect
from wheelmend.editing.workspace import Releases, Workspace
from wheelmend.errors import PatchError, WheelmendError
from wheelmend.planner.ahead import EditedAhead
from wheelmend.planner.attempt import Attempt, would_apply
from wheelmend.planner.blame import (
    History,
    hidden_modules,
    history_of,
    is_only_a_warning,
    problems_of_file,
)
from wheelmend.planner.dependencies import failed_dependency, noting_absent_dependencies
from wheelmend.planner.evidence import Conclusion
from wheelmend.planner.proof import weigh_doubts
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.planner.steps import PatchStep, Trace
from wheelmend.progress import Reporter
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor

_APPLIES_AGAIN = (
    "this patch would apply again to files that it has fixed, because later edits hide its result. "
    "Let the first edit write the final code, or add a `[[fixed_when]]` that matches it."
)


@dataclass(kw_only=True)
class Planner:
    """One run of `trace`, with its arguments."""

    vendor: Vendor
    version: Version
    files: Mapping[str, bytes]
    releases: Releases | None
    built_with: Plan
    ignore_ranges: bool
    before_build: bool
    known_applied: Collection[str]
    reporter: Reporter
    ahead: EditedAhead = field(default_factory=EditedAhead)

    def run(self) -> Trace:
        upstream = self._new_workspace()
        workspace = upstream
        steps: dict[Patch, PatchStep] = {}
        total = sum(map(len, self.edits_in_range().values()))
        with self.reporter.counted_work("Making edits", total) as advance:
            for patch in self.vendor.patches:
                if self.before_build and not any(edit.before_build for edit in patch.edits):
                    continue
                earlier = [step.result for step in steps.values()]
                steps[patch], workspace = self._try(patch, earlier, upstream, workspace, advance)

        history = history_of(steps)
        problems: list[tuple[Patch, PatchError]] = []
        unchecked = [path for path in history if path not in self.ahead.patches_of]
        with self.reporter.counted_work("Checking files", len(unchecked)) as advance:
            for path in unchecked:
                problems += problems_of_file(path, history[path])
                advance()
        if not self.before_build:  # otherwise the build compiles the edited source
            problems += hidden_modules(history, workspace)
        for patch, problem in problems:
            if is_only_a_warning(problem, self.vendor):
                warning = f"{problem.where}: {problem.what}. {problem.hint}"
                steps[patch] = _with_warning(steps[patch], warning)
            else:
                steps[patch] = _with_problem(steps[patch], problem)

        changes = _changes(workspace, steps.values())
        has_failed = any(step.result.problems for step in steps.values())
        if not has_failed:
            for patch, step in steps.items():
                if step.result.paths and not changes:
                    steps[patch] = _with_problem(step, _changes_nothing(patch))
                elif self._would_apply_again(patch, step, history, workspace):
                    warning = f"{patch.place_of(step.edits[0].number)}: {_APPLIES_AGAIN}"
                    steps[patch] = _with_warning(step, warning)

        results = tuple(step.result for step in steps.values())
        if has_failed:
            result = Plan(results, {})
        else:
            result = Plan(results, changes, workspace.executable, self.built_with.changes)
        steps_by_id = {patch.id: step for patch, step in steps.items()}
        return Trace(result, steps_by_id, workspace.copy(), changes)

    def _new_workspace(self) -> Workspace:
        edits: list[Edit] = []
        for patch in self.vendor.patches:
            if self._is_in_range(patch):
                edits += patch.edits_for(self.version).values()
        return Workspace(
            self.files,
            payloads=self.vendor.files,
            executable_payloads=self.vendor.executables,
            refuses_doubts=self.vendor.requires_proof,
            releases=self.releases,
            edits=tuple(edits),
            reporter=self.reporter,
        )

    def edits_in_range(self) -> dict[Patch, dict[int, Edit]]:
        """Return the edits to make, by patch and by number."""
        patches = filter(self._is_in_range, self.vendor.unvalidated_patches)
        return {patch: self._edits_to_make(patch) for patch in patches}

    def _is_in_range(self, patch: Patch) -> bool:
        return self.ignore_ranges or patch.covers(self.version)

    def _edits_to_make(self, patch: Patch) -> dict[int, Edit]:
        """Return the edits for this release and for this side of the build, by number."""
        edits = patch.edits_for(self.version)
        return {
            number: edit for number, edit in edits.items() if edit.before_build == self.before_build
        }

    def _source_result(self, patch: Patch) -> PatchResult | None:
        """Return the patch's result on the source tree, if it was tried there."""
        return next((result for result in self.built_with.patches if result.id == patch.id), None)

    def _try(
        self,
        patch: Patch,
        earlier: list[PatchResult],
        upstream: Workspace,
        workspace: Workspace,
        advance: Callable[[], None],
    ) -> tuple[PatchStep, Workspace]:
        """Try one patch, and return its step and the workspace for the next patch."""
        about = patch.about
        before = workspace.copy()
        result = PatchResult(
            patch.id, about.summary, Outcome.OUT_OF_RANGE, about.upstream, about.status
        )
        if not self._is_in_range(patch):
            return PatchStep(result, (), before, before), workspace
        fixed = self._if_fixed_upstream(result, patch, upstream)
        if fixed:
            return PatchStep(fixed, (), before, before), workspace
        if error := failed_dependency(patch, earlier):
            return _with_problem(PatchStep(result, (), before, before), error), workspace

        attempt = self._attempt(patch, workspace, advance)
        result = replace(result, outcome=attempt.outcome, problems=tuple(attempt.problems))
        if result.outcome is Outcome.APPLIED:
            workspace = attempt.workspace
            paths = workspace.written_since(before)
            result = replace(result, paths=paths, warnings=tuple(attempt.warnings))
        doubts = self._doubts(attempt)
        if doubts and patch.id not in self.known_applied:
            result = weigh_doubts(result, doubts, self.vendor)
        elif doubts and not result.paths:
            result = replace(result, outcome=Outcome.ALREADY_APPLIED, problems=())
        result = noting_absent_dependencies(result, patch, earlier, self.version)
        return PatchStep(result, tuple(attempt.steps), before, workspace.copy()), workspace

    def _if_fixed_upstream(
        self, result: PatchResult, patch: Patch, upstream: Workspace
    ) -> PatchResult | None:
        """Return the patch's result if a `fixed_when` matches, and None if none does."""
        source_result = self._source_result(patch)
        if source_result and source_result.outcome is Outcome.FIXED_UPSTREAM:
            return source_result
        if source_result and source_result.outcome is Outcome.APPLIED:
            return None  # a fix in the built files may be this patch's own
        matching = [condition for condition in patch.fixed_when if condition.holds(upstream)]
        if not matching:
            return None
        skips_check = not all(condition.check for condition in matching)
        return replace(result, outcome=Outcome.FIXED_UPSTREAM, skips_check=skips_check)

    def _doubts(self, attempt: Attempt) -> tuple[WheelmendError, ...]:
        """Return an error for each edit that has no proof, before the build or after it."""
        evidence = attempt.evidence
        if evidence.conclusion is Conclusion.FAILED:
            return ()
        source_result = self._source_result(attempt.patch)
        source_doubts = source_result.doubts if source_result else ()
        return (*source_doubts, *evidence.unproven)

    def _attempt(self, patch: Patch, workspace: Workspace, advance: Callable[[], None]) -> Attempt:
        """Make the patch's edits on a fork of the workspace."""
        attempt = Attempt(patch, workspace.fork())
        edits = patch.edits_for(self.version)
        if not edits:
            error = PatchError(
                f"none of its edits is for {self.version}",
                key="versions",
                hint="Add one, or narrow the patch's `versions`.",
            )
            attempt.fail(error)
        source_edits = [number for number, edit in edits.items() if edit.before_build]
        if source_edits and not self.before_build:
            self._count_source_edits(attempt, source_edits)
        stand_ins = self.ahead.stand_ins.get(patch, {})
        attempt.run({**self._edits_to_make(patch), **stand_ins}, advance)
        return attempt

    def _count_source_edits(self, attempt: Attempt, numbers: list[int]) -> None:
        """Add to an attempt the result of the edits that were made before the build."""
        source_result = self._source_result(attempt.patch)
        if source_result is None:
            error = PatchError(
                "it must be made before the build, and this source is built already",
                hint="Give `--from` an sdist, a project folder or a git URL.",
            )
            attempt.fail(error, numbers[0])
            return
        for problem in source_result.problems:
            if isinstance(problem, PatchError):
                attempt.errors.append(problem)
        was_applied = source_result.outcome is Outcome.APPLIED
        attempt.effects[Effect.CHANGED if was_applied else Effect.SATISFIED] = numbers

    def _would_apply_again(
        self, patch: Patch, step: PatchStep, history: History, fixed: Workspace
    ) -> bool:
        """Return whether a second run of an applied patch would change the fixed files.

        That can happen when a later edit rewrites the code by which an earlier one knows its work.
        """
        paths = step.result.paths
        is_last_patch = all(history[path][-1].patch is patch for path in paths)
        if not paths or (is_last_patch and len(patch.edits) == 1):
            return False
        again = fixed.fork()
        again.inserted = frozenset()  # a second run has only the files to go by
        if not would_apply(self._edits_to_make(patch).values(), again):
            return False
        return any(again.get(path) != fixed.get(path) for path in again.written_since(fixed))


def _changes(workspace: Workspace, steps: Iterable[PatchStep]) -> dict[str, bytes | None]:
    """Return the new content of each changed path, except those that a failed patch changed."""
    paths = set(workspace.changes)
    for step in steps:
        if step.result.problems:
            paths -= set(step.result.paths)
    changes = {}
    for path in sorted(paths):
        new = workspace.get(path)
        if new != workspace.upstream.get(path) or path in workspace.executable:
            changes[path] = new
    return changes


def _with_problem(step: PatchStep, problem: PatchError) -> PatchStep:
    problems = (*step.result.problems, problem)
    return replace(step, result=replace(step.result, outcome=Outcome.FAILED, problems=problems))


def _with_warning(step: PatchStep, warning: str) -> PatchStep:
    return replace(step, result=replace(step.result, warnings=(*step.result.warnings, warning)))


def _changes_nothing(patch: Patch) -> PatchError:
    error = PatchError(
        "the edits leave every file as it was",
        hint="Check that `code` differs from what it replaces, and that no edit undoes another.",
    )
    return patch.locate(error)
