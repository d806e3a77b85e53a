"""Reads a patch file: the releases that it covers, when it is obsolete, and its edits."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct
from packaging.version import Version

from wheelmend.editing.edit import Alternatives, Edit, Payloads, Text
from wheelmend.errors import SpecError, WheelmendError, did_you_mean, located
from wheelmend.formats.versions import (
    bound_of,
    check_versions,
    clauses,
    covers,
    ranges_of,
    samples_of,
)
from wheelmend.ops.registry import OPERATIONS
from wheelmend.spec.file import SpecFile
from wheelmend.spec.fixed_when import FixedWhen, check_can_fail
from wheelmend.spec.toml import read_toml, to_model

ErrorT = TypeVar("ErrorT", bound=WheelmendError)

_Tables = tuple[dict[str, Any], ...]
_SYNONYMS = {"remove": "delete", "add": "insert", "append": "insert", "wrap": "replace"}


class LeftOut(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The author's decision that some releases do without a patch."""

    versions: Annotated[Alternatives, Meta(description="Those releases: a range, or a list.")]
    reason: Annotated[str, Meta(pattern=r"\S", description="Why they do without it.")]


class PatchFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The top-level keys of a patch file."""

    summary: Annotated[Text, Meta(description="The defect, in one sentence.")]
    versions: Annotated[
        Alternatives,
        Meta(description='The releases to fix: a range such as ">=2.1,<3", or a list.'),
    ]
    local: Annotated[
        Text | None, Meta(description="A glob on upstream's local version, what follows the `+`.")
    ] = None
    upstream: Annotated[Text | None, Meta(description="A link to upstream's report or fix.")] = None
    status: Annotated[
        Literal["pending", "submitted", "backport", "local-only"] | None,
        Meta(description="How the fix stands with upstream."),
    ] = None
    depends_on: Annotated[
        tuple[Text, ...], Meta(description="The ids of the patches to apply before this one.")
    ] = ()
    exact_nesting: Annotated[
        bool,
        Meta(description="An edit without `nested_in` or `depth` is for its scope's own body."),
    ] = False
    allow_undefined: Annotated[
        tuple[Text, ...], Meta(description="Names that the edits may leave undefined.")
    ] = ()
    allow_redefined: Annotated[
        tuple[Text, ...],
        Meta(description="Names and keys that the edits may shadow, define again or repeat."),
    ] = ()
    not_python: Annotated[
        tuple[Text, ...],
        Meta(description="Edited .py files that need not compile, such as templates."),
    ] = ()
    fixed_when: Annotated[
        _Tables, Meta(description="Upstream has its own fix when any of these matches.")
    ] = ()
    left_out: Annotated[
        tuple[LeftOut, ...], Meta(description="The releases that do without this patch, and why.")
    ] = ()
    edit: Annotated[
        _Tables, Meta(min_length=1, description="One `[[edit]]` table per edit, made in order.")
    ]


@dataclass(frozen=True, eq=False)
class Patch:
    """One fix. All of its edits are made, or none.

    Attributes:
        id: The name of the patch file, without `.toml`.
        about: The file's top-level keys.
        fixed_when: The conditions that show that upstream has its own fix.
        file: The patch file, for messages.
    """

    id: str
    about: PatchFile
    fixed_when: tuple[FixedWhen, ...]
    edits: tuple[Edit, ...]
    file: SpecFile

    @property
    def depends_on(self) -> tuple[str, ...]:
        """The ids of the patches that are applied before this one, whatever their names."""
        return self.about.depends_on

    @property
    def range(self) -> str:
        """The releases that the patch is for, in words."""
        versions = " or ".join(ranges_of(self.about.versions))
        local = self.about.local
        return f"{versions}, with a local version like {local}" if local else versions

    def covers(self, version: Version) -> bool:
        """Return whether both `versions` and `local` admit a release, and it is not left out."""
        is_admitted = self.covers_local(version) and covers(self.about.versions, version)
        return is_admitted and not self.why_left_out(version)

    def why_left_out(self, version: Version) -> str | None:
        """Return the reason of the first `[[left_out]]` that names a release, if any does."""
        reasons = (entry.reason for entry in self.about.left_out if covers(entry.versions, version))
        return next(reasons, None)

    def is_for_older(self, version: Version) -> bool:
        """Return whether the patch is for this kind of build, and for a release before this one."""
        public = Version(version.public)
        has_older = any(sample < public for sample in samples_of(self.about.versions))
        return has_older and self.covers_local(version)

    def names(self, version: Version) -> bool:
        """Return whether `versions` spells out a release, as `>=1.0,<=1.2` does two."""
        operators = ("==", ">=", "<=", "~=")
        ends = [end for text in ranges_of(self.about.versions) for end in clauses(text, operators)]
        return any(bound_of(end) == Version(version.public) for end in ends if "*" not in end)

    def covers_local(self, version: Version) -> bool:
        """Return whether `local`, which names a kind of build, admits a release."""
        if not self.about.local:
            return True
        if not version.local:
            return False
        return fnmatchcase(version.local, _normalised_local(self.about.local))

    def edits_for(self, version: Version) -> dict[int, Edit]:
        """Return the edits that are meant for a release, by their number in the file."""
        return {
            number: edit
            for number, edit in enumerate(self.edits, 1)
            if covers(edit.versions, version)
        }

    def line_of(self, number: int) -> int | None:
        """Return the line of the edit with this number."""
        return self.file.line_of("edit", number - 1)

    def place_of(self, number: int) -> str:
        """Return the file and line of the edit with this number, as `path:line`."""
        return f"{self.file.path}:{self.line_of(number)}"

    def locate(self, error: ErrorT, number: int | None = None) -> ErrorT:
        """Point an error at this patch, or at the edit with this number, and return it."""
        if number is None:
            self.file.locate(error)
        else:
            self.file.locate(error, "edit", number - 1)
            error.locate(edit=number, op=self.edits[number - 1].op)
        return error.locate(patch=self.id)


def read_patch(patch_id: str, file: SpecFile, payloads: Payloads) -> Patch:
    """Read and validate a patch file. `payloads` are the files of the vendor folder."""
    with located(patch=patch_id, spec_file=file.path):
        document = read_toml(file.data)
        with file.locating():
            about = to_model(document, PatchFile)
            with located(key="versions"):
                check_versions(about.versions)
        for index, entry in enumerate(about.left_out):
            with file.locating("left_out", index), located(key="versions"):
                check_versions(entry.versions)
        edits = []
        for index, table in enumerate(about.edit):
            with located(edit=index + 1), file.locating("edit", index):
                edit = read_edit(table)
                if about.exact_nesting:
                    edit = edit.with_exact_nesting()
                with located(op=edit.op):
                    edit.check(payloads)
            edits.append(edit)
        conditions = []
        for index, table in enumerate(about.fixed_when):
            with file.locating("fixed_when", index):
                condition = to_model(table, FixedWhen)
                condition.validate()
                check_can_fail(condition, edits, payloads)
            conditions.append(condition)
    return Patch(patch_id, about, tuple(conditions), tuple(edits), file)


def read_edit(table: Mapping[str, Any]) -> Edit:
    """Check the keys of one `[[edit]]` table, and return it as its operation."""
    op = table.get("op")
    if not isinstance(op, str) or op not in OPERATIONS:
        raise _unknown_operation(op)
    operation = OPERATIONS[op]
    keys = {key: value for key, value in table.items() if key != "op"}
    with located(op=op):
        for key in keys:
            if key in PatchFile.__struct_fields__ and key not in operation.__struct_fields__:
                hint = "It belongs to the patch: move it above the first `[[...]]`."
                raise SpecError(f"unknown key `{key}`", key=key, hint=hint)
        edit = to_model(keys, operation)
        with located(key="versions"):
            check_versions(edit.versions)
    return edit


def _unknown_operation(op: object) -> SpecError:
    what = "the key `op` is missing" if op is None else f"unknown operation `{op}` in `op`"
    suggestion = did_you_mean(_SYNONYMS.get(str(op), str(op).lower()), OPERATIONS)
    hint = suggestion or f"The operations are {', '.join(OPERATIONS)}."
    return SpecError(what, key="op", hint=hint)


def _normalised_local(glob: str) -> str:
    """Return a glob on local versions in the spelling that PEP 440 gives those versions."""
    return glob.lower().removeprefix("+").replace("-", ".").replace("_", ".")
