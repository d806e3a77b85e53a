"""Versions and ranges of them, as a spec writes them."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelmend.errors import InputError, SpecError

Versions = str | tuple[str, ...]
"""The value of a `versions` key: a range, or a list of ranges of which one must match."""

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
def covers(versions: Versions, version: Version) -> bool:
    """Return whether the version is in a range. Pre-releases count; the local part does not."""
    specifiers = map(parse_specifier, ranges_of(versions))
    return any(specifier.contains(version.public, prereleases=True) for specifier in specifiers)


def check_versions(versions: Versions) -> None:
    """Raise SpecError unless this is a valid range, or a list of them."""
    for text in ranges_of(versions):
        parse_specifier(text)


def ranges_of(versions: Versions) -> tuple[str, ...]:
    """Return the one range, or each range of a list."""
    return (versions,) if isinstance(versions, str) else versions


def as_versions(ranges: Sequence[str]) -> Versions:
    """Return ranges as a spec writes them. A single one needs no list."""
    return ranges[0] if len(ranges) == 1 else tuple(ranges)


def samples_of(versions: Versions) -> list[Version]:
    """Return covered versions at each end of every stretch of a range. They need not exist."""
    probes = [Version("0.dev0")]
    for text in ranges_of(versions):
        for clause in clauses(text):
            with suppress(SpecError):  # what follows `===` need not be a version
                bound = bound_of(clause)
                probes += [
                    bound,
                    Version(f"{bound.base_version}.0.0.1"),
                    next_series(bound.release),
                ]
    return [probe for probe in probes if covers(versions, probe)]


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


def widened(versions: Versions, added: Iterable[Version], known: Iterable[Version]) -> Versions:
    """Return `versions` so that they also cover the `added` releases, and no other that is `known`.

    A range grows if it can, and its other clauses keep their text. Otherwise a list gets an entry.
    """
    wanted = {Version(version.public) for version in added}
    unwanted = [
        version
        for version in known
        if Version(version.public) not in wanted and not covers(versions, version)
    ]
    ranges = list(ranges_of(versions))
    for version in sorted(wanted):
        if covers(tuple(ranges), version):
            continue
        for index, text in enumerate(ranges):
            wider = ",".join(new for old in clauses(text) for new in _admitting(old, version))
            if not any(covers(wider, other) for other in unwanted):
                ranges[index] = wider or ">=0.dev0"
                break
        else:
            older = [text for text in ranges if min(samples_of(text), default=version) < version]
            ranges.insert(len(older), f"=={version}")
    return versions if tuple(ranges) == ranges_of(versions) else as_versions(ranges)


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


def names_mended_wheel(text: str) -> bool:
    """Return whether a version or a file name has wheelmend's local part or its build tag."""
    return re.search(r"mend\.(\d+\.)?h[0-9a-f]{8}\b", text) is not None


def unmended(version: Version) -> Version:
    """Return upstream's version if this is a mended wheel's, and otherwise the version itself."""
    return Version(_MEND_SUFFIX.sub("", str(version)))
