"""Describes the files of a release, and picks the one that suits a target."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from packaging.tags import Tag
from packaging.utils import BuildTag, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.sources.target import Target, options_for

_SDIST_SUFFIXES = (".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz", ".tar")
_MOST_WHEELS_SHOWN = 24
_HASHES = (  # strongest first
    *("sha512", "sha3_512", "blake2b", "sha384", "sha3_384", "sha256", "sha3_256", "blake2s"),
    *("sha224", "sha3_224", "sha1", "md5"),
)


@dataclass(frozen=True)
class Artifact:
    """A wheel or an sdist of a release, as an index or a pin lists it."""

    filename: str
    version: Version
    tags: frozenset[Tag] = frozenset()
    build: BuildTag = ()
    sha256: str | None = None
    other_hash: str = ""
    """`ALGORITHM=DIGEST`, if the index gives another hash instead of a valid SHA-256."""
    yanked: bool = False
    url: str = field(default="", repr=False)
    """May hold credentials. Empty when the file is known only from a pin or an old listing."""
    origin: str = field(default="", repr=False)
    """The URL's fingerprint, under which the cache remembers what came from there."""
    rivals: tuple["Artifact", ...] = ()
    """What later locations list under this name."""

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")


def parse_artifact(package: str, filename: str) -> Artifact | None:
    """Parse a file's name. Return None if it is not a wheel or an sdist of this package."""
    if not re.fullmatch(r"[\w.+!-]+", filename, re.ASCII):
        return None
    try:
        if filename.endswith(".whl"):
            name, version, build, tags = parse_wheel_filename(filename)
            artifact = Artifact(filename, version, tags, build)
            return artifact if name == canonicalize_name(package) else None
        # Older sdists keep the name's own spelling, and may have a dash in their version.
        spellings = "[-_.]+".join(map(re.escape, canonicalize_name(package).split("-")))
        suffixes = "|".join(map(re.escape, _SDIST_SUFFIXES))
        sdist = re.fullmatch(rf"{spellings}-(.+?)({suffixes})", filename, re.IGNORECASE)
        return Artifact(filename, Version(sdist[1])) if sdist else None
    except ValueError:
        return None


def as_sha256(text: object) -> str | None:
    """Return the digest in lower case, or None if this is not a SHA-256 digest."""
    if isinstance(text, str) and re.fullmatch("[0-9a-fA-F]{64}", text):
        return text.lower()
    return None


def other_hash_in(hashes: Mapping[str, str]) -> str:
    """Return the strongest hash as `ALGORITHM=DIGEST`, or "" if there is none or a SHA-256."""
    if not as_sha256(hashes.get("sha256")):
        for algorithm in _HASHES:
            if hashes.get(algorithm):
                return f"{algorithm}={hashes[algorithm].lower()}"
    return ""


def of_version(package: str, version: Version, artifacts: Sequence[Artifact]) -> list[Artifact]:
    """Return the files of this version, or else those of its local variant, such as +cpu.

    Raise if there is no exact match and there are several local variants.
    """
    exact = [artifact for artifact in artifacts if artifact.version == version]
    if exact:
        return exact
    variants = [artifact for artifact in artifacts if Version(artifact.version.public) == version]
    versions = sorted({artifact.version for artifact in variants})
    if len(versions) > 1:
        raise InputError(
            f"there are several builds of this version: {', '.join(map(str, versions))}",
            where=f"{package} {version}",
            hint=f"Name one in full, as in --version {versions[0]}.",
        )
    return variants


def best_for(target: Target, artifacts: Iterable[Artifact]) -> Artifact | None:
    """Return the wheel that suits the target best, or the sdist if the release has no wheels."""
    # In a tie `min` takes the first: the highest build number, then the earliest location.
    ordered = sorted(artifacts, key=attrgetter("build"), reverse=True)
    if not any(artifact.is_wheel for artifact in ordered):
        return min(ordered, key=_sdist_rank, default=None)
    fitting = [wheel for wheel in ordered if target.rank(wheel.tags) is not None]
    return min(fitting, key=lambda wheel: (wheel.yanked, target.rank(wheel.tags)), default=None)


def _sdist_rank(sdist: Artifact) -> tuple[bool, bool]:
    """Return a sort key that puts yanked files last, and .tar.gz before other formats."""
    return sdist.yanked, not sdist.filename.endswith(".tar.gz")


def no_wheel_fits(package: str, target: Target, artifacts: Sequence[Artifact]) -> InputError:
    """Return an error that lists a release's wheels, each with the options that would pick it."""
    wheels = {artifact.filename: artifact for artifact in artifacts if artifact.is_wheel}
    width = max(map(len, wheels))
    rows = [f"{name:{width}}  {options_for(wheels[name].tags)}".rstrip() for name in sorted(wheels)]
    hidden = len(rows) - _MOST_WHEELS_SHOWN
    if hidden > 0:
        rows[_MOST_WHEELS_SHOWN:] = [f"and {hidden} more"]
    return InputError(
        f"no wheel of this release suits {target}. These exist:",
        where=f"{package} {artifacts[0].version}",
        details="\n".join(rows),
        hint="Pick your image's wheel with the options beside it, or give a source with --from.",
    )
