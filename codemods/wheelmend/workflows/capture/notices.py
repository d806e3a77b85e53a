"""Tell the user what to look at in a patch that was just captured."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from wheelmend.capturing.patch import CapturedPatch
from wheelmend.errors import SpecError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.formats.wording import list_some
from wheelmend.planner.soundness import problems_in
from wheelmend.planner.steps import PatchStep
from wheelmend.progress import Reporter
from wheelmend.spec.patch import Patch
from wheelmend.spec.toml import read_toml
from wheelmend.workflows.capture.uses import imports_lost
from wheelmend.workflows.vendors.load import load_vendors, specs_above
from wheelmend.workflows.vendors.new import VendorFolder


def report_whitespace(
    lines_by_path: Mapping[str, Sequence[int]], reporter: Reporter, *, left_out: bool
) -> None:
    """Say where only whitespace changed, and what becomes of those changes."""
    for path, lines in lines_by_path.items():
        listed = list_some([str(line) for line in lines])
        where = f"{path}, {'line' if len(lines) == 1 else 'lines'} {listed}"
        if left_out:
            reporter.note(f"Leaving out changes of whitespace alone in {where}")
        else:
            reporter.warn(
                f"Only whitespace changed in {where}. --ignore-whitespace leaves that out."
            )


def warn_of_allowed_names(patch: CapturedPatch, reporter: Reporter) -> None:
    """Warn of each name that would fail the patch if the patch did not allow it."""
    for name in patch.undefined:
        reporter.warn(
            f"The edit leaves `{name}` undefined, which fails when that code runs. The patch "
            "lists it in `allow_undefined`. It is better to import or define it, "
            "and capture again with --force."
        )
    for name in patch.redefined:
        reporter.warn(
            f"The edit shadows `{name}` or defines it again. The patch lists it in "
            "`allow_redefined`. If you did not mean that, choose another name, "
            "and capture again with --force."
        )


def warn_of_needless_allowances(patch: Patch, step: PatchStep, reporter: Reporter) -> None:
    """Warn of each name that an amended patch still allows, and no longer needs to."""
    allowed = {
        "allow_undefined": patch.about.allow_undefined,
        "allow_redefined": patch.about.allow_redefined,
    }
    if not any(allowed.values()):
        return
    needed = set()
    for path in step.result.paths:
        if path in step.after and path.endswith(PYTHON_SUFFIXES):
            problems = problems_in(path, step.before.get(path), step.after[path])
            needed |= {getattr(problem, "name", "") for problem in problems}
    for key, names in allowed.items():
        for name in sorted(set(names) - needed):
            reporter.warn(
                f"{patch.file.path} no longer needs `{name}` in `{key}` for this release. "
                "Remove it, so that the name is checked again."
            )


def warn_of_lost_imports(
    old: PatchStep, steps: Mapping[str, PatchStep], reporter: Reporter
) -> None:
    """Warn of each name that an amended patch no longer adds, and that another patch imports."""
    amended = old.result.id
    for patch_id, step in steps.items():
        for name in sorted(imports_lost(step, old, steps[amended])):
            reporter.warn(
                f"{patch_id} imports `{name}`, which {amended} no longer adds. Amend it too."
            )


def warn_of_other_vendors(new: VendorFolder, reporter: Reporter) -> None:
    """Warn if a vendor that is about to be created fixes the same package as another."""
    for specs in filter(None, [new.folder.parent, specs_above()]):
        for other in load_vendors(specs) if specs.is_dir() else ():
            with suppress(SpecError):
                if other.package == new.vendor.package:
                    reporter.warn(
                        f"{new.folder} is a new vendor, but {other.folder} fixes {other.package} "
                        "already. A wheel gets the patches of only one vendor."
                    )


def warn_of_dropped_header(old: bytes, new: bytes, reporter: Reporter) -> None:
    """Say what the author wrote in a patch file that its replacement does not have."""
    try:
        old_keys, new_keys = read_toml(old), read_toml(new)
    except SpecError:
        return
    dropped = []
    for key, value in old_keys.items():
        if key != "edit" and value != new_keys.get(key):
            dropped.append(f'`{key} = "{value}"`' if isinstance(value, str) else f"`{key}`")
    if re.search(rb"(?m)^#", old.partition(b"[[")[0]):
        dropped.append("its comments")
    if dropped:
        reporter.warn(
            f"--force drops from the old patch: {', '.join(dropped)}. --amend keeps a header."
        )
