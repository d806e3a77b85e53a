"""A patch file: which releases it covers, when it is obsolete, and its edits."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from packaging.version import Version

from wheelmend.editing.edit import Edit, Payloads, Text, in_key
from wheelmend.errors import SpecError, did_you_mean
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.ops.registry import OPERATIONS
from wheelmend.spec.fixed_when import FixedWhen
from wheelmend.spec.toml import located, read_toml, to_model

_Tables = tuple[dict[str, Any], ...]
_SYNONYMS = {"remove": "delete", "add": "insert", "append": "insert", "wrap": "replace"}


class PatchFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The top-level keys of a patch file."""

    summary: Annotated[Text, Meta(description="The defect, in one sentence.")]
    versions: Annotated[Text, Meta(description='The releases to fix, such as ">=2.1,<3".')]
    local: Annotated[
        Text | None, Meta(description="A glob on upstream's local version, what follows the `+`.")
    ] = None
    upstream: Annotated[Text | None, Meta(description="A link to upstream's report or fix.")] = None
    status: Annotated[
        Literal["pending", "submitted", "backport", "local-only"] | None,
        Meta(description="How the fix stands with upstream."),
    ] = None
    allow_undefined: Annotated[
        tuple[Text, ...], Meta(description="Names that the edits may leave undefined.")
    ] = ()
    fixed_when: Annotated[
        _Tables, Meta(description="Upstream has its own fix when any of these matches.")
    ] = ()
    edit: Annotated[
        _Tables, Meta(min_length=1, description="One `[[edit]]` table per edit, made in order.")
    ]


@dataclass(frozen=True, eq=False)
class Patch:
    """One fix: all of its edits are made, or none."""

    id: str
    about: PatchFile
    fixed_when: tuple[FixedWhen, ...]
    edits: tuple[Edit, ...]

    @property
    def range(self) -> str:
        """The releases that the patch is for, in words."""
        local = f", with a local version like {self.about.local}" if self.about.local else ""
        return self.about.versions + local

    def covers(self, version: Version) -> bool:
        local = self.about.local
        if local and not (version.local and fnmatchcase(version.local, _normalised_local(local))):
            return False
        return covers(self.about.versions, version)

    def edits_for(self, version: Version) -> dict[int, Edit]:
        """By their number in the file: the edits that are meant for a release."""
        return {
            number: edit
            for number, edit in enumerate(self.edits, 1)
            if covers(edit.versions, version)
        }


def load_patch(patch_id: str, data: bytes, payloads: Payloads) -> Patch:
    about = to_model(read_toml(data), PatchFile)
    with in_key("versions"):
        parse_specifier(about.versions)
    conditions, edits = [], []
    for number, table in enumerate(about.fixed_when, 1):
        with located(f"fixed_when {number}"):
            conditions.append(to_model(table, FixedWhen))
            conditions[-1].check()
    for number, table in enumerate(about.edit, 1):
        with located(f"edit {number}"):
            edits.append(load_edit(table, payloads))
    for number, condition in enumerate(conditions, 1):
        with located(f"fixed_when {number}"):
            condition.check_can_fail(edits)
    return Patch(patch_id, about, tuple(conditions), tuple(edits))


def load_edit(table: Mapping[str, Any], payloads: Payloads) -> Edit:
    op = table.get("op")
    if not isinstance(op, str) or op not in OPERATIONS:
        raise SpecError(
            "the key `op` is missing" if op is None else f"unknown operation `{op}` in `op`",
            hint=did_you_mean(_SYNONYMS.get(str(op), str(op).lower()), OPERATIONS)
            or f"The operations are {', '.join(OPERATIONS)}.",
        )
    keys = {key: value for key, value in table.items() if key != "op"}
    for key in keys.keys() & set(PatchFile.__struct_fields__) - set(
        OPERATIONS[op].__struct_fields__
    ):
        raise SpecError(
            f"unknown key `{key}`",
            hint="It belongs to the patch: move it above the first `[[...]]`.",
        )
    edit = to_model(keys, OPERATIONS[op])
    with in_key("versions"):
        parse_specifier(edit.versions)
    edit.check(payloads)
    return edit


def _normalised_local(glob: str) -> str:
    return glob.lower().removeprefix("+").replace("-", ".").replace("_", ".")
