"""The base class of all operations, and the key types and checks that they share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from wheelmend.errors import PatchError, SpecError

if TYPE_CHECKING:
    import libcst as cst

    from wheelmend.editing.workspace import Workspace

UPSTREAM_CHANGED = (
    "If upstream changed this code, adapt the edit or narrow `versions`. "
    "If upstream fixed it, add a `[[fixed_when]]`."
)

Text = Annotated[str, Meta(min_length=1)]
Alternatives = Text | Annotated[tuple[Text, ...], Meta(min_length=1)]
Number = Annotated[int, Meta(ge=1)] | Literal["all"]
Payloads = Mapping[str, bytes]

Files = Annotated[
    Alternatives,
    Meta(description="A path inside the wheel, a glob, or a list of them for different releases."),
]
KeepComments = Annotated[
    bool, Meta(description="If false, the comments above and beside the code go with it.")
]
MissingOk = Annotated[
    bool, Meta(description="If true, the edit also succeeds when there is nothing to remove.")
]


class Effect(Enum):
    """What an edit found and did."""

    CHANGED = auto()
    PRESENT = auto()  # proof: the code that it adds stands at its place already
    SATISFIED = auto()  # the edit only ensures a condition, which held already


class UnprovenError(PatchError):
    """The code is as if the edit had been made, but nothing proves that it was.

    Attributes:
        is_likely: Whether the edit found the code that it writes. If other edits of its patch
            still have work to do, the patch is then half applied.
        advice: What the author can do, other than giving a proof.
    """

    is_likely = False
    advice = ""

    @classmethod
    def like(cls, error: PatchError, *, seen: str = "", is_likely: bool = False) -> "UnprovenError":
        """Return a copy of a search's error that also says what was `seen` instead."""
        unproven = cls(
            f"{error.what}; {seen}" if seen else error.what,
            where=error.subject,
            details=error.details,
            hint=error.hint,
            kind=error.kind,
            **error.place,
        )
        unproven.is_likely = is_likely
        if not is_likely:  # or else the search would suggest the edit's own result
            unproven.advice = error.hint.removesuffix(UPSTREAM_CHANGED).strip()
        return unproven


@dataclass(frozen=True)
class Example:
    """An example of an operation. It is an entry in the reference, and it runs as a test.

    Attributes:
        title: What the example shows.
        edit: The edit's keys, as TOML.
        before: The files before the edit. A plain string is the content of `acme/core.py`.
        after: The files after the edit, in the same form.
        payloads: The files of the vendor folder that the edit uses.
        releases: The files of other releases, by version.
    """

    title: str
    edit: str
    before: str | Mapping[str, str]
    after: str | Mapping[str, str]
    payloads: Mapping[str, str] = field(default_factory=dict)
    releases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


class Edit(
    Struct, frozen=True, kw_only=True, dict=True, forbid_unknown_fields=True, tag_field="op"
):
    """One `[[edit]]` of a patch. A subclass is an operation: its `tag` is the value of `op`."""

    examples: ClassVar[Sequence[Example]] = ()

    versions: Annotated[
        str | Annotated[tuple[Text, ...], Meta(min_length=1)],
        Meta(description="Make this edit only on these releases: a PEP 440 range, or a list."),
    ] = ""
    before_build: Annotated[
        bool, Meta(description="Edit the project before it is built. Paths are then the project's.")
    ] = False

    @property
    def op(self) -> str:
        """The name of the operation."""
        return str(self.__struct_config__.tag)

    @property
    def files(self) -> Sequence[str]:
        """The paths and globs, inside the wheel, that the edit works on."""
        raise NotImplementedError

    @property
    def scopes(self) -> Sequence[str]:
        """The classes and functions that it looks in. With none, it looks at whole files."""
        return ()

    @property
    def is_cosmetic(self) -> bool:
        """Whether it changes only layout or comments, and so shows nothing about the defect."""
        return False

    @property
    def payload(self) -> str | None:
        """The file or folder of the vendor folder that it reads, if any."""
        return None

    def payloads_among(self, paths: Iterable[str]) -> list[str]:
        """Return those of these paths in the vendor folder that the edit reads."""
        if not self.payload:
            return []
        folder = self.payload.removesuffix("/") + "/"
        return [path for path in paths if path == self.payload or path.startswith(folder)]

    def check(self, payloads: Payloads) -> None:
        """Raise SpecError for whatever is wrong with the edit on any release."""

    def find_inserted(self, workspace: "Workspace") -> Iterable["cst.CSTNode"]:
        """Return the code that this edit adds, wherever it stands at its anchor already."""
        return ()

    def could_have_inserted(self, node: "cst.CSTNode") -> bool:
        """Return False if `find_inserted` can never return this node, wherever it stands."""
        return False

    def without_neighbours(self) -> Sequence["Edit"]:
        """Return edits that have this one's anchors, and no condition on the code beside them."""
        return [self]

    def with_exact_nesting(self) -> "Edit":
        """Return the edit as `exact_nesting` reads it: in its scope's own body, unless it says."""
        return self

    def apply(self, workspace: "Workspace") -> Effect:
        """Make the edit, or raise PatchError.

        If the edit may have been made before and that cannot be proved, raise UnprovenError.
        """
        raise NotImplementedError

    def warning(self, workspace: "Workspace") -> str:
        """Return what the author should know about the edit once it is made, or ""."""
        return ""

    def is_needed_after_all(self, workspace: "Workspace") -> bool:
        """Return whether later edits of its patch gave work to this edit, which had none."""
        return False


def alternatives(value: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the values of a key that takes one string or a list of them."""
    if value is None:
        return ()
    if isinstance(value, str):
        return (value,)
    return tuple(value)


def one_of(edit: Edit, *keys: str, required: bool = True) -> None:
    """Raise if more than one of these keys is given, or if none is and one is `required`."""
    given = [key for key in keys if getattr(edit, key) is not None]
    choices = ", ".join(f"`{key}`" for key in keys)
    if len(given) > 1:
        what = f"`{given[0]}` and `{given[1]}` exclude each other"
        raise SpecError(what, key=given[1], hint="Keep one.")
    if required and not given:
        raise SpecError(f"`{edit.op}` needs one of {choices}", hint="Add the one that you mean.")


def absence(error: PatchError, *, missing_ok: bool) -> Effect:
    """Return SATISFIED if the thing to remove may be missing. Otherwise, raise UnprovenError."""
    if missing_ok:
        return Effect.SATISFIED
    unproven = UnprovenError.like(error)
    if not unproven.advice:  # after a typo, `missing_ok` would hide the mistake for good
        unproven.advice = "If its absence is all that you want, set `missing_ok = true`."
        unproven.hint = f"{unproven.hint} {unproven.advice}".strip()
    raise unproven
