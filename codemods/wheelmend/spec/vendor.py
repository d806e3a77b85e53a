"""A vendor folder: its settings, its patches and their payloads."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Text
from wheelmend.editing.overlay import overlaid
from wheelmend.errors import InputError, SpecError, did_you_mean, located
from wheelmend.formats.litter import is_litter
from wheelmend.formats.versions import parse_version
from wheelmend.spec.audit import AuditSettings, check_audit_table
from wheelmend.spec.file import SpecFile
from wheelmend.spec.order import in_order, with_dependencies
from wheelmend.spec.toml import read_toml, to_model

if TYPE_CHECKING:
    from wheelmend.spec.patch import Patch

FORMAT = 2
VENDOR_FILE = "vendor.toml"
CHECK_SUFFIX = "_check.py"
_PATCH_FILE = re.compile(r"[^/.][^/]*\.toml")
_LIKE_A_PATCH = re.compile(r"(?i)[^/]*\.(t[oml]{2,4}|toml\.txt)")
_LIKE_A_CHECK = re.compile(
    r"(?i)[^/]*[._-](che?c?ks?|tests?)\.py|(test|check)_[^/]*\.py|.+/.+_check\.py"
)
_LIKE_A_DIFF = re.compile(r"(?i).+\.(patch|diff|mbox|eml)(\.txt|\.gz)?")


class VendorSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The content of vendor.toml."""

    format: Annotated[
        int, Meta(ge=1, description="The version of the spec format: 2. A 1 is read as 2.")
    ]
    package: Annotated[Text, Meta(description="The name of the distribution to fix.")]
    default_version: Annotated[
        Text | None, Meta(description="Built when neither `--version` nor `--from` is given.")
    ] = None
    revision: Annotated[
        int, Meta(ge=0, description="Raise it to make an index prefer the new build.")
    ] = 1
    keep_version: Annotated[
        bool, Meta(description="Keep upstream's version, as `--keep-version` does.")
    ] = False
    source_hint: Annotated[
        Text | None, Meta(description="Where the package comes from, if no index has it.")
    ] = None
    pins: Annotated[
        dict[str, str], Meta(description="The SHA-256 of upstream's files, by file name.")
    ] = {}
    audit: AuditSettings | None = None


@dataclass(frozen=True, eq=False)
class Vendor:
    """The fixes for one package. The files are read and validated when they are first used.

    Attributes:
        name: The name of the vendor folder.
        files: The content of the folder, by path.
        executables: The files that have their execute bit set.
        folder: The folder's path as messages show it. If it is empty, they show `name`.
        left_out: The ids of the patches that `without` removed. `depends_on` may still name them.
    """

    name: str
    files: Mapping[str, bytes]
    executables: frozenset[str] = frozenset()
    folder: str = ""
    left_out: frozenset[str] = frozenset()

    @cached_property
    def settings(self) -> VendorSettings:
        """The content of vendor.toml."""
        with located(spec_file=self.spec_path(VENDOR_FILE)):
            if VENDOR_FILE not in self.files:
                raise SpecError(
                    "the file is missing",
                    hint=f'Create it with `format = {FORMAT}` and `package = "..."`.',
                )
            return _load_settings(self._spec_file(VENDOR_FILE))

    @property
    def package(self) -> str:
        """The distribution's name, normalised."""
        return canonicalize_name(self.settings.package)

    @property
    def pins(self) -> dict[str, str]:
        """The SHA-256 of upstream's files in lower case, by file name."""
        return {name: digest.lower() for name, digest in self.settings.pins.items()}

    @cached_property
    def patches(self) -> tuple["Patch", ...]:
        """The patches, in the order of application: by name, but each after its `depends_on`.

        Reading them loads LibCST, which `settings` does not.
        """
        from wheelmend.spec.patch import read_patch

        for name in sorted(self.files):
            if name == VENDOR_FILE or not _PATCH_FILE.fullmatch(name):
                continue
            if name not in self._loaded:
                patch_id = name.removesuffix(".toml")
                self._loaded[name] = read_patch(patch_id, self._spec_file(name), self.files)
        # Patches that were left out take part, so that the others stay in the same order.
        ordered = in_order(self._loaded.values(), left_out=self.left_out)
        return tuple(patch for patch in ordered if f"{patch.id}.toml" in self.files)

    @property
    def patches_before_build(self) -> tuple["Patch", ...]:
        """The patches that have an edit which is made before the build."""
        return tuple(p for p in self.patches if any(edit.before_build for edit in p.edits))

    def validate(self) -> None:
        """Read the patches now, and raise SpecError if one is invalid."""
        _ = self.patches

    def patch(self, patch_id: str) -> "Patch":
        """Return the patch with this id, or raise InputError."""
        by_id = {patch.id: patch for patch in self.patches}
        if patch_id not in by_id:
            listing = f"Its patches are {', '.join(by_id)}." if by_id else "It has no patches."
            hint = did_you_mean(patch_id, by_id) or listing
            raise InputError(f"there is no patch `{patch_id}`", where=self.name, hint=hint)
        return by_id[patch_id]

    @cached_property
    def _loaded(self) -> dict[str, "Patch"]:
        """The patches that were read, by file name. `without` passes them on."""
        return {}

    def spec_path(self, name: str) -> str:
        """Return the path by which messages name a file of the vendor folder."""
        return posixpath.join(self.folder or self.name, name)

    def _spec_file(self, name: str) -> SpecFile:
        return SpecFile(self.spec_path(name), self.files[name])

    def require_package(self, name: str, *, where: str) -> None:
        """Raise InputError if the source at `where` holds a distribution of another name."""
        if canonicalize_name(name) != self.package:
            raise InputError(
                f"this is {name}, and {self.name} fixes {self.package}",
                where=where,
                hint="Check --from and the vendor; `wheelmend list` shows each one's package.",
            )

    def without(self, patch_ids: Collection[str]) -> "Vendor":
        """Return this vendor without these patches and their checks, which may be invalid."""
        if not patch_ids:
            return self
        deleted = dict.fromkeys(_files_of(patch_ids))
        left_out = self.left_out.union(patch_ids)
        subset = replace(self, files=overlaid(self.files, deleted), left_out=left_out)
        subset._loaded.update(self._loaded)
        return subset

    def with_files(
        self, files: Mapping[str, bytes], *, executables: frozenset[str] = frozenset()
    ) -> "Vendor":
        """Return this vendor with these files added or replaced. Nothing is written."""
        executables |= self.executables - files.keys()
        changed = replace(self, files=overlaid(self.files, files), executables=executables)
        changed._loaded.update(item for item in self._loaded.items() if item[0] not in files)
        return changed

    def only(self, patch_ids: Iterable[str]) -> "Vendor":
        """Return this vendor with only these patches and those that they depend on.

        Raises:
            InputError: It has no patch with one of these ids.
        """
        chosen = [self.patch(patch_id).id for patch_id in patch_ids]
        kept = with_dependencies(chosen, self.patches)
        return self.without([patch.id for patch in self.patches if patch.id not in kept])

    def require_no_ignored_file(self) -> None:
        """Raise SpecError for a file that looks like a patch, a diff or a check, and is unused."""
        used = {VENDOR_FILE, "conftest.py", *_files_of(patch.id for patch in self.patches)}
        for patch in self._loaded.values():  # those that `without` removed own their payloads too
            used.update(path for edit in patch.edits for path in edit.payloads_among(self.files))
        for path in sorted(self.files):
            if path in used or is_passive(path):
                continue
            if hint := _use_for(path, self.files[path]):
                raise SpecError(
                    "nothing uses this file, so a fix or its check would be missing",
                    spec_file=self.spec_path(path),
                    hint=f"{hint} If it is not needed, move it out of the vendor folder.",
                )

    def check_file(self, patch_id: str) -> str | None:
        """Return the path of a patch's behaviour check, or None if it has none."""
        path = patch_id + CHECK_SUFFIX
        return path if path in self.files else None


