"""Decides whether a plan may become a wheel."""

from packaging.version import Version

from wheelmend.errors import ErrorKind, NothingToFixError, PatchError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.spec.vendor import Vendor


class Refusal(Exception):  # noqa: N818 (a mix-in; the errors below have the suffix)
    """A base class of the errors that carry the refused plan, so that it can be shown."""

    plan: Plan
    package: str
    version: Version
    is_of_draft = False  # the plan was for specs that are not written, so `rebase` cannot help

    def refusing(self, plan: Plan, vendor: Vendor, version: Version) -> "Refusal":
        """Attach the plan and its release, and return this error."""
        self.plan, self.package, self.version = plan, vendor.package, version
        return self


class FailedPlanError(PatchError, Refusal):
    """Some patches do not fit, or are left behind. Their results say why."""

    def __str__(self) -> str:
        problems = [str(problem) for patch in self.plan.patches for problem in patch.problems]
        return "\n\n".join([*problems, super().__str__()])


class EmptyPlanError(NothingToFixError, Refusal):
    """No patch is left to apply."""


def require_fixes(plan: Plan, vendor: Vendor, version: Version) -> Plan:
    """Return the plan, or raise if a patch failed or no patch applied."""
    require_no_failure(plan, vendor, version)
    if plan.having(Outcome.APPLIED):
        return plan
    release = f"{vendor.package} {version}"
    if all(patch.outcome is Outcome.OUT_OF_RANGE for patch in plan.patches):
        error = _no_patch_in_range(plan, vendor, release)
    else:
        error = _already_fixed(plan, release, version)
    raise error.refusing(plan, vendor, version)


def require_none_left_behind(plan: Plan, vendor: Vendor, version: Version) -> None:
    """Raise if a patch is for an older release, and nothing says why this one does without it."""
    patches = [vendor.patch(result.id) for result in plan.patches if result.left_behind]
    if not patches:
        return
    count = f"{len(patches)} patches are" if len(patches) > 1 else "1 patch is"
    error = FailedPlanError(
        f"{count} left behind on {vendor.package} {version}, so nothing was written",
        kind=ErrorKind.LEFT_BEHIND,
        details="\n".join(f"{patch.id} is for {patch.range}" for patch in patches),
        hint="If this release does not need a patch, add a `[[left_out]]` table to its file, "
        f'with `versions = "=={version.public}"` and a `reason`.',
    )
    raise error.refusing(plan, vendor, version)


def require_accounted_for(empty: EmptyPlanError) -> None:
    """Raise unless a patch says why the release needs no wheel.

    Where many packages are fixed at once, the others' success would hide that this one is not.
    """
    if any(patch.reason or patch.has_fix_already for patch in empty.plan.patches):
        return
    hint = f"{empty.hint} If the package needs none, remove its vendor folder."
    if empty.plan.patches:
        hint = (
            "If this release needs no fix, say so in a `[[left_out]]` table, or name only the "
            "other vendors. Else install a release that the patches cover, or move them here."
        )
    kind = ErrorKind.OUT_OF_RANGE
    error = FailedPlanError(empty.what, kind=kind, details=empty.details, hint=hint)
    error.plan, error.package, error.version = empty.plan, empty.package, empty.version
    error.command = empty.command
    raise error from None


def require_no_failure(plan: Plan, vendor: Vendor, version: Version) -> None:
    """Raise if a patch failed."""
    failed = plan.having(Outcome.FAILED)
    if not failed:
        return
    count = f"{len(failed)} patches do" if len(failed) > 1 else "1 patch does"
    error = FailedPlanError(f"{count} not fit {vendor.package} {version}, so nothing was written")
    raise error.refusing(plan, vendor, version)


def _no_patch_in_range(plan: Plan, vendor: Vendor, release: str) -> EmptyPlanError:
    if plan.patches and all(patch.reason for patch in plan.patches):
        hint = "Each patch says why this release does without it: install the release as it is."
    elif vendor.patches:
        hint = (
            f"It may still have the defects: `wheelmend survey {vendor.name}` shows "
            "which patches would fit it, with wider `versions`."
        )
    else:
        hint = f"Write a patch file, or let `wheelmend capture {vendor.name}` write one."
    return EmptyPlanError(
        f"no patch of {vendor.name} is for {release}, so nothing was written",
        details="\n".join(f"{patch.id} is for {patch.range}" for patch in vendor.patches),
        hint=hint,
    )


def _already_fixed(plan: Plan, release: str, version: Version) -> EmptyPlanError:
    if plan.having(Outcome.ALREADY_APPLIED):
        hint = (
            "If these files were fixed by hand and you want a wheel, build it from the "
            f"untouched release: --version {version.public}."
        )
    else:
        hint = "Upstream made the fixes: install that release as it is."
    unproven = [patch.id for patch in plan.patches if patch.unproven]
    if not unproven:
        return EmptyPlanError(f"{release} has every fix already, so nothing was written", hint=hint)
    caution = f"It may still have a defect: nothing proves {', '.join(unproven)}."
    return EmptyPlanError(
        f"no patch changes {release}, so nothing was written",
        hint=f"{caution} {hint}" if plan.having(Outcome.ALREADY_APPLIED) else caution,
    )
