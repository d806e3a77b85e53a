"""`plan`: what a vendor's patches make of a release."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from wheelmend.editing.edit import Edit, Effect, inserted_by
from wheelmend.editing.inserted import InsertedCode
from wheelmend.editing.workspace import Releases, Workspace
from wheelmend.errors import PatchError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.formats.versions import asked_version
from wheelmend.planner.attempt import Attempt
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.planner.soundness import problems_in
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor

_Steps = list[tuple[Patch, Workspace]]
"""The patches that changed one file, each with the workspace after it."""

_APPLIES_AGAIN = (
    "this patch would apply again to files that it has fixed, because later edits hide its result. "
    "Let the first edit write the final code, or add a `[[fixed_when]]` that matches it."
)


def plan(
    vendor: Vendor,
    version: Version | str,
    files: Mapping[str, bytes],
    *,
    releases: Releases | None = None,
    built_with: Plan | None = None,
    ignore_ranges: bool = False,
) -> Plan:
    """Try every patch on a release's files. Nothing is written, and only named files are read.

    `releases` serves backports. `built_with` is the `plan_source` that the files were built
    after, if they were. `ignore_ranges` tries patches whatever their `versions` and `local` say.
    """
    planner = _Planner(
        vendor, asked_version(version), files, releases, ignore_ranges, False, built_with
    )
    return on_a_deep_stack(planner.run)


def plan_source(
    vendor: Vendor,
    version: Version | str,
    tree: Mapping[str, bytes],
    *,
    releases: Releases | None = None,
) -> Plan:
    """As `plan`, for a source tree, and only the patches with `before_build` edits."""
    return on_a_deep_stack(
        _Planner(vendor, asked_version(version), tree, releases, False, True, None).run
    )


@dataclass
class _Planner:
    vendor: Vendor
    version: Version
    files: Mapping[str, bytes]
    releases: Releases | None
    ignore_ranges: bool
    before_build: bool
    built_with: Plan | None

    def run(self) -> Plan:
        vendor = self.vendor
        upstream = Workspace(
            self.files, vendor.files, vendor.executables, self.releases, self._inserted()
        )
        workspace = upstream
        results: dict[Patch, PatchResult] = {}
        history: dict[str, _Steps] = defaultdict(list)
        for patch in vendor.patches:
            if self.before_build and not any(edit.before_build for edit in patch.edits):
                continue
            results[patch], workspace = self._try(patch, upstream, workspace)
            for path in results[patch].paths:
                history[path].append((patch, workspace))
        for patch, path, problem in self._problems_of_the_result(workspace, history):
            problem.where = f"patch {patch.id}, {problem.where or path}"
            results[patch] = _failed(results[patch], problem)
        if any(result.problems for result in results.values()):
            return Plan(tuple(results.values()), {})
        changes = self._changes(workspace)
        for patch, result in results.items():
            is_last = all(history[path][-1][0] is patch for path in result.paths)
            has_later_edits = result.paths and (len(patch.edits) > 1 or not is_last)
            if result.paths and not changes:
                results[patch] = _failed(result, _changes_nothing(patch))
            elif has_later_edits and self._would_apply_again(patch, workspace):
                results[patch] = replace(result, warnings=(*result.warnings, _APPLIES_AGAIN))
        source_changes = self.built_with.changes if self.built_with else {}
        return Plan(tuple(results.values()), changes, workspace.executable, source_changes)

    def _would_apply_again(self, patch: Patch, fixed: Workspace) -> bool:
        """A later edit can rewrite the very code by which an earlier one knows its work."""
        edits = patch.edits_for(self.version).values()
        again = fixed.fork()
        now = [edit for edit in edits if edit.before_build == self.before_build]
        return Attempt(patch.id, again).would_apply(now) and any(
            path not in again or path not in fixed or again.read(path) != fixed.read(path)
            for path, content in again.changes.items()
            if content is not fixed.changes.get(path)
        )

    def _is_in_range(self, patch: Patch) -> bool:
        return self.ignore_ranges or patch.covers(self.version)

    @cached_property
    def _before_the_build(self) -> dict[str, PatchResult]:
        return {one.id: one for one in self.built_with.patches} if self.built_with else {}

    def _inserted(self) -> InsertedCode:
        patches = filter(self._is_in_range, self.vendor.patches)
        return inserted_by(edit for one in patches for edit in one.edits_for(self.version).values())

    def _try(
        self, patch: Patch, upstream: Workspace, workspace: Workspace
    ) -> tuple[PatchResult, Workspace]:
        """The patch's result, and the workspace to go on with."""
        about = patch.about
        result = PatchResult(
            patch.id, about.summary, Outcome.OUT_OF_RANGE, about.upstream, about.status
        )
        if not self._is_in_range(patch):
            return result, workspace
        earlier = self._before_the_build.get(patch.id)
        outcome = earlier.outcome if earlier else None
        # After edits to the source, a fix that is found may be this patch's own.
        is_fixed = outcome is Outcome.FIXED_UPSTREAM or (
            outcome is not Outcome.APPLIED and any(one.holds(upstream) for one in patch.fixed_when)
        )
        if is_fixed:
            return replace(result, outcome=Outcome.FIXED_UPSTREAM), workspace
        attempt = self._attempt(patch, workspace, earlier)
        result = replace(result, outcome=attempt.outcome, problems=tuple(attempt.problems))
        if attempt.outcome is not Outcome.APPLIED:
            return result, workspace
        after = attempt.workspace
        paths = [
            path
            for path, new in after.changes.items()
            if workspace.changes.get(path, ...) is not new
        ]
        return replace(result, paths=tuple(paths), warnings=tuple(after.warnings)), after

    def _attempt(self, patch: Patch, workspace: Workspace, earlier: PatchResult | None) -> Attempt:
        attempt = Attempt(patch.id, workspace.fork())
        edits = patch.edits_for(self.version)
        now: dict[int, Edit] = {
            n: edit for n, edit in edits.items() if edit.before_build == self.before_build
        }
        of_source = [] if self.before_build else sorted(edits.keys() - now.keys())
        if not edits:
            what = f"none of its edits is for {self.version}"
            attempt.fail(PatchError(what, hint="Add one, or narrow the patch's `versions`."))
        elif of_source and earlier is None:
            what = "it must be made before the build, and this source is built already"
            error = PatchError(what, hint="Give `--from` an sdist, a project folder or a git URL.")
            attempt.fail(error, f"edit {of_source[0]}")
        elif of_source and earlier is not None:
            attempt.errors += [error for error in earlier.problems if isinstance(error, PatchError)]
            made = Effect.CHANGED if earlier.outcome is Outcome.APPLIED else Effect.SATISFIED
            attempt.effects[made] = of_source
        attempt.run(now)
        return attempt

    def _problems_of_the_result(
        self, workspace: Workspace, history: Mapping[str, _Steps]
    ) -> Iterator[tuple[Patch, str, PatchError]]:
        for path, steps in history.items():
            yield from ((patch, path, problem) for patch, problem in self._unsound(path, steps))
        if not self.before_build:  # else the build compiles the edited source
            for path, problem in hidden_edits(workspace, history):
                yield history[path][0][0], path, problem

    def _unsound(self, path: str, steps: _Steps) -> list[tuple[Patch, PatchError]]:
        """The final file's problems, each with the patch since which the file has had it."""
        old = self.files.get(path)
        allowed = {name for patch, _ in steps for name in patch.about.allow_undefined}

        def problems(workspace: Workspace) -> list[PatchError]:
            try:
                new = workspace.read(path) if path in workspace else None
            except PatchError as error:
                return [error]
            return (
                problems_in(path, old, new, allowed)
                if new and path.endswith(PYTHON_SUFFIXES)
                else []
            )

        blame = {problem.what: (steps[-1][0], problem) for problem in problems(steps[-1][1])}
        lasting = set(blame)
        for patch, workspace in reversed(steps[:-1]):
            lasting = lasting and lasting & {problem.what for problem in problems(workspace)}
            blame.update({what: (patch, blame[what][1]) for what in lasting})
        return list(blame.values())

    def _changes(self, workspace: Workspace) -> dict[str, bytes | None]:
        changes = {}
        for path in sorted(workspace.changes):
            new = workspace.read(path) if path in workspace else None
            if new != self.files.get(path) or path in workspace.executable:
                changes[path] = new
        return changes


def _failed(result: PatchResult, problem: PatchError) -> PatchResult:
    return replace(result, outcome=Outcome.FAILED, problems=(*result.problems, problem))


def _changes_nothing(patch: Patch) -> PatchError:
    return PatchError(
        "the edits leave every file as it was",
        where=f"patch {patch.id}",
        hint="Check that `code` differs from what it replaces, and that no edit undoes another.",
    )
