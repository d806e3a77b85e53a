"""`hotfix`: copies the fixed files into a container, without rebuilding its image."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from packaging.version import Version

from wheelmend.checks.approval import approve
from wheelmend.checks.options import CheckPolicy
from wheelmend.checks.result import CheckResult
from wheelmend.disk import scratch_folder
from wheelmend.errors import InputError, NothingToFixError, VerificationError
from wheelmend.hotfixing.backup import backup_path, read_backup
from wheelmend.hotfixing.earlier import (
    applied_earlier,
    edit_hashes,
    require_same_patches,
    without_own_files,
)
from wheelmend.hotfixing.files import (
    payloads_for,
    plan_copies,
    require_copyable,
    require_unshadowed,
)
from wheelmend.hotfixing.lock import require_unlocked
from wheelmend.hotfixing.writer import HotfixWriter
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes, require_no_failure, require_none_left_behind
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.container import container_environment, likely_needed
from wheelmend.sources.containers.engine import Container, existing_container
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import open_wheel
from wheelmend.workflows.rebase_hint import suggesting_rebase
from wheelmend.workflows.release import open_backports


@dataclass(frozen=True)
class Hotfix:
    """The result of `hotfix`.

    Attributes:
        version: The version that is installed in the container.
        plan: What each patch did. It does not have the patches in `left_out`.
        left_out: The ids of the patches that only remove a requirement or a command.
        files: The paths that were written in the container. Empty if the fixes were there already.
        backup: The path of the backup in the container, or None if nothing was written.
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
    """The result of `undo_hotfix`.

    Attributes:
        patches: The ids of the patches that were undone.
        restored: The paths of the files that have their original contents again.
        left_behind: The paths of the files that the hotfix added. Copying cannot remove them.
    """

    patches: tuple[str, ...]
    restored: tuple[str, ...]
    left_behind: tuple[str, ...]


class LeftoversError(VerificationError):
    """An undo has restored the originals, but files that the hotfix added are still there."""

    def __init__(self, undone: UndoneHotfix, container: Container) -> None:
        super().__init__(
            "the originals are restored, but copying cannot remove what the hotfix added",
            where=container.label,
            details="\n".join(undone.left_behind),
            hint="Delete these files before the service restarts:",
        )
        remove = [container.engine, "exec", "-u", "0", container.id, "rm", *undone.left_behind]
        self.command = shlex.join(remove)
        self.undone = undone


