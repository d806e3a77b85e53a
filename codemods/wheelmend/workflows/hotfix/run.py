"""`hotfix`: the fixed files, copied into a container that cannot wait for a rebuild."""

import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError, NothingToFixError, did_you_mean
from wheelmend.planner.planning import plan as plan_patches
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.container import find_in_container
from wheelmend.sources.containers.engine import Container, Payload, existing_container
from wheelmend.sources.index.releases import Index
from wheelmend.sources.installed.installation import Installation
from wheelmend.sources.installed.reversal import LocatedInstall
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.provenance import is_reserved
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.writer import write_mended
from wheelmend.workflows.backports import open_backports
from wheelmend.workflows.checks.run import CheckResult, run_checks
from wheelmend.workflows.hotfix.backup import Backup, backup_path, read_backup
from wheelmend.workflows.hotfix.files import needless_patches, payloads_for, require_copyable
from wheelmend.workflows.hotfix.writer import HotfixWriter, warn_of_leftovers


@dataclass(frozen=True)
class Hotfix:
    """What a hotfix did. `files` is empty if it was already applied.

    `left_out` names the patches that only drop a requirement or a command: `plan` is without them.
    """

    package: str
    version: Version
    plan: Plan
    left_out: tuple[str, ...]
    checks: tuple[CheckResult, ...] = ()
    files: tuple[str, ...] = ()
    backup: str | None = None


@dataclass(frozen=True)
class UndoneHotfix:
    """The patches that were taken back, the restored files, and the added ones, which stay."""

    patches: tuple[str, ...]
    restored: tuple[str, ...]
    left_behind: tuple[str, ...]


def hotfix(
    vendor: Vendor,
    container: str,
    *,
    site_dir: str | None = None,
    skip: Collection[str] = (),
    test: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Hotfix:
    """Copy the fixed files into a container, or raise and leave it its originals."""
    vendor = _without(vendor, skip)
    target = existing_container(container)
    with (
        scratch_folder() as scratch,
        Index(reporter=reporter) as index,
        open_backports(vendor, index) as releases,
    ):
        writer = HotfixWriter(target, scratch, reporter)
        backup = read_backup(writer.files(), vendor.package)
        if backup.state == "writing":
            hint = "Run the same command with `--undo` first."
            raise InputError("an earlier hotfix was interrupted", where=target.label, hint=hint)
        found = find_in_container(
            target, vendor.package, scratch, site_dir=site_dir, reporter=reporter
        )
        _require_unshadowed(found)
        installation = _as_it_runs(found.installation, backup)

        with open_wheel(installation.pack(scratch)) as wheel:
            plan = plan_patches(vendor, wheel.version, wheel, releases=releases)
            if left_out := needless_patches(plan, installation):
                vendor = _without(vendor, left_out)
                plan = plan_patches(vendor, wheel.version, wheel, releases=releases)
            result = Hotfix(vendor.package, wheel.version, plan, tuple(left_out))
            if not _has_work(result, vendor, target):
                return result
            require_copyable(plan, found.fs, installation, vendor.name)
            checks = _check(vendor, plan, wheel, scratch, python, reporter) if test else ()

        payloads = payloads_for(plan, found.fs, installation)
        _warn(plan, payloads, target, reporter)
        writer.apply(payloads, [patch.id for patch in plan.having(Outcome.APPLIED)], backup)
    files = tuple(payload.path for payload in payloads)
    return replace(result, checks=checks, files=files, backup=backup_path(vendor.package))


def undo_hotfix(vendor: Vendor, container: str, *, reporter: Reporter = SILENT) -> UndoneHotfix:
    """Give a container back the files that it had before the package's first hotfix."""
    target = existing_container(container)
    with scratch_folder() as scratch:
        writer = HotfixWriter(target, scratch, reporter)
        backup = read_backup(writer.files(), vendor.package)
        if backup.state == "undone":
            raise NothingToFixError(f"{vendor.package} has no hotfix to undo", where=target.label)
        restored = writer.undo(backup)
    warn_of_leftovers(backup.added, target, reporter)
    return UndoneHotfix(backup.patches, tuple(restored), tuple(new.path for new in backup.added))


def _without(vendor: Vendor, patch_ids: Collection[str]) -> Vendor:
    known = [patch.id for patch in vendor.patches]
    for unknown in sorted(set(patch_ids).difference(known)):
        hint = did_you_mean(unknown, known) or f"Its patches are {', '.join(known)}."
        raise InputError(f"there is no patch `{unknown}`", where=vendor.name, hint=hint)
    return vendor.without(patch_ids)


def _require_unshadowed(found: LocatedInstall) -> None:
    if shadows := found.shadows():
        raise InputError(
            f"a hotfix would have no effect: another copy of {found.package} is imported first",
            where=found.fs.label,
            details="\n".join(shadows),
            hint="Take that copy off PYTHONPATH. If the service does not use it, "
            f"give `--site-dir {found.installation.marker.site}`.",
        )


def _as_it_runs(installation: Installation, backup: Backup) -> Installation:
    """Without a mended wheel's account of itself, or the files that an undone hotfix left."""
    leftovers = {entry.path for entry in backup.added if backup.state == "undone"}
    return installation.without(
        {
            path
            for path, member in installation.members.items()
            if is_reserved(path, installation.dist_info)
            or (member.file and member.file.location in leftovers)
        }
    )


def _has_work(result: Hotfix, vendor: Vendor, target: Container) -> bool:
    """False if the fixes are all there. Raises if a patch failed, or if none is for this code."""
    outcomes = {patch.outcome for patch in result.plan.patches}
    if not outcomes & {Outcome.APPLIED, Outcome.FAILED}:
        if Outcome.ALREADY_APPLIED in outcomes:
            return False
        if result.left_out:
            what = f"copying cannot make the changes of {', '.join(result.left_out)}"
            hint = f"Install the wheel from `wheelmend build {vendor.name} --from {target.label}`."
            raise InputError(what, where=target.label, hint=hint)
    require_fixes(result.plan, vendor, result.version)
    return True


def _check(
    vendor: Vendor, plan: Plan, wheel: Wheel, scratch: Path, python: str | None, reporter: Reporter
) -> tuple[CheckResult, ...]:
    mended = write_mended(wheel, plan, scratch / "mended")
    return run_checks(vendor, plan, wheel, mended.path, python=python, reporter=reporter)


def _warn(plan: Plan, payloads: Iterable[Payload], target: Container, reporter: Reporter) -> None:
    for warning in plan.warnings:
        reporter.warn(warning)
    for payload in payloads:
        if target.is_podman and not payload.mode & stat.S_IROTH:
            reporter.warn(
                f"{payload.path} is not readable by all, and podman does not tell its owner. "
                "It now belongs to the container's user."
            )
