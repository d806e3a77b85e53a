"""Versions and ranges of them, as a spec writes them."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError, SpecError

UPPER_LIMITS = ("<", "<=")
LOWER_LIMITS = (">", ">=")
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


def clauses(versions: str, having: Collection[str] | None = None) -> list[str]:
    """Return the parts of a range as they are written, or only those with these operators."""
    parts = filter(None, map(str.strip, versions.split(",")))
    return [part for part in parts if having is None or Specifier(part).operator in having]


def bound_of(clause: str) -> Version:
    """Return the version that a clause names, such as 1.2 for `!=1.2.*`."""
    return parse_version(Specifier(clause).version.removesuffix(".*"))


def next_series(numbers: tuple[int, ...]) -> Version:
    """Return the first release after a series, such as 1.3 after 1.2.*."""
    return Version(".".join(map(str, [*numbers[:-1], numbers[-1] + 1])))


def widened(versions: str, added: Iterable[Version], known: Iterable[Version]) -> str:
    """Return a range that also covers the `added` releases, and no other that is `known`.

    Clauses that need no change keep their text.
    """
    wanted = {Version(version.public) for version in added}
    if all(covers(versions, version) for version in wanted):
        return versions
    parts = clauses(versions)
    for version in sorted(wanted):
        parts = [wider for part in parts for wider in _admitting(part, version)]
    releases = {Version(version.public) for version in known} | wanted
    gained = {release for release in releases if covers(",".join(parts), release)}
    untried = {release for release in gained - wanted if not covers(versions, release)}
    exclusions = [_excluding(release, releases - untried) for release in sorted(untried)]
    return ",".join(dict.fromkeys([*parts, *exclusions]))


def _admitting(clause: str, version: Version) -> list[str]:
    """Return the clauses that stand in for this one, so that the version is not left out."""
    if covers(clause, version):
        return [clause]
    operator, bound = Specifier(clause).operator, bound_of(clause)
    if operator == "!=":
        return []
    if operator in UPPER_LIMITS:
        return [f"<={version}"]
    if operator in LOWER_LIMITS:
        return [f">={version}"]
    is_series = clause.endswith("*")
    if version > bound:
        return [f">={bound}.dev0" if is_series else f">={bound}", f"<={version}"]
    if not is_series and operator != "~=":
        return [f">={version}", f"<={bound}"]
    return [f">={version}", f"<{next_series(bound.release if is_series else bound.release[:-1])}"]


def _excluding(version: Version, others: Collection[Version]) -> str:
    """Return a `!=` clause for a release. It names a whole series if no other is in it."""
    numbers = (*version.release, 0, 0)
    for length in (1, 2, 3):
        clause = f"!={'.'.join(map(str, numbers[:length]))}.*"
        if all(covers(clause, other) for other in others):
            return clause
    return f"!={version}"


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