def hotfix(
    vendor: Vendor,
    container: str,
    *,
    site_dir: str | None = None,
    skip: Collection[str] = (),
    allow: Collection[Literal["mount", "shadow"]] = (),
    test: bool = True,
    require_checks: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Hotfix:
    """Apply a vendor's patches to the package in a container, by copying the fixed files in.

    The originals are backed up in the container. If writing fails, they are restored.
    The service must be restarted to load the new files.

    Args:
        vendor: The vendor whose patches to apply.
        container: The name or id of a docker or podman container, running or not.
        site_dir: The folder in the container that holds the package. By default it is searched for.
        skip: The ids of patches to leave out.
        allow: With "mount", write to a volume or a bind mount too. With "shadow", go on though
            another copy of the package lies on PYTHONPATH or in the working directory.
        test: Whether to run the patches' checks first, on this machine.
        require_checks: Fail if a check cannot run. With False, that is a warning.
        python: The interpreter for the checks. By default it is the one that runs wheelmend.
        reporter: Receives progress notes and warnings.

    Raises:
        InputError: The container or the package cannot be used, copying cannot make a change,
            another hotfix is at work, or a patch has changed since it was hotfixed.
        PatchError: A patch does not fit the installed code, or is left behind.
        CheckError: A check failed, or a required one did not run.
        VerificationError: A file differs when it is read back from the container.
        NothingToFixError: No patch is meant for the installed version.
    """
    vendor = _skipping(vendor, skip)
    target = existing_container(container)
    with (
        scratch_folder() as scratch,
        Index(reporter=reporter) as index,
        open_backports(vendor, index) as backports,
    ):
        writer = HotfixWriter(target, scratch, reporter, allow_mounts="mount" in allow)
        backup = read_backup(writer.files(), vendor.package)
        if backup.state == "writing":
            require_unlocked(vendor.package, writer.files())
            hint = "Run the same command with `--undo` first."
            raise InputError("an earlier hotfix was interrupted", where=target.label, hint=hint)
        keep = likely_needed(vendor.package)
        environment = container_environment(target, scratch, site_dir, keep, reporter)
        found = environment.locate(vendor.package, reporter)
        if "shadow" not in allow:
            require_unshadowed(found, target.settings)
        installation = without_own_files(found.installation, backup)

        with open_wheel(installation.pack(scratch)) as wheel:
            release = Release(wheel.version, wheel, backports)
            known = applied_earlier(vendor, release, found.installation, backup)
            plan, left_out = plan_copies(vendor, release, known)
            with suggesting_rebase(vendor, Source(origin=target.label, site_dir=site_dir)):
                require_none_left_behind(plan, vendor, release.version)
            if backup.is_in_place(found.fs):
                require_same_patches(backup, plan, vendor, release.version, where=target.label)
            require_no_failure(plan, vendor, release.version)
            require_copyable(plan, found.fs, installation, vendor.name)
            for warning in plan.warnings:
                reporter.warn(warning)
            policy = CheckPolicy(run=test, required=require_checks, python=python)
            plan, checks = approve(vendor, plan, wheel, None, policy, reporter)

        result = Hotfix(vendor.package, release.version, plan, left_out, checks)
        if not _has_work(result, vendor, target):
            require_unlocked(vendor.package, writer.files())  # That run may yet roll back.
            return result
        payloads = payloads_for(plan, found.fs, installation)
        applied = [patch.id for patch in plan.having(Outcome.APPLIED)]
        hashes = edit_hashes(vendor, applied, release.version)
        with writer.locked(backup):
            writer.apply(payloads, hashes, backup, planned_on=found.fs)
    files = tuple(payload.path for payload in payloads)
    return replace(result, files=files, backup=backup_path(vendor.package))


def undo_hotfix(vendor: Vendor, container: str, *, reporter: Reporter = SILENT) -> UndoneHotfix:
    """Restore the files that a container had before the package's first hotfix.

    Args:
        vendor: The vendor whose package to restore.
        container: The name or id of a docker or podman container.
        reporter: Receives warnings.

    Raises:
        InputError: The container or its backup cannot be used, or a file has changed since.
        VerificationError: A file differs when it is read back from the container, or a file
            that the hotfix added is still there. The other files are restored then.
        NothingToFixError: The package has no hotfix in this container.
    """
    target = existing_container(container)
    with scratch_folder() as scratch:
        writer = HotfixWriter(target, scratch, reporter)
        backup = read_backup(writer.files(), vendor.package)
        fs = writer.files()
        remaining = [entry for entry in backup.added if fs.file(entry.path)]
        if backup.state == "undone":  # By now, a file with other contents is the user's own.
            remaining = [entry for entry in remaining if entry.is_in_place(fs)]
        left_behind = tuple(entry.path for entry in remaining)
        restored: list[str] = []
        if backup.state != "undone":
            with writer.locked(backup):
                restored = writer.undo(backup)
        elif not left_behind:
            raise NothingToFixError(f"{vendor.package} has no hotfix to undo", where=target.label)
    undone = UndoneHotfix(backup.patches, tuple(restored), left_behind)
    if left_behind:
        raise LeftoversError(undone, target)
    return undone


def _skipping(vendor: Vendor, patch_ids: Collection[str]) -> Vendor:
    """Return the vendor without these patches. Raise if one is unknown, or another needs it."""
    skipped = {vendor.patch(patch_id).id for patch_id in sorted(patch_ids)}
    rest = vendor.without(skipped)
    for patch in rest.patches:
        if needed := skipped.intersection(patch.depends_on):
            raise InputError(
                f"{patch.id} depends on {', '.join(sorted(needed))}",
                where="--skip",
                hint=f"Add --skip {patch.id}, or apply both.",
            )
    return rest


def _has_work(result: Hotfix, vendor: Vendor, target: Container) -> bool:
    """Return False if all fixes are there already. Raise if no patch applies."""
    outcomes = {patch.outcome for patch in result.plan.patches}
    if Outcome.APPLIED not in outcomes:
        if Outcome.ALREADY_APPLIED in outcomes:
            return False
        if result.left_out:
            what = f"copying cannot make the changes of {', '.join(result.left_out)}"
            hint = f"Install the wheel from `wheelmend build {vendor.name} --from {target.label}`."
            raise InputError(what, where=target.label, hint=hint)
    require_fixes(result.plan, vendor, result.version)
    return True
