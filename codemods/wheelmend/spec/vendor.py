"""A vendor folder: its settings, its patches and their payloads."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Text, in_key
from wheelmend.errors import InputError, SpecError
from wheelmend.formats.versions import parse_version
from wheelmend.spec.toml import located, read_toml, to_model

if TYPE_CHECKING:
    from wheelmend.spec.patch import Patch

FORMAT = 1
VENDOR_FILE = "vendor.toml"
CHECK_SUFFIX = "_check.py"
_STRAY = re.compile(
    r"(?i)[^/.][^/]*(\.(t[oml]{2,4}|toml\.txt)|[._-](che?c?ks?|tests?)\.py)|(test|check)_[^/]*\.py"
)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The content of vendor.toml."""

    format: Annotated[int, Meta(ge=1, description="The version of the spec format: 1.")]
    package: Annotated[Text, Meta(description="The name of the distribution to fix.")]
    default_version: Annotated[
        Text | None, Meta(description="Built when neither `--version` nor `--from` is given.")
    ] = None
    revision: Annotated[
        int, Meta(ge=0, description="Raise it to make an index prefer the new build.")
    ] = 1
    source_hint: Annotated[
        Text | None, Meta(description="Where the package comes from, if no index has it.")
    ] = None
    pins: Annotated[
        dict[str, str], Meta(description="The SHA-256 of upstream's files, by file name.")
    ] = {}


@dataclass(frozen=True, eq=False)
class Vendor:
    """The fixes for one package. `files` is the folder's content, by path."""

    name: str
    files: Mapping[str, bytes]
    executables: frozenset[str] = frozenset()

    @cached_property
    def settings(self) -> Settings:
        with located(f"{self.name}/{VENDOR_FILE}"):
            if VENDOR_FILE not in self.files:
                raise SpecError(
                    "the file is missing", hint='Create it with `format = 1` and `package = "..."`.'
                )
            return _checked_settings(read_toml(self.files[VENDOR_FILE]))

    @property
    def package(self) -> str:
        """The distribution's name, normalised."""
        return canonicalize_name(self.settings.package)

    @property
    def pins(self) -> dict[str, str]:
        return {name: digest.lower() for name, digest in self.settings.pins.items()}

    @cached_property
    def patches(self) -> tuple["Patch", ...]:
        """In name order. Reading them loads LibCST, which `settings` alone does not."""
        from wheelmend.spec.patch import load_patch

        names = sorted(path for path in self.files if re.fullmatch(r"[^/.][^/]*\.toml", path))
        patches = []
        for name in names:
            if name != VENDOR_FILE:
                with located(f"{self.name}/{name}"):
                    patches.append(
                        load_patch(name.removesuffix(".toml"), self.files[name], self.files)
                    )
        return tuple(patches)

    def require_package(self, name: str, *, where: str) -> None:
        """Refuse a source that holds another distribution."""
        if canonicalize_name(name) != self.package:
            raise InputError(
                f"this is {name}, and {self.name} fixes {self.package}",
                where=where,
                hint="Check --from and the vendor; `wheelmend list` shows each one's package.",
            )

    def without(self, patch_ids: Collection[str]) -> "Vendor":
        """The same folder, less these patches and their checks."""
        gone = _files_of(patch_ids)
        kept = {path: self.files[path] for path in self.files if path not in gone}
        return Vendor(self.name, kept, self.executables) if gone else self

    def stray_files(self) -> list[str]:
        """Files that look like a patch or a check, but are misnamed and so would be ignored."""
        expected = {VENDOR_FILE, "conftest.py", *_files_of(patch.id for patch in self.patches)}
        return [path for path in self.files if path not in expected and _STRAY.fullmatch(path)]

    def check_file(self, patch_id: str) -> str | None:
        """The path of a patch's behaviour check, if it has one."""
        path = patch_id + CHECK_SUFFIX
        return path if path in self.files else None


def _checked_settings(table: dict[str, object]) -> Settings:
    if isinstance(found := table.get("format"), int) and found > FORMAT:
        raise SpecError(
            f"it has format {found}, and this wheelmend reads format {FORMAT}",
            hint="Upgrade wheelmend.",
        )
    settings = to_model(table, Settings)
    if not re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", settings.package, re.ASCII):
        raise SpecError(
            f"`{settings.package}` is not a distribution's name",
            where="`package`",
            hint="Write it as for pip, without a version.",
        )
    if settings.default_version:
        with in_key("default_version"):
            parse_version(settings.default_version)
    for name, digest in settings.pins.items():
        if not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise SpecError(
                f"the pin of `{name}` is not a SHA-256 of 64 hex digits",
                where="`pins`",
                hint="Delete it, and run `wheelmend pin`.",
            )
    return settings


def _files_of(patch_ids: Iterable[str]) -> set[str]:
    return {patch_id + suffix for patch_id in patch_ids for suffix in (".toml", CHECK_SUFFIX)}
