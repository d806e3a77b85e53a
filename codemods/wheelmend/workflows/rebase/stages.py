"""One run of a rebase: from its start, or from where it stopped, to a conflict or to the end."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.planner.result import Plan
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.progress import Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.capture.unpack import source_to_record
from wheelmend.workflows.job import PatchJob, open_job
from wheelmend.workflows.rebase.bases import Bases
from wheelmend.workflows.rebase.finish import finished
from wheelmend.workflows.rebase.folder import WorkFolder
from wheelmend.workflows.rebase.older import without_older_releases
from wheelmend.workflows.rebase.proof import prove_bases, prove_new
from wheelmend.workflows.rebase.release import Release, TreeOpener, has_source_edits
from wheelmend.workflows.rebase.resolution import Resolution, UnresolvedError
from wheelmend.workflows.rebase.result import Rebase
from wheelmend.workflows.rebase.series import SeriesRebase, Stop
from wheelmend.workflows.rebase.state import Phase, State, digest
from wheelmend.workflows.release import open_backports
from wheelmend.workflows.vendors.load import load_vendor


@dataclass(eq=False)
class RebaseRun:
    """A vendor, as it was before the rebase, and the state of its rebase."""

    vendor: Vendor
    state: State
    folder: WorkFolder
    offline: bool
    python: str | None
    reporter: Reporter
    _resolution: Resolution | None = None

    def run(self) -> Rebase:
        """Go on until a patch has conflicts, or until the specs are written."""
        try:
            if self.state.phase is Phase.WAITING:
                self._resolution = Resolution.read(self.folder, self.state, self.reporter)
                self._resolution.require_no_markers()
            with ExitStack() as stack:
                return self._run(stack)
        except UnresolvedError as error:
            return self._waiting(replace(self.folder.load(), conflicts=error.conflicts))

    def _run(self, stack: ExitStack) -> Rebase:
        vendor, state, reporter = self.vendor, self.state, self.reporter
        source = replace(state.source, offline=self.offline)
        index = stack.enter_context(Index(offline=self.offline, reporter=reporter))
        releases = stack.enter_context(open_backports(vendor, index, self._platform))
        opener = TreeOpener(vendor, index, releases, stack, reporter)
        is_proven = state.phase is Phase.FINISHING

        tree = opener.open(source) if has_source_edits(vendor) and not is_proven else None
        if tree:
            series = self._series(opener, tree)
            if stop := series.run():
                return self._stop_at(stop, tree)
            self._prove(series)
        job = open_job(state.draft.applied_to(vendor), source, index, stack, reporter)
        wheel = Release.of(job)
        if is_proven:
            return self._finish(job, wheel.trace(job.vendor).plan)
        series = self._series(opener, wheel)
        if stop := series.run():
            return self._stop_at(stop, wheel)
        return self._finish(job, self._prove(series))

    @property
    def _platform(self) -> Target:
        return Target(self.state.source.python_version, self.state.source.platform)

    def _series(self, opener: TreeOpener, new: Release) -> SeriesRebase:
        state = self.state
        waits_here = state.patch and state.before_build == new.before_build
        if waits_here and Version(state.version) != new.version:
            what = f"the rebase began with {state.version}, and the source is {new.version} now"
            raise InputError(what, hint="Restore the source that --from named, or start again.")
        base = state.base and replace(state.base, offline=self.offline)
        bases = Bases(opener, new, self._platform, base)
        resolve = self._resolution or (lambda _task, goal: goal)
        return SeriesRebase(self.vendor, new, bases, state.draft, resolve, self.reporter)

    def _prove(self, series: SeriesRebase) -> Plan:
        """Prove the new specs on the bases and on the new release, and return the plan there."""
        vendor, draft, new = self.vendor, self.state.draft, series.new
        self.reporter.note("Proving the new specs")
        drafted = draft.applied_to(vendor)
        prove_bases(vendor, drafted, series.bases.used)
        if self.state.drop_older and not new.before_build:
            spared = draft.still_fitting
            changes = on_a_deep_stack(lambda: without_older_releases(drafted, new, spared=spared))
            for name, content in changes.items():
                draft.files.pop(name, None)  # the order of the removals matters
                draft.files[name] = content
            drafted = draft.applied_to(vendor)
            later = [base for base in series.bases.used if base.release.version > new.version]
            prove_bases(vendor, drafted, later)
        return on_a_deep_stack(lambda: prove_new(drafted, new, series.files))

    def _stop_at(self, stop: Stop, new: Release) -> Rebase:
        """Lay a patch's conflicts out in the work folder."""
        state = self.state
        if not self.folder.has_rebase and not self.folder.is_free:
            hint = "Give --work a new folder."
            raise InputError("this is not an empty folder", where=str(self.folder.path), hint=hint)
        if self._resolution:
            state.files = self._resolution.digests
        state.source = source_to_record(state.source, new.version)
        if state.base and state.base.origin:
            state.base = source_to_record(state.base, new.version)
        state.version = str(new.version)
        state.patch, state.before_build = stop.patch, new.before_build
        state.conflicts, state.edits = stop.conflicts, stop.edits
        state.originals = {path: digest(stop.start.get(path)) for path in stop.merged}
        self.folder.fill(state, stop.files, self.reporter)
        return self._waiting(state)

    def _finish(self, job: PatchJob, plan: Plan) -> Rebase:
        """Write the specs, remove the work folder, and run the checks and the audit."""
        state, home = self.state, Path(self.vendor.folder)
        state.require_same_specs(load_vendor(home.name, home.parent))
        if state.patch:
            self.folder.save(state, Phase.FINISHING)
        state.draft.write(self.vendor)
        if state.patch:
            self.folder.remove()
        files = state.draft.files
        result = replace(
            self._result(state, job.wheel.version),
            written=tuple(home / name for name in files if files[name] is not None),
            removed=tuple(home / name for name in files if files[name] is None),
        )
        job = replace(job, vendor=load_vendor(home.name, home.parent))
        source = replace(state.source, offline=self.offline)
        return finished(result, job, plan, source, python=self.python)

    def _waiting(self, state: State) -> Rebase:
        result = self._result(state, Version(state.version))
        return replace(result, edits=(*result.edits, *state.edits), conflicts=state.conflicts)

    def _result(self, state: State, version: Version) -> Rebase:
        draft = state.draft
        return Rebase(
            vendor=self.vendor.name,
            package=self.vendor.package,
            version=version,
            work=self.folder.path,
            bases=draft.bases,
            left_alone={
                name: why for name, why in draft.left_alone.items() if name not in draft.bases
            },
            edits=tuple(draft.edits),
            review=tuple(draft.review),
        )
