"""`[[fixed_when]]`: a condition that shows that upstream has its own fix."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

import libcst as cst
from msgspec import Meta, Struct, structs

from wheelmend.editing.code_edit import Scopes, check_location, patterns_in
from wheelmend.editing.edit import Alternatives, Edit, Files, Payloads, Text, alternatives
from wheelmend.editing.globs import matching
from wheelmend.editing.placement import PlacingEdit
from wheelmend.editing.search import find_regions, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.ops.backport import Backport
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.put_file import PutFile
from wheelmend.ops.transform import Transform
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.tree import Place


class FixedWhen(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Matches when the file and the scope exist, and all else that is given holds in them."""

    file: Files
    scope: Scopes = None
    match: Annotated[Alternatives | None, Meta(description="A pattern that is there.")] = None
    all_of: Annotated[
        tuple[Alternatives, ...],
        Meta(description="Patterns that are all there. An entry can be a list of alternatives."),
    ] = ()
    absent: Annotated[Alternatives | None, Meta(description="A pattern that is not there.")] = None
    text: Annotated[
        Text | None, Meta(description="Literal text that is in the file, of any type.")
    ] = None
    check: Annotated[
        bool,
        Meta(description="If false, skip the patch's check: upstream's fix has another shape."),
    ] = True

    @property
    def files(self) -> Sequence[str]:
        """The paths and globs that the condition reads."""
        return alternatives(self.file)

    def validate(self) -> None:
        """Raise SpecError if the condition is invalid."""
        check_location(self.file, self.scope)
        required, unwanted = self.required_patterns(), patterns_in(self, "absent")
        if unwanted and not required:
            raise SpecError(
                "`absent` needs `match`: that code is gone does not show that it was fixed",
                key="absent",
                hint="Add a `match` for the code that upstream has instead.",
            )

    def holds(self, upstream: Workspace) -> bool:
        """Return whether upstream's files meet the condition."""
        paths = upstream.existing(self.files)
        if self.text:
            paths = [path for path in paths if self.text.encode() in upstream.read(path)]
        required, unwanted = self.required_patterns(), patterns_in(self, "absent")
        if not paths:
            return False
        if not self.scope and not required:
            return True
        clues = required[0] if required else []
        try:
            regions = find_regions(upstream, paths, alternatives(self.scope), clues)
        except PatchError:
            return False  # the edits will say what is wrong with the file or the scope
        for region in regions:
            has_required = all(search([region], wanted) for wanted in required)
            if has_required and not search([region], unwanted):
                return True
        return False

    def required_patterns(self) -> list[list[Pattern]]:
        """Return lists of alternative patterns. One pattern of each list must be there."""
        groups = [patterns_in(self, "match")]
        with located(key="all_of"):
            for entry in self.all_of:
                groups.append([Pattern.parse(text) for text in alternatives(entry)])
        return [group for group in groups if group]


def check_can_fail(condition: FixedWhen, edits: Sequence[Edit], payloads: Payloads) -> None:
    """Raise SpecError if the condition matches wherever these edits apply.

    It would match every release that the patch fits, so the patch would never apply.
    """
    if condition.absent:
        return
    for edit in edits:
        # An edit for some releases says nothing about the others, unless no edit is for those.
        is_always_made = not edit.versions or all(
            other.versions == edit.versions for other in edits
        )
        if is_always_made and _needs_all_of(edit, condition, payloads, is_alone=len(edits) == 1):
            asks_for_code = condition.required_patterns() or condition.text
            asked = "code that the patch needs" if asks_for_code else "place that the patch edits"
            raise SpecError(
                f"it names only the {asked}, so it matches the broken code too",
                hint="Give it a `match` for code that only upstream's fix has.",
            )
        if _may_provide(edit, condition):
            return  # a later edit may need this edit's code, and not upstream's


