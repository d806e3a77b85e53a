"""Tell the user what to look at in a patch that was just captured."""

import re
from collections.abc import Mapping, Sequence

from wheelmend.capturing.patch import CapturedPatch
from wheelmend.errors import SpecError
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter
from wheelmend.spec.toml import read_toml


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
            "lists it in `allow_undefined`. It is better to fix its uses and capture again."
        )
    for name in patch.redefined:
        reporter.warn(
            f"The edit shadows `{name}` or defines it again. The patch lists it in "
            "`allow_redefined`. If you did not mean that, choose another name and capture again."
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