def is_passive(path: str) -> bool:
    """Return whether a vendor's file is hidden, litter, or a note for people."""
    is_hidden = any(part.startswith(".") for part in path.split("/"))
    return is_hidden or is_litter(path) or path.endswith((".md", ".rst"))


def _use_for(path: str, content: bytes) -> str:
    """Return how to put an unused file to work, or "" if it is no patch, diff or check."""
    if _LIKE_A_CHECK.fullmatch(path):
        return "A check is named ID_check.py, and lies beside its patch, ID.toml."
    if path.endswith(".py"):
        return ""
    if _LIKE_A_PATCH.fullmatch(path) or re.search(rb"(?m)^\s*\[\[edit\]\]", content):
        return f"A patch is named ID.toml, and lies beside {VENDOR_FILE}."
    if _LIKE_A_DIFF.fullmatch(path) or re.search(rb"(?m)^--- .*\n\+\+\+ .*\n@@ ", content):
        return "`wheelmend import` makes patches of a diff, and an `apply_diff` edit applies it."
    return ""


def _load_settings(file: SpecFile) -> VendorSettings:
    """Read and validate a vendor.toml."""
    table = read_toml(file.data)
    with file.locating():
        _check_format(table.get("format"))
        if isinstance(table.get("audit"), dict):
            check_audit_table(table["audit"], file)
        settings = to_model(table, VendorSettings)
        if not re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", settings.package, re.ASCII):
            raise SpecError(
                f"`{settings.package}` is not a distribution's name",
                key="package",
                hint="Write it as for pip, without a version.",
            )
        if settings.default_version:
            with located(key="default_version"):
                parse_version(settings.default_version)
    for name, digest in settings.pins.items():
        if not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise SpecError(
                f"the pin of `{name}` is not a SHA-256 of 64 hex digits",
                key="pins",
                spec_line=file.line_of("pins", name),
                hint="Delete it, and run `wheelmend pin`.",
            )
    return settings


def _check_format(found: object) -> None:
    """Raise if the format is too new. This comes first, since a new format has new keys."""
    if isinstance(found, int) and found > FORMAT:
        raise SpecError(
            f"it has format {found}, and this wheelmend reads format {FORMAT}",
            key="format",
            hint="Upgrade wheelmend.",
        )


def _files_of(patch_ids: Iterable[str]) -> set[str]:
    """Return the names of these patches' spec files and checks."""
    return {patch_id + suffix for patch_id in patch_ids for suffix in (".toml", CHECK_SUFFIX)}