def _needs_all_of(edit: Edit, condition: FixedWhen, payloads: Payloads, *, is_alone: bool) -> bool:
    """Return whether the edit applies only to files that meet the condition."""
    is_optional = structs.asdict(edit).get("missing_ok") and not is_alone
    if is_optional and isinstance(edit, DeleteFile):
        return False
    needed_files = _needed_files(edit, payloads)
    if not any(_covers_files(condition.files, paths) for paths in needed_files):
        return False
    if condition.scope and not _covers_scopes(alternatives(condition.scope), _needed_scopes(edit)):
        return False
    needed = [] if is_optional else _needed_code(edit)
    if condition.text and not any(
        all(condition.text in text for text in texts) for texts in needed
    ):
        return False
    return all(
        any(_covers_code(wanted, texts) for texts in needed)
        for wanted in condition.required_patterns()
    )


def _needed_files(edit: Edit, payloads: Payloads) -> list[Sequence[str]]:
    """Return lists of paths or globs. The edit needs a file from each list."""
    if isinstance(edit, ApplyDiff):
        return [[diff.old] for diff in edit.diffs(payloads) if diff.old]
    if isinstance(edit, PutFile) and not edit.replaces:
        return []
    if isinstance(edit, Backport) and not (edit.overwrite or edit.definition):
        return []
    return [edit.files]


def _needed_scopes(edit: Edit) -> list[ScopePath]:
    """Return the scopes of which the edit needs one."""
    if isinstance(edit, Backport) and edit.definition:
        definition = ScopePath.parse(edit.definition)
        return [definition if edit.overwrite else definition.parent]
    return [ScopePath.parse(text) for text in edit.scopes or [""]]


def _needed_code(edit: Edit) -> list[Sequence[str]]:
    """Return lists of patterns or texts. The edit needs to find one from each list."""
    keys = ["match", "within", "follows", "precedes"]
    if isinstance(edit, PlacingEdit):
        keys += ["before", "after"]
    given = structs.asdict(edit)
    return [alternatives(given[key]) for key in keys if given.get(key)]


def _covers_files(globs: Iterable[str], paths: Sequence[str]) -> bool:
    covered = {path for glob in globs for path in matching(glob, paths)}
    return covered == set(paths)


def _covers_scopes(texts: Sequence[str], needed: Iterable[ScopePath]) -> bool:
    """Return whether each needed scope is one of those in `texts`, or inside one."""
    return all(any(_contains(ScopePath.parse(text), scope) for text in texts) for scope in needed)


def _contains(outer: ScopePath, inner: ScopePath) -> bool:
    if len(outer.steps) > len(inner.steps):
        return False
    for depth, (name, qualifier) in enumerate(outer.steps):
        inner_name, inner_qualifier = inner.steps[depth]
        if not fnmatchcase(inner_name, name) or qualifier not in (None, inner_qualifier):
            return False
    return True


def _covers_code(wanted: Sequence[Pattern], texts: Iterable[str]) -> bool:
    """Return whether one of the wanted patterns is found in each of the texts."""
    return all(any(_is_part_of(pattern, text) for pattern in wanted) for text in texts)


def _is_part_of(pattern: Pattern, text: str) -> bool:
    if str(pattern) == text.strip():
        return True
    try:
        snippet = Pattern.parse(text).snippet
    except SpecError:
        return False  # the text of a `replace_text` need not be code
    if snippet.form is not Form.STATEMENTS:
        return False
    return bool(pattern.find(Place(cst.Module(body=snippet.nodes))))


def _may_provide(edit: Edit, condition: FixedWhen) -> bool:
    """Return whether the edit may itself write what the condition asks for."""
    if isinstance(edit, ApplyDiff):
        return True
    if isinstance(edit, PutFile):
        return any(path.startswith(edit.file) for path in condition.files)
    if not any(matching(glob, condition.files) for glob in edit.files):
        return False
    if isinstance(edit, Backport | Transform):
        return True
    words = [
        name for text in alternatives(condition.scope) for name, _ in ScopePath.parse(text).steps
    ]
    for patterns in condition.required_patterns():
        words += [word for pattern in patterns for word in pattern.words or [str(pattern)]]
    words += alternatives(condition.text)
    return any(word in structs.asdict(edit).get("code", "") for word in words)
