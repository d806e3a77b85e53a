"""Refuses a `[[fixed_when]]` that asks for no more than one of its patch's edits needs.

Such a condition matches every release that the patch fits, so the patch would never apply.
"""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import libcst as cst

from wheelmend.editing.edit import Edit, Payloads, alternatives
from wheelmend.editing.globs import matching
from wheelmend.editing.placement import PlacingEdit
from wheelmend.errors import SpecError
from wheelmend.formats.diffs.reader import parse_diff
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.ops.backport import Backport
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.put_file import PutFile
from wheelmend.ops.transform import Transform
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.tree import Place
from wheelmend.spec.fixed_when import FixedWhen


def check_can_fail(condition: FixedWhen, edits: Sequence[Edit], payloads: Payloads) -> None:
    """Raise SpecError if the condition matches wherever these edits apply."""
    if condition.absent:
        return
    for edit in edits:
        # An edit for some releases says nothing about the others, unless no edit is for those.
        is_always_made = not edit.versions or all(one.versions == edit.versions for one in edits)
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
    is_optional = getattr(edit, "missing_ok", False) and not is_alone
    if is_optional and isinstance(edit, DeleteFile):
        return False
    needed_files = _needed_files(edit, payloads)
    if not any(_covers_files(alternatives(condition.file), paths) for paths in needed_files):
        return False
    if condition.scope and not _covers_scopes(alternatives(condition.scope), _needed_scopes(edit)):
        return False
    needed = [] if is_optional else _needed_code(edit)
    if condition.text and not any(all(condition.text in one for one in texts) for texts in needed):
        return False
    return all(
        any(_covers_code(wanted, texts) for texts in needed)
        for wanted in condition.required_patterns()
    )


def _needed_files(edit: Edit, payloads: Payloads) -> list[Sequence[str]]:
    """Return lists of paths or globs. The edit needs a file from each list."""
    if isinstance(edit, ApplyDiff):
        diffs = parse_diff(payloads[edit.source], strip=edit.strip, prefix=edit.prefix)
        paths = [diff.old for diff in diffs if diff.old]
        return [[path] for path in paths if not _covers_files(edit.exclude, [path])]
    if isinstance(edit, PutFile) and not edit.replaces:
        return []
    if isinstance(edit, Backport) and not (edit.overwrite or edit.definition):
        return []
    return [alternatives(getattr(edit, "file", "*.dist-info/METADATA"))]


def _needed_scopes(edit: Edit) -> list[ScopePath]:
    """Return the scopes of which the edit needs one."""
    if isinstance(edit, Backport) and edit.definition:
        definition = ScopePath.parse(edit.definition)
        return [definition if edit.overwrite else definition.parent]
    return [ScopePath.parse(text) for text in alternatives(getattr(edit, "scope", None)) or [""]]


def _needed_code(edit: Edit) -> list[Sequence[str]]:
    """Return lists of patterns or texts. The edit needs to find one from each list."""
    keys = ["match", "within", "follows", "precedes"]
    if isinstance(edit, PlacingEdit):
        keys += ["before", "after"]
    lists = [alternatives(getattr(edit, key, None)) for key in keys]
    return [texts for texts in lists if texts]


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
        return any(path.startswith(edit.file) for path in alternatives(condition.file))
    files = alternatives(getattr(edit, "file", None))
    if not any(matching(glob, alternatives(condition.file)) for glob in files):
        return False
    if isinstance(edit, Backport | Transform):
        return True
    words = [
        name for text in alternatives(condition.scope) for name, _ in ScopePath.parse(text).steps
    ]
    for patterns in condition.required_patterns():
        words += [word for pattern in patterns for word in pattern.words or [str(pattern)]]
    words += alternatives(condition.text)
    return any(word in getattr(edit, "code", "") for word in words)
