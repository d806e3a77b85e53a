"""The version of a mended wheel: `UPSTREAM+mend.REVISION.hDIGEST`."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from wheelmend.formats.filename import WheelName
from wheelmend.formats.paths import installed_path, rename_top
from wheelmend.formats.versions import with_local_suffix
from wheelmend.wheels.changes import Change
from wheelmend.wheels.reader import Wheel, data_folder_of

_GENERATED_FILES = (".dist-info/METADATA", ".dist-info/entry_points.txt")


def mended_name(name: WheelName, digest: str, *, revision: int, keep_version: bool) -> WheelName:
    """Return the mended wheel's name, which installers sort above upstream's."""
    if keep_version:
        number = int(re.split(r"\D", name.build, maxsplit=1)[0] or 0)
        return replace(name, build=f"{number + revision}mend.h{digest}")
    # Without the `h`, a digest of digits alone would lose its leading zeros.
    return replace(name, version=with_local_suffix(name.version, f"mend.{revision}.h{digest}"))


def digest_of(
    upstream: Wheel, changes: Mapping[str, Change], source_changes: Mapping[str, bytes | None]
) -> str:
    """Return eight hex digits that depend on the changes, and not on how upstream was built."""
    unversioned = {upstream.dist_info: ".dist-info", data_folder_of(upstream): ".data"}
    facts: dict[str, object] = {}
    for path, content in source_changes.items():
        # No path in a wheel starts with `..`.
        facts[f"../{path}"] = None if content is None else hashlib.sha256(content).hexdigest()
    for path, change in changes.items():
        key = rename_top(installed_path(path), unversioned)
        new_content: object = change.after.sha256 if change.after else None
        if key in _GENERATED_FILES and change.content is not None:
            # Each build backend lays these out in its own way, so only the edited lines count.
            new_content = _edited_lines(upstream.get(path, b""), change.content)
        facts[key] = [new_content, _new_mode(change)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]


def _new_mode(change: Change) -> bool | None:
    """Return the file's execute bit if the change sets or clears it, and None otherwise."""
    was_executable = change.before is not None and change.before.executable
    if change.after is None or change.after.executable == was_executable:
        return None
    return change.after.executable


def _edited_lines(old: bytes, new: bytes) -> list[list[str]]:
    """Return the removed lines and the added lines, each sorted."""
    removed = _lines(old) - _lines(new)
    added = _lines(new) - _lines(old)
    return [sorted(removed.elements()), sorted(added.elements())]


def _lines(document: bytes) -> Counter[str]:
    """Count the lines, each without white space and prefixed with its `[section]`, if any."""
    lines: Counter[str] = Counter()
    section = ""
    for raw in document.splitlines():
        line = b"".join(raw.split()).decode("latin-1")
        if line.startswith("[") and line.endswith("]"):
            section = line
        elif line:
            lines[section + line] += 1
    return lines
