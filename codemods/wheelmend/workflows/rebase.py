"""`rebase` and `upgrade`: move a vendor's patches to another release."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelmend.checks.approval import enforce
from wheelmend.checks.options import CheckPolicy
from wheelmend.checks.result import CheckResult
from wheelmend.checks.trial import run_checks
from wheelmend.errors import (
    AuditError,
    ErrorKind,
    InputError,
    NothingToFixError,
    PatchError,
    WheelmendError,
)
from wheelmend.formats.versions import asked_version
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.rebasing.bases import AnyRelease, Bases, applied
from wheelmend.rebasing.draft import RebaseConflict, RebasedEdit, ReviewItem
from wheelmend.rebasing.resolution import Resolution, UnresolvedError
from wheelmend.rebasing.series import SeriesRebase, Stop
from wheelmend.rebasing.task import Tools
from wheelmend.sources.index.releases import Index, pins_of
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.audit import Audit, audit
from wheelmend.workflows.git_merge import line_merge
from wheelmend.workflows.rebase_folder import Phase, State, WorkFolder, fingerprint
from wheelmend.workflows.rebase_history import IndexHistory
from wheelmend.workflows.release import open_release
from wheelmend.workflows.type_check import type_check
from wheelmend.workflows.unpacked_folder import source_to_record
from wheelmend.workflows.upgrading import is_current, newest_release, settings_for
from wheelmend.workflows.vendors import (
    VendorFolder,
    is_on_an_index,
    load_vendor,
    require_own_folder,
)
from wheelmend.workflows.workers import counted_map


@dataclass(frozen=True)
class Rebase:
    """What a rebase did. With conflicts, it has changed no spec and waits in `work`.

    Attributes:
        vendor: The name of the vendor.
        package: The name of the package.
        version: The new release.
        work: The work folder. It exists only while there are conflicts.
        bases: The release that each patch was moved from, by the patch's id.
        left_alone: Why each other patch was not moved, by its id.
        edits: What became of each edit, up to the first patch with a conflict.
        conflicts: What is left to resolve.
        review: What a person should read, riskiest first.
        written: The files of the vendor folder that were written.
        removed: Those that were removed.
        checks: The results of the patches' checks on the new release.
        audit: The audit of the patched release, if a patch applies and `[audit]` covers it.
        todo: What is left for the user, such as pinning the new release.
        left_behind: The patches that keep the new release from being built.
        is_upgrade: Whether `upgrade` began it.
        is_current: Whether an upgrade found the vendor at that release, and so did nothing.
    """

    vendor: str
    package: str
    version: Version
    work: Path
    bases: Mapping[str, str] = field(default_factory=dict)
    left_alone: Mapping[str, str] = field(default_factory=dict)
    edits: tuple[RebasedEdit, ...] = ()
    conflicts: tuple[RebaseConflict, ...] = ()
    review: tuple[ReviewItem, ...] = ()
    written: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    audit: Audit | None = None
    todo: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()
    is_upgrade: bool = False
    is_current: bool = False

    def require_sound(
        self, vendor: Vendor, *, require_checks: bool, reporter: Reporter = SILENT
    ) -> None:
        """Raise for a check that proves nothing, an added audit error, or a partial upgrade."""
        enforce(vendor, self.checks, required=require_checks, reporter=reporter)
        release = f"{self.package} {self.version}"
        if self.audit and any(error in self.audit.added for error in self.audit.errors):
            hint = "The specs are written. Fix it with `wheelmend capture --amend`."
            raise AuditError(f"the patches add code that cannot work in {release}", hint=hint)
        if self.is_upgrade and self.left_behind:
            what = f"{release} leaves {', '.join(self.left_behind)} behind"
            hint = "Run `wheelmend rebase` with another base or source, or add a `[[left_out]]`."
            raise PatchError(what, kind=ErrorKind.LEFT_BEHIND, hint=hint)


def rebase(
    vendor: Vendor,
    source: Source,
    *,
    base: Source | None = None,
    work: str | os.PathLike[str] | None = None,
    drop_older: bool = False,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Rebase:
    """Move the patches to another release with a three-way merge, and rewrite their specs.

    A conflict does not raise: read `conflicts` in the result. No spec has changed then. Resolve
    the conflicts in the work folder, and call `continue_rebase`.

    Args:
        vendor: The patches, from `load_vendor`.
        source: The new release.
        base: The release to move from. By default, for each patch, the nearest release on the
            index on which it applies.
        work: The folder for conflicts. It must be new or empty. By default, `rebase-VENDOR`.
        drop_older: Whether to remove what only older releases need.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        What became of each edit, and the conflicts or else the results of the checks.

    Raises:
        InputError: A release cannot be read, a patch has no base, or `work` is in use.
        PatchError: A patch does not fit the base, or the new specs cannot be proven.
        SpecError: A spec is invalid.
    """
    if not source.version and not source.origin:
        raise InputError("name the release to move to", hint="Give --version or --from.")
    state = State(str(_home_of(vendor)), fingerprint(vendor), source, base, drop_older)
    return _start(vendor, state, work, CheckPolicy(python=python, offline=source.offline), reporter)


def upgrade(
    vendor: Vendor,
    source: Source = Source(),
    *,
    base: Source | None = None,
    require_checks: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Rebase:
    """Rebase the patches, and then make the new release the default, and pin it.

    vendor.toml changes last, and only if the checks pass and no patch is left behind.
    It gets pins only if it has some, and a first `default_version` only from the index itself.
    After a conflict, `continue_rebase` finishes the upgrade.

    Args:
        vendor: The patches, from `load_vendor`.
        source: The new release. By default, the newest final one on the index.
        base: As for `rebase`.
        require_checks: Whether a check that cannot run keeps vendor.toml as it is.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        The same as `rebase`.

    Raises:
        InputError: A release cannot be read, a patch has no base, or a rebase is under way.
        PatchError: The new specs cannot be proven.
        SpecError: A spec is invalid.
    """
    if not (source.origin or source.version or is_on_an_index(vendor)):
        raise InputError(
            "it has a `source_hint`, so the index's package of this name may be a stranger's",
            where=vendor.name,
            hint="Give --from, or --version if the index does have it.",
        )
    if not source.origin:
        with Index(offline=source.offline, reporter=reporter) as index:
            target = Target(source.python_version, source.platform)
            version = asked_version(source.version or newest_release(vendor, index, target))
        if is_current(vendor, version, is_on_index=True):
            return _current(vendor, version)
        source = replace(source, version=source.version or str(version))
    state = State(str(_home_of(vendor)), fingerprint(vendor), source, base, False, is_upgrade=True)
    policy = CheckPolicy(required=require_checks, python=python, offline=source.offline)
    return _start(vendor, state, None, policy, reporter)


def continue_rebase(
    vendor: Vendor,
    *,
    work: str | os.PathLike[str] | None = None,
    accept: Iterable[str] = (),
    offline: bool = False,
    require_checks: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Rebase:
    """Capture the resolved files in the work folder, and go on with the next patch.

    The result lists, as `conflicts`, each place that is neither mended nor accepted.

    Args:
        vendor: The patches, from `load_vendor`.
        work: The folder that `rebase` wrote. By default, `rebase-VENDOR`.
        accept: The conflicts without markers that are right as they are, each as `FILE:LINE`.
        offline: Whether to use only the cache and local files.
        require_checks: As for `upgrade`, if that began the rebase.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        The same as `rebase`.

    Raises:
        InputError: No rebase of this vendor waits there, or its specs have changed meanwhile.
        PatchError: The new specs cannot be proven.
    """
    folder = _work_folder(vendor, work)
    find_interpreter(python or sys.executable)
    accepted = {_place(text, folder) for text in accept}
    with folder.opened(_home_of(vendor)) as state:
        if state.phase is Phase.ABORTING:
            hint = "Run `rebase --abort` again to remove the rest of it."
            raise InputError("this rebase was aborted", where=str(folder.path), hint=hint)
        state.require_same_specs(vendor)
        policy = CheckPolicy(required=require_checks, python=python, offline=offline)
        return _Run(vendor, state, folder, policy, reporter).run(accepted)


def abort_rebase(vendor: Vendor, *, work: str | os.PathLike[str] | None = None) -> Path:
    """Give up a rebase that waits at a conflict, and remove its work folder. No spec changes.

    Args:
        vendor: The patches, from `load_vendor`.
        work: The folder that `rebase` wrote. By default, `rebase-VENDOR`.

    Returns:
        The folder that was removed.

    Raises:
        InputError: No rebase of this vendor waits there.
    """
    folder = _work_folder(vendor, work)
    with folder.opened(_home_of(vendor)) as state:
        if state.phase is Phase.FINISHING:
            what = "this rebase has begun to write its specs"
            raise InputError(what, where=str(folder.path), hint="Finish it with --continue.")
        folder.save(state, Phase.ABORTING)
        folder.remove()
    return folder.path


def _start(
    vendor: Vendor,
    state: State,
    work: str | os.PathLike[str] | None,
    policy: CheckPolicy,
    reporter: Reporter,
) -> Rebase:
    if not vendor.patches:
        raise InputError("it has no patches to move", where=vendor.name)
    folder = _work_folder(vendor, work)
    folder.require_free(Path(state.vendor))
    find_interpreter(policy.python or sys.executable)  # report a wrong name before any download
    return _Run(vendor, state, folder, policy, reporter).run()


def _current(vendor: Vendor, version: Version) -> Rebase:
    work = _work_folder(vendor, None).path
    return Rebase(vendor.name, vendor.package, version, work, is_upgrade=True, is_current=True)


def _work_folder(vendor: Vendor, work: str | os.PathLike[str] | None) -> WorkFolder:
    return WorkFolder(Path(work or f"rebase-{vendor.name}"))


def _place(text: str, folder: WorkFolder) -> tuple[str, int]:
    """Parse `FILE:LINE`. The file may start with the work folder, as it does in the report."""
    file, _, line = text.rpartition(":")
    if not file or not line.isdecimal():
        hint = "Copy the place from the list of conflicts."
        raise InputError(f"`{text}` is not FILE:LINE", where="--accept", hint=hint)
    return file.removeprefix(f"{folder.path}/"), int(line)


def _home_of(vendor: Vendor) -> Path:
    """Return the vendor's folder, or raise if the user may not write there."""
    if not vendor.folder:
        raise InputError("this vendor has no folder", where=vendor.name, hint="Use `load_vendor`.")
    require_own_folder(Path(vendor.folder))
    return Path(vendor.folder).resolve()


