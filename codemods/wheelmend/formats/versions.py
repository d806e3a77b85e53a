"""Versions and ranges of them, as a spec writes them."""

import re
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError, SpecError

_MEND_SUFFIX = re.compile(r"[+.]mend\.\d+\.h[0-9a-f]{8}$")


def parse_version(text: str) -> Version:
    """Parse a version from a spec, or raise SpecError."""
    try:
        return Version(text)
    except InvalidVersion:
        raise SpecError(
            f"`{text}` is not a version", hint='Write one such as "0.13.0rc2".'
        ) from None


def asked_version(version: Version | str) -> Version:
    """Parse a version that the caller gave, or raise InputError."""
    try:
        return Version(str(version))
    except InvalidVersion:
        hint = "Give one release's version, such as 1.4.2 or 2.0rc1."
        raise InputError(f"`{version}` is not a version", where="--version", hint=hint) from None


def parse_specifier(text: str) -> SpecifierSet:
    """Parse a version range from a spec, or raise SpecError."""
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


@lru_cache(maxsize=1024)
def covers(specifier: str, version: Version) -> bool:
    """Return whether the version is in the range. Pre-releases count; the local part does not."""
    return parse_specifier(specifier).contains(version.public, prereleases=True)


def _likely_fix(text: str) -> str:
    """Return a hint with the valid specifier that the user probably meant."""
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


def with_local_suffix(version: Version, suffix: str) -> Version:
    """Return the version with this suffix added to its local part."""
    return Version(f"{version}{'.' if version.local else '+'}{suffix}")


def unmended(version: Version) -> Version:
    """Return upstream's version if this is a mended wheel's, and otherwise the version itself."""
    return Version(_MEND_SUFFIX.sub("", str(version)))
