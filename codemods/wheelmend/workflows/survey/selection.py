"""Chooses the releases to survey, from ranges and from a list of versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelmend.errors import InputError, concerning, did_you_mean
from wheelmend.formats.versions import asked_version, parse_specifier


@dataclass(frozen=True)
class ReleaseSelection:
    """The releases that a user asked for: those that are listed, and those in any range."""

    listed: tuple[Version, ...]
    ranges: tuple[SpecifierSet, ...]

    @classmethod
    def parse(cls, versions: str | Sequence[str]) -> "ReleaseSelection":
        """Parse texts that each hold a specifier, or versions between commas. Empty means all."""
        texts = [versions] if isinstance(versions, str) else list(versions)
        listed: list[Version] = []
        ranges = []
        for text in texts or [""]:
            if text.strip() and not any(sign in text for sign in "<>=*"):
                listed += map(asked_version, text.replace(",", " ").split())
            else:
                with concerning("--versions"):
                    ranges.append(parse_specifier(text))
        return cls(tuple(listed), tuple(ranges))

    def choose(self, package: str, known: Sequence[Version]) -> list[Version]:
        """Return the chosen releases, oldest first. Raise if a version or a range names none."""
        if not known:
            hint = "Add the index that has upstream's releases to pip's or uv's settings."
            raise InputError("your indexes have only mended wheels of it", where=package, hint=hint)
        extent = f"Its releases go from {known[0]} to {known[-1]}."
        chosen: set[Version] = set()
        for wanted in self.listed:
            found = [version for version in known if wanted in (version, Version(version.public))]
            if not found:
                hint = f"{did_you_mean(str(wanted), map(str, known))} {extent}".strip()
                raise InputError(f"{package} has no release {wanted}", hint=hint)
            chosen.update(found)
        for specifier in self.ranges:
            found = [version for version in known if specifier.contains(version.public)]
            if not found:
                what = f"no release of {package} matches `{specifier}`"
                raise InputError(what, where="--versions", hint=extent)
            chosen.update(found)
        return sorted(chosen)
