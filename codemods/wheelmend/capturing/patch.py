"""From changed files to a patch file that is proven to give those files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.metadata import capture_entry_points, capture_metadata
from wheelmend.capturing.patch_text import patch_text
from wheelmend.capturing.python_file import capture_python
from wheelmend.capturing.text import capture_text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.planning import plan
from wheelmend.planner.soundness import problems_in
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.spec.vendor import Vendor

_BLUNT_OPS = ("replace_text", "put_file", "delete_file")
_VERSIONED_FOLDER = re.compile(r"^[^/]+(?=\.(dist-info|data)/)")
_MOST_TEXT_EDITS = 20  # of a file that is not Python; with more, the new file is easier to review


@dataclass(frozen=True)
class CapturedPatch:
    """A patch file's text, and the files that go beside it, by their path in the vendor folder.

    `fallbacks` says, by path in the wheel, why an edit there is not structural. `reworded` are the
    metadata files that come out with the same meaning, but not with the same bytes.
    """

    text: str
    edits: tuple[Table, ...]
    payloads: Mapping[str, bytes]
    executables: frozenset[str]
    fallbacks: Mapping[str, str]
    undefined: tuple[str, ...]
    reworded: tuple[str, ...]

    @property
    def structural(self) -> int:
        return sum(edit["op"] not in _BLUNT_OPS for edit in self.edits)


def capture_patch(
    patch_id: str,
    about: Mapping[str, Any],
    version: Version,
    files: Mapping[str, bytes],
    changes: Changes,
) -> CapturedPatch:
    """`about` holds the patch's top-level keys. The result has been replayed on `files`."""
    return on_a_deep_stack(lambda: _Capture(patch_id, files, changes).run(about, version))


@dataclass
class _Capture:
    patch_id: str
    files: Mapping[str, bytes]
    changes: Changes
    edits: list[Table] = field(default_factory=list)
    payloads: dict[str, bytes] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    fallbacks: dict[str, str] = field(default_factory=dict)
    expected: dict[str, bytes | None] = field(default_factory=dict)

    def run(self, about: Mapping[str, Any], version: Version) -> CapturedPatch:
        changed = self.changes.files
        self._check_that_the_changes_would_run()
        undefined = sorted(
            {name for path, new in changed.items() for name in self._undefined(path, new)}
        )
        # Deletions go first: a new file may take the name of a folder that was there.
        for path in sorted(changed, key=lambda path: (changed[path] is not None, path)):
            self._capture(path, changed[path])
        if not self.edits:
            raise NothingToFixError("nothing differs from upstream, so there is nothing to capture")
        keys = {**about, **({"allow_undefined": undefined} if undefined else {})}
        captured = CapturedPatch(
            patch_text(keys, self.edits),
            tuple(self.edits),
            self.payloads,
            frozenset(self.executables),
            self.fallbacks,
            tuple(undefined),
            tuple(path for path, new in changed.items() if self.expected.get(path) != new),
        )
        self._replay(captured, version)
        return captured

    def _check_that_the_changes_would_run(self) -> None:
        edited = Workspace(self.files, changes=dict(self.changes.files))
        if hidden := next(hidden_edits(edited, self.changes.files), None):
            path, problem = hidden
            hint = "Delete that file too, with any extension linked to it, or make the edit there."
            raise InputError(problem.what, where=path, hint=hint)

    def _undefined(self, path: str, new: bytes | None) -> list[str]:
        if not new or not path.endswith(PYTHON_SUFFIXES):
            return []
        problems = problems_in(path, self.files.get(path), new, ())
        names = [re.search(r"`(.+)` undefined", problem.what) for problem in problems]
        for problem, name in zip(problems, names, strict=True):
            if name is None:
                hint = "Mend it, and capture again."
                raise InputError(problem.what, where=path, details=problem.details, hint=hint)
        return [name[1] for name in names if name]

    def _capture(self, path: str, new: bytes | None) -> None:
        draft = None if path in self.changes.executable else self._draft(path, new)
        self.expected[path] = draft.source if draft and draft.edits else new
        if draft is None:
            self.edits.append(self._whole_file(path, new))
        elif not draft.edits:
            del self.expected[path]
        else:
            glob = _VERSIONED_FOLDER.sub("*", path)
            self.edits += [
                {**edit, "file": glob} if "file" in edit else edit for edit in draft.edits
            ]
            if any(edit["op"] in _BLUNT_OPS for edit in draft.edits):
                is_python = path.endswith(PYTHON_SUFFIXES)
                reason = (
                    "for comments, layout or code that no pattern names"
                    if is_python
                    else "it is not Python"
                )
                self.fallbacks[path] = f"replace_text: {reason}"

    def _draft(self, path: str, new: bytes | None) -> Draft | None:
        start = Draft(path, Workspace(self.files))
        if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", path):
            return capture_entry_points(start, new)
        if new is None or path not in self.files:
            return None
        if re.fullmatch(r"[^/]+\.dist-info/METADATA", path):
            return capture_metadata(start, new)
        if path.endswith(PYTHON_SUFFIXES):
            return capture_python(start, new) or capture_text(start, new)
        draft = capture_text(start, new)
        return draft if draft and len(draft.edits) <= _MOST_TEXT_EDITS else None

    def _whole_file(self, path: str, new: bytes | None) -> Table:
        if new is None:
            self.fallbacks[path] = "delete_file: it was deleted"
            return {"op": "delete_file", "file": _VERSIONED_FOLDER.sub("*", path)}
        source = f"files/{self.patch_id}/{path}"
        self.payloads[source] = new
        table: Table = {"op": "put_file", "file": path, "source": source}
        if path in self.changes.executable:
            table["executable"] = self.changes.executable[path]
        if table.get("executable"):
            self.executables.add(source)
        reason = "it is new"
        if path in self.files:
            table["replaces"] = sha256(self.files[path]).hexdigest()
            is_mode = "executable" in table
            reason = (
                "its mode changed"
                if is_mode
                else "it is binary, rewritten, or has other line endings"
            )
        self.fallbacks[path] = f"put_file: {reason}"
        return table

    def _replay(self, captured: CapturedPatch, version: Version) -> None:
        spec = {f"{self.patch_id}.toml": captured.text.encode(), **captured.payloads}
        result = plan(
            Vendor("", spec, captured.executables), version, self.files, ignore_ranges=True
        )
        problems = [str(problem) for problem in result.patches[0].problems]
        wrong = [
            path
            for path in sorted({*self.expected, *result.changes})
            if result.changes.get(path, self.files.get(path)) != self.expected.get(path)
        ]
        if problems or wrong:
            raise PatchError(
                "the captured patch does not give the edited files again, so it was not written",
                details="\n".join(problems or wrong),
                hint="Capture the other files alone, and give these a `put_file` or `apply_diff`.",
            )
