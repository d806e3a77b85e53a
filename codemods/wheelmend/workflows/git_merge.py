"""Calls git for the three-way merge of lines."""

import subprocess
import tempfile
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.formats.markers import Labels
from wheelmend.formats.text import to_text
from wheelmend.merging.result import MergedLines

_MOST_CONFLICTS = 127  # git exits with the number of conflicts, and with more than this on an error


def line_merge(base: bytes, ours: bytes, theirs: bytes, labels: Labels) -> MergedLines:
    """Merge three versions of a text file with `git merge-file`."""
    versions = {"ours": ours, "base": base, "theirs": theirs}
    command = ["git", "merge-file", "--stdout", "--diff3"]
    for label in labels:
        command += ["-L", label]
    with tempfile.TemporaryDirectory(prefix="wheelmend-merge-") as folder:
        for name, content in versions.items():
            Path(folder, name).write_bytes(content)
        try:
            git = subprocess.run([*command, *versions], cwd=folder, capture_output=True)
        except FileNotFoundError:
            raise InputError("`rebase` needs git", hint="Install git.") from None
    if not 0 <= git.returncode <= _MOST_CONFLICTS:
        raise InputError("`git merge-file` failed", details=to_text(git.stderr).strip())
    return MergedLines(git.stdout, is_clean=git.returncode == 0)