@dataclass(eq=False)
class _Run:
    """One run: from the start, or from where the rebase stopped, to a conflict or to the end."""

    vendor: Vendor  # as it was before the rebase
    state: State
    folder: WorkFolder
    policy: CheckPolicy
    reporter: Reporter

    def run(self, accepted: Collection[tuple[str, int]] = ()) -> Rebase:
        """Go on until a patch has conflicts, or until the specs are written."""
        state, resolution = self.state, None
        try:
            if state.phase is Phase.WAITING:
                resolution = self.folder.resolution(state, accepted, self.reporter)
                resolution.require_no_markers()
            # `open_release` is not to see our errors. It would advise a rebase.
            with closing(ExitStack()) as stack:
                return self._project_and_wheel(resolution, stack)
        except UnresolvedError as error:
            return self._waiting(replace(self.folder.load(), conflicts=error.conflicts))

    def _project_and_wheel(self, resolution: Resolution | None, stack: ExitStack) -> Rebase:
        """Move the edits before the build, build with those, and then move the others."""
        vendor, state, reporter = self.vendor, self.state, self.reporter
        source = replace(state.source, offline=self.policy.offline)
        base = state.base and replace(state.base, offline=self.policy.offline)
        index = stack.enter_context(Index(offline=self.policy.offline, reporter=reporter))
        platform = Target(source.python_version, source.platform)
        is_private = bool(source.origin and base and base.origin) and not is_on_an_index(vendor)
        history = IndexHistory(vendor, index, platform, base, stack, reporter, is_private)
        is_proven = state.phase is Phase.FINISHING

        if not is_proven and (project := history.project(source)):
            moved = self._move(project, replace(history, of_projects=True), resolution)
            if isinstance(moved, Stop):
                return self._stop_at(moved, project)
        drafted = state.draft.applied_to(vendor)
        wheel = stack.enter_context(open_release(drafted, source, reporter))
        # A release of the same name and number does not show that the index has this package.
        follows_index = not source.origin or bool(vendor.settings.default_version)
        is_on_index = state.is_upgrade and follows_index and wheel.version in history.versions
        is_fresh = state.is_upgrade and not state.draft.files and not state.patch
        if is_fresh and is_current(vendor, wheel.version, is_on_index=is_on_index):
            return _current(vendor, wheel.version)
        if is_proven:
            moved = applied(drafted, wheel).finish()
        else:
            moved = self._move(wheel, history, resolution)
        if isinstance(moved, Stop):
            return self._stop_at(moved, wheel)
        result = self._checked(self._write_specs(wheel.version), wheel, moved, source)
        if state.is_upgrade:
            return self._upgraded(result, index if is_on_index else None)
        return result

    def _move(
        self, new: AnyRelease, history: IndexHistory, resolution: Resolution | None
    ) -> Stop | Plan:
        state = self.state
        waits_here = state.patch and state.before_build == new.is_project
        if waits_here and Version(state.version) != new.version:
            what = f"the rebase began with {state.version}, and the source is {new.version} now"
            raise InputError(what, hint="Restore the source that --from named, or start again.")
        bases = Bases(self.vendor, new, history, self.reporter)
        map_files = partial(counted_map, reporter=self.reporter, label="Capturing files")
        tools = Tools(line_merge, type_check, map_files)
        return SeriesRebase(bases, state.draft, resolution, tools).run(drop_older=state.drop_older)

    def _stop_at(self, stop: Stop, new: AnyRelease) -> Rebase:
        """Lay a patch's conflicts out in the work folder."""
        state = self.state
        if not self.folder.has_rebase:
            self.folder.require_free(Path(state.vendor))
        state.source = source_to_record(state.source, new.version)
        if state.base and state.base.origin:
            state.base = source_to_record(state.base, new.version)
        state.version = str(new.version)
        state.patch, state.before_build = stop.patch, new.is_project
        state.merge, state.conflicts, state.edits = stop.goal, stop.conflicts, stop.edits
        state.originals = stop.originals
        self.folder.fill(state, stop.files, self.reporter)
        return self._waiting(state)

    def _write_specs(self, version: Version) -> Rebase:
        """Write the specs, and remove the work folder."""
        state, home = self.state, Path(self.vendor.folder)
        state.require_same_specs(self._vendor_on_disk())
        if state.patch:
            self.folder.save(state, Phase.FINISHING)
        _write(self.vendor, state.draft.files, frozenset(state.draft.executables))
        if state.patch:
            self.folder.remove()
        files = state.draft.files
        return replace(
            self._result(state, version),
            written=tuple(home / name for name in files if files[name] is not None),
            removed=tuple(home / name for name in files if files[name] is None),
        )

    def _checked(self, result: Rebase, wheel: Release[Wheel], plan: Plan, source: Source) -> Rebase:
        """Return the result with what the checks and the audit say of the written specs."""
        vendor, version = self._vendor_on_disk(), wheel.version
        todo = [] if result.is_upgrade else list(_left_for_user(vendor, version, source))
        left_behind = tuple(patch.id for patch in plan.patches if patch.left_behind)
        if names := ", ".join(left_behind):
            todo.insert(
                0,
                f"No wheel is built for {version} while it leaves {names} behind. Rebase again "
                "from another base or source, or add a `[[left_out]]` table.",
            )
        elif not plan.having(Outcome.APPLIED):
            advice = "read the review first" if result.review else "install that release as it is"
            todo = [f"No patch is left for {version}: {advice}."]
        if any(vendor.check_file(patch.id) for patch in vendor.patches):
            checks = run_checks(vendor, plan, wheel.files, self.policy, self.reporter)
            result = replace(result, checks=checks)
        settings = vendor.settings.audit if plan.having(Outcome.APPLIED) else None
        if settings and settings.against and settings.dependencies_for(version) is None:
            todo.append(
                f"Add an `[[audit.against]]` entry for {version} to "
                f"{vendor.spec_path(VENDOR_FILE)}, and run `wheelmend audit --patched`."
            )
        elif settings:
            try:
                report = audit(vendor, source, patched=True, reporter=self.reporter)
                result = replace(result, audit=report)
            except (InputError, NothingToFixError) as error:
                todo.append(
                    f"Run `wheelmend audit --patched`. It could not run here: {error.what}."
                )
        return replace(result, todo=tuple(todo), left_behind=left_behind)

    def _upgraded(self, result: Rebase, index: Index | None) -> Rebase:
        """Move vendor.toml to the new release, if all is well. Else an upgrade runs again."""
        vendor = self._vendor_on_disk()
        try:
            result.require_sound(vendor, require_checks=self.policy.required)
        except WheelmendError:
            todo = f"{VENDOR_FILE} is as it was. Mend what failed, and upgrade again."
            return replace(result, todo=(*result.todo, todo))
        content = settings_for(vendor, result.version, self.state.source, index, self.reporter)
        if content == vendor.files[VENDOR_FILE]:
            return result
        _write(vendor, {VENDOR_FILE: content})
        return replace(result, written=(*result.written, Path(vendor.folder, VENDOR_FILE)))

    def _vendor_on_disk(self) -> Vendor:
        home = Path(self.vendor.folder)
        return load_vendor(home.name, home.parent)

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
            review=tuple(sorted(draft.review, key=lambda item: -item.risk)),
            is_upgrade=state.is_upgrade,
        )


def _write(
    vendor: Vendor, files: Mapping[str, bytes | None], executables: frozenset[str] = frozenset()
) -> None:
    if files:
        VendorFolder(vendor, Path(vendor.folder), exists=True).write(files, executables=executables)


def _left_for_user(vendor: Vendor, version: Version, source: Source) -> Iterator[str]:
    default = vendor.settings.default_version
    if default and Version(default) != version and not source.origin:
        yield (
            f'To build it by default, set `default_version = "{version}"` '
            f"in {vendor.spec_path(VENDOR_FILE)}."
        )
    if not source.origin and not pins_of(vendor.package, version, vendor.pins):
        yield f"Pin it: `wheelmend pin {vendor.name} --version {version}`."
