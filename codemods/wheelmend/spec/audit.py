"""The `[audit]` table of vendor.toml."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelmend.editing.edit import Alternatives, Text, alternatives
from wheelmend.errors import SpecError, located
from wheelmend.formats.paths import glob_regex
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.spec.file import SpecFile
from wheelmend.spec.toml import to_model

_Releases = Annotated[
    str, Meta(description="Only for these releases of the package (a PEP 440 specifier).")
]


class AuditAgainst(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The dependencies that go with some releases of the package."""

    versions: _Releases = ""
    packages: Annotated[
        tuple[Text, ...],
        Meta(description="Each as NAME==VERSION. `{version}` is the package's own release number."),
    ]


class KnownFinding(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Findings that are accepted. They are still listed, but do not fail the audit."""

    file: Annotated[Alternatives, Meta(description="A path in the wheel, a glob, or a list.")]
    symbol: Annotated[
        Alternatives | None, Meta(description="Only this symbol, or these. By default, any.")
    ] = None
    rule: Annotated[Text | None, Meta(description="Only this rule. By default, any.")] = None
    versions: _Releases = ""
    reason: Annotated[Text, Meta(description="Why it is left as it is.")]

    def matches(self, rule: str, file: str, symbol: str) -> bool:
        """Return whether this entry lists a finding."""
        if self.rule not in (None, rule) or (
            self.symbol and symbol not in alternatives(self.symbol)
        ):
            return False
        return any(glob_regex(glob).fullmatch(file) for glob in alternatives(self.file))


class AuditSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What `wheelmend audit` reads the package against, and which findings are known."""

    guards: Annotated[
        dict[str, str],
        Meta(
            description="For each function that tests a version, the requirement that it stands "
            'for, such as "host=={}". `{}` is its argument.'
        ),
    ] = {}
    against: Annotated[
        tuple[AuditAgainst, ...], Meta(description="The first entry that covers a release is used.")
    ] = ()
    known: Annotated[tuple[KnownFinding, ...], Meta(description="Accepted findings.")] = ()

    def dependencies_for(self, version: Version) -> list[str] | None:
        """Return the dependencies of a release as NAME==VERSION, or None if no entry covers it."""
        for entry in self.against:
            if covers(entry.versions, version):
                return [text.replace("{version}", version.base_version) for text in entry.packages]
        return None

    def known_in(self, version: Version) -> list[KnownFinding]:
        return [entry for entry in self.known if covers(entry.versions, version)]


def check_audit_table(table: Mapping[str, Any], file: SpecFile) -> None:
    """Raise SpecError, with the line, for whatever is wrong in an `[audit]` table."""
    models: dict[str, type[AuditAgainst | KnownFinding]] = {
        "against": AuditAgainst,
        "known": KnownFinding,
    }
    for key, model in models.items():
        entries = table.get(key)
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            if isinstance(entry, dict):
                with file.locating("audit", key, index):
                    _check_entry(to_model(entry, model))
    with file.locating("audit"):
        for requirement in to_model(table, AuditSettings).guards.values():
            with located(key="guards"):
                _parse_requirement(requirement, placeholder="{}", example="host=={}")


def _check_entry(entry: AuditAgainst | KnownFinding) -> None:
    with located(key="versions"):
        parse_specifier(entry.versions)
    for text in entry.packages if isinstance(entry, AuditAgainst) else ():
        with located(key="packages"):
            requirement = _parse_requirement(text, placeholder="{version}", example="host==1.2")
            if [clause.operator for clause in requirement.specifier] != ["=="] or "*" in text:
                raise SpecError(f"`{text}` is not one release", hint="Write NAME==VERSION.")


def _parse_requirement(text: str, *, placeholder: str, example: str) -> Requirement:
    try:
        return Requirement(text.replace(placeholder, "1.0"))
    except InvalidRequirement:
        hint = f'Write one such as "{example}".'
        raise SpecError(f"`{text}` is not a requirement", hint=hint) from None
