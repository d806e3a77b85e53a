"""Turn changed files into a patch, and replay the patch to prove that it gives those files."""

import re
import shlex
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Draft, Table, workspace_on
from wheelmend.capturing.metadata import capture_entry_points, capture_metadata
from wheelmend.capturing.patch_text import patch_text
from wheelmend.capturing.python_file import (
    Edits,
    MapFiles,
    as_input_error,
    capture_python_files,
)
from wheelmend.capturing.text import capture_text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.formats.paths import installed_path
from wheelmend.formats.selection import Selection
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.series import Series
from wheelmend.planner.soundness import RedefinedNameError, UndefinedNameError, problems_in
from wheelmend.planner.verdict import FailedPlanError, require_no_failure
from wheelmend.progress import SILENT, Reporter
from wheelmend.spec.toml import spec_text
from wheelmend.spec.vendor import Vendor

_FALLBACK_OPS = ("replace_text", "put_file", "delete_file")
_VERSIONED_FOLDER = re.compile(r"^[^/]+(?=\.(dist-info|data)/)")
_MAX_TEXT_EDITS = 20  # of a file that is not Python; with more, the new file is easier to review


@dataclass(frozen=True)
class CapturedPatch:
    """A generated patch, before it is written to a vendor folder.

    Attributes:
        data: The patch file.
        payloads: The files that `put_file` edits copy, by their path in the vendor folder.
        fallbacks: For each path in the wheel with an edit that is not structural, the reason.
        reworded: The metadata files that the patch gives the same meaning but other bytes.
        expected: The files that the edits must give.
    """

    data: bytes = b""
    edits: tuple[Table, ...] = ()
    payloads: Mapping[str, bytes] = field(default_factory=dict)
    executables: frozenset[str] = frozenset()
    fallbacks: Mapping[str, str] = field(default_factory=dict)
    undefined: tuple[str, ...] = ()
    redefined: tuple[str, ...] = ()
    reworded: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    expected: Mapping[str, bytes | None] = field(default_factory=dict, repr=False)

    @property
    def text(self) -> str:
        """The text of the patch file."""
        return spec_text(self.data)

    @property
    def structural(self) -> int:
        """The number of edits that work on syntax, not on text or whole files."""
        return sum(edit["op"] not in _FALLBACK_OPS for edit in self.edits)

    def files(self, patch_id: str) -> dict[str, bytes]:
        """Return the files to write, by their path in the vendor folder."""
        # The patch file comes last, so that it never names a file that is not written yet.
        return {**self.payloads, f"{patch_id}.toml": self.data}

    def added_to(self, vendor: Vendor, patch_id: str) -> Vendor:
        """Return the vendor as it will be once the patch is written."""
        return vendor.with_files(self.files(patch_id), executables=self.executables)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to capture, whatever the changes are.

    Attributes:
        map_files: Runs the work on each changed Python file, which takes most of the time.
    """

    selection: Selection = field(default_factory=Selection)
    allow_undefined: Container[str] = ()
    allow_redefined: Container[str] = ()
    reporter: Reporter = SILENT
    map_files: MapFiles = map


def draft_patch(
    patch_id: str,
    about: Mapping[str, Any],
    files: Mapping[str, bytes],
    changes: Changes,
    options: Options,
    *,
    before_build: bool = False,
    first: CapturedPatch = CapturedPatch(),
) -> CapturedPatch:
    """Return a patch that should make the changes. Only `replay` proves that it does.

    Args:
        patch_id: The id of the patch, which names the folder of its payloads.
        about: The top-level keys of the patch, such as `summary` and `versions`.
        files: The files before the changes, by their path.
        before_build: Whether the files are a project's, and not a wheel's.
        first: The patch's `before_build` edits, if it has any.

    Raises:
        InputError: A changed file does not compile, or Python would not import it.
        NothingToFixError: Nothing differs.
    """
    if not before_build:
        for path, problem in hidden_edits(workspace_on(changes.over(files)), changes.files):
            hint = "Delete that file too, with any extension linked to it, or make the edit there."
            raise as_input_error(problem, path, hint=hint)
    python = capture_python_files(files, changes, options.map_files)
    builder = _PatchBuilder(patch_id, files, changes, python)
    builder.run()
    flag = {"before_build": True} if before_build else {}
    edits = (*first.edits, *({"op": edit["op"], **flag, **edit} for edit in builder.edits))
    if not edits:
        raise NothingToFixError("nothing differs from upstream, so there is nothing to capture")
    allowed = _allowances(files, {path: changes.files[path] for path in python}, options, first)
    keys = {**about, **{key: names for key, names in allowed.items() if names}}
    expected = builder.expected
    return CapturedPatch(
        data=patch_text(keys, edits).encode(),
        edits=edits,
        payloads={**first.payloads, **builder.payloads},
        executables=first.executables | builder.executables,
        fallbacks={**first.fallbacks, **builder.fallbacks},
        undefined=tuple(allowed["allow_undefined"]),
        redefined=tuple(allowed["allow_redefined"]),
        reworded=tuple(path for path, new in changes.files.items() if expected.get(path) != new),
        expected=expected,
    )


def _allowances(
    files: Mapping[str, bytes],
    edited: Mapping[str, bytes | None],
    options: Options,
    first: CapturedPatch,
) -> dict[str, list[str]]:
    """Return the names that the user allows and that the edited Python files need, by their key."""
    undefined, redefined = set(first.undefined), set(first.redefined)
    for path, new in edited.items() if options.allow_undefined or options.allow_redefined else ():
        for problem in problems_in(path, files.get(path), new or b""):
            if isinstance(problem, UndefinedNameError) and problem.name in options.allow_undefined:
                undefined.add(problem.name)
            if isinstance(problem, RedefinedNameError) and problem.name in options.allow_redefined:
                redefined.add(problem.name)
    return {"allow_undefined": sorted(undefined), "allow_redefined": sorted(redefined)}


def require_sound(series: Series) -> None:
    """Raise if the finished files of new or amended patches have a problem, as a build would."""
    plan = series.finish()
    problems = [problem for result in plan.patches for problem in result.problems]
    names = [
        error for error in problems if isinstance(error, UndefinedNameError | RedefinedNameError)
    ]
    if names:
        options = dict.fromkeys(
            f"--allow-{'undefined' if isinstance(error, UndefinedNameError) else 'redefined'} "
            f"{shlex.quote(error.name)}"
            for error in names
        )
        raise InputError(
            "the changes leave a name undefined or define it again, so nothing was written",
            kind=names[0].kind,
            details="\n".join(
                f"{error.patch}, {error.path}: {error.what}\n{error.details}" for error in names
            ),
            hint=f"Mend that. Or, if it is as it should be, add: {' '.join(options)}",
        )
    try:
        require_no_failure(plan, series.vendor, series.release.version)
    except FailedPlanError as error:
        error.what = "the patches do not build together, so nothing was written"
        error.is_of_draft = True
        raise


def replay(patch_id: str, captured: CapturedPatch, series: Series) -> Series:
    """Read a patch back from its text and apply it. Raise unless it gives the expected files."""
    vendor, expected = captured.added_to(series.vendor, patch_id), captured.expected
    series, step = series.with_vendor(vendor).apply(vendor.patch(patch_id))
    wrong = [
        path
        for path in sorted({*expected, *step.result.paths})
        if step.after.get(path) != expected.get(path, step.before.get(path))
    ]
    if step.result.problems or wrong:
        raise PatchError(
            "the captured patch does not give the edited files again, so it was not written",
            details="\n".join(map(str, step.result.problems or wrong)),
            hint="Capture the other files alone, and give these a `put_file` or `apply_diff`.",
        )
    return series


@dataclass
class _PatchBuilder:
    """Collects the edits of one patch, file by file."""

    patch_id: str
    files: Mapping[str, bytes]
    changes: Changes
    python: Mapping[str, Edits]
    edits: list[Table] = field(default_factory=list)
    payloads: dict[str, bytes] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    fallbacks: dict[str, str] = field(default_factory=dict)
    expected: dict[str, bytes | None] = field(default_factory=dict)

    def run(self) -> None:
        """Capture each changed file."""
        changed = self.changes.files
        # Deletions go first: a new file may take the name of a folder that was there.
        deleted = sorted(path for path in changed if changed[path] is None)
        written = sorted(path for path in changed if changed[path] is not None)
        for path in (*deleted, *written):
            self._capture(path, changed[path])

    def _capture(self, path: str, new: bytes | None) -> None:
        """Add the edits of one file. `new` is None if the file was deleted."""
        draft = None
        if path not in self.changes.executable:  # only `put_file` can change a mode
            draft = self._draft(path, new)
        if draft is None:
            self.edits.append(self._whole_file(path, new))
            self.expected[path] = new
            return
        if not draft.edits:  # a metadata file that still means the same
            return
        self.expected[path] = draft.source
        glob = _VERSIONED_FOLDER.sub("*", installed_path(path))
        for edit in draft.edits:
            self.edits.append({**edit, "file": glob} if "file" in edit else edit)
        if any(edit["op"] in _FALLBACK_OPS for edit in draft.edits):
            if path.endswith(PYTHON_SUFFIXES):
                reason = "for comments, layout or code that no pattern names"
            else:
                reason = "it is not Python"
            self.fallbacks[path] = f"replace_text: {reason}"

    def _draft(self, path: str, new: bytes | None) -> Draft | None:
        """Return the edits inside one file, or None if it must be written or deleted whole."""
        start = Draft(path, workspace_on(self.files))
        if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", path):
            return capture_entry_points(start, new)
        if new is None or path not in self.files:
            return None
        if re.fullmatch(r"[^/]+\.dist-info/METADATA", path):
            return capture_metadata(start, new)
        if path in self.python:
            edits = self.python[path]
            return None if edits is None else Draft(path, Workspace({path: new}), edits)
        draft = capture_text(start, new)
        return draft if draft and len(draft.edits) <= _MAX_TEXT_EDITS else None

    def _whole_file(self, path: str, new: bytes | None) -> Table:
        """Return a `put_file` or `delete_file` edit, and record why it was needed."""
        if new is None:
            self.fallbacks[path] = "delete_file: it was deleted"
            glob = _VERSIONED_FOLDER.sub("*", installed_path(path))
            digest = sha256(self.files[path]).hexdigest()
            return {"op": "delete_file", "file": glob, "sha256": digest}
        source = f"files/{self.patch_id}/{path}"
        self.payloads[source] = new
        table: Table = {"op": "put_file", "file": installed_path(path), "source": source}
        if path in self.changes.executable:
            table["executable"] = self.changes.executable[path]
        if table.get("executable"):
            self.executables.add(source)
        reason = "it is new"
        if path in self.files:
            table["replaces"] = sha256(self.files[path]).hexdigest()
            if "executable" in table:
                reason = "its mode changed"
            else:
                reason = "it is binary, rewritten, or has other line endings"
        self.fallbacks[path] = f"put_file: {reason}"
        return table
