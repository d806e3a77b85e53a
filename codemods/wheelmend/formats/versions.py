"""Versions and ranges of them, as a spec writes them."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError, SpecError


def parse_version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise SpecError(
            f"`{text}` is not a version", hint='Write one such as "0.13.0rc2".'
        ) from None


def asked_version(version: Version | str) -> Version:
    """A version that comes from the caller rather than from a spec."""
    try:
        return Version(str(version))
    except InvalidVersion:
        hint = "Give one release's version, such as 1.4.2 or 2.0rc1."
        raise InputError(f"`{version}` is not a version", where="--version", hint=hint) from None


def parse_specifier(text: str) -> SpecifierSet:
    try:
        specifier = SpecifierSet(text, prereleases=True)
    except InvalidSpecifier:
        raise SpecError(f"`{text}` is not a version specifier", hint=_likely_fix(text)) from None
    if "+" in text:
        raise SpecError(
            f"`{text}` has a local version, which a specifier here ignores",
            hint="Match what follows the `+` with the patch's `local` key.",
        )
    return specifier


def covers(specifier: str, version: Version) -> bool:
    """Pre-releases and dev builds count, and the local part is ignored."""
    return parse_specifier(specifier).contains(version.public, prereleases=True)


def _likely_fix(text: str) -> str:
    clauses = re.findall(r"([<>=!~^]*)\s*v?(\d[\w.*]*)", text)
    operators = {"": "==", "=": "==", "=>": ">=", "=<": "<=", "^": "~=", "~": "~="}
    guess = ",".join(
        operators.get(sign, sign) + re.sub(r"\.x$", ".*", number) for sign, number in clauses
    )
    try:
        SpecifierSet(guess)
    except InvalidSpecifier:
        guess = ""
    return f'Did you mean "{guess}"?' if guess else 'Write one such as ">=2.1,<3".'
