"""Reads uv.lock, pylock.toml, poetry.lock and requirements files, and fetches what they name."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelmend.disk import reading, sha256_of
from wheelmend.errors import InputError, did_you_mean
from wheelmend.formats.versions import asked_version, names_mended_wheel, unmended
from wheelmend.sources.artifact import as_sha256, best_for, parse_artifact
from wheelmend.sources.http.download import Download, HashMismatchError
from wheelmend.sources.index.releases import Index, Pins, pins_of
from wheelmend.sources.installed.search import NotInstalledError
from wheelmend.sources.target import Target
from wheelmend.sources.urls import as_url, file_name, hashes_in

_NESTED_FILE = re.compile(r"(?:--requirement[=\s]|-r)\s*(.+)")
_HASH_OPTION = re.compile(r"\s--hash[=\s]\s*(\S+)")
_UNBUILT = {"git", "vcs", "directory", "editable", "virtual"}
_HINT = "Give a uv.lock, a pylock.toml, a poetry.lock, or a requirements file with `==`."


@dataclass(frozen=True)
class LockedFile:
    """A file that a lock file allows. `hash` is `ALGORITHM:DIGEST`. What is not said is ""."""

    name: str = ""
    hash: str = ""
    url: str = field(default="", repr=False)

    @property
    def sha256(self) -> str | None:
        return as_sha256(self.hash.lower().removeprefix("sha256:"))


@dataclass(frozen=True)
class Locked:
    """One entry of a lock file.

    Attributes:
        version: Its version as it is spelled, or "" if there is no exact one.
        files: The files that may be installed. With none, any of that version may.
        is_unbuilt: Whether it comes from a folder or a repository.
        is_for_all: Whether it is known to hold on every platform. Markers are not evaluated,
            because nothing says where the lock file will be installed.
    """

    name: str
    version: str
    files: tuple[LockedFile, ...] = ()
    is_unbuilt: bool = False
    is_for_all: bool = False

    @property
    def release(self) -> Version | None:
        """Upstream's version."""
        try:
            return unmended(Version(self.version))
        except InvalidVersion:
            return None

    def may_suit(self, target: Target) -> bool:
        """Return False if all its files have names, and none is for the target."""
        named = [parse_artifact(self.name, file.name) for file in self.files]
        return not named or any(not file or best_for(target, [file]) for file in named)

    @property
    def is_mended(self) -> bool:
        """Whether this is a wheel that wheelmend built."""
        return any(map(names_mended_wheel, [self.version, *(file.name for file in self.files)]))


@dataclass(frozen=True)
class Lock:
    """A lock file's entries, by the normalised name of their package."""

    path: Path
    packages: Mapping[str, list[Locked]]

    def entry(self, package: str, version: str | None, target: Target) -> Locked:
        """Return the package's one release, with its files. `version` picks among several."""
        where, package = str(self.path), canonicalize_name(package)
        if package not in self.packages:
            hint = did_you_mean(package, self.packages) or "Check the lock file, or use --version."
            raise NotInstalledError(f"it has no {package}", where=where, hint=hint)
        entries = self.packages[package]
        listed = ", ".join(dict.fromkeys(entry.version or "any version" for entry in entries))
        if version:
            asked = asked_version(version)
            entries = [entry for entry in entries if is_release(entry.release, asked)]
        if len({entry.release for entry in entries}) != 1:
            hint = "Pick one of those with --version."
            raise InputError(f"it lists {package} as {listed}", where=where, hint=hint)
        if any(entry.is_unbuilt for entry in entries):
            what = f"it takes {package} from a folder or a repository"
            raise InputError(what, where=where, hint="Give that source with --from.")
        if entries[0].release is None:
            hint = "Pin it there with `==`, or use --version in place of the file."
            raise InputError(f"it has no exact version of {package}", where=where, hint=hint)
        # acme @ https://cpu/acme-1-py3-none-any.whl ; platform_machine == "arm64"
        # acme @ https://gpu/acme-1-py3-none-any.whl ; platform_machine == "x86_64"
        rivals = [entry for entry in entries if entry.may_suit(target)]
        builds = {frozenset(entry.files) for entry in rivals}
        if len(builds) > 1 and not all(entry.is_for_all for entry in rivals):
            what = f"its markers choose among several builds of {package} {entries[0].version}"
            hint = "Give the right file with --from, or export the lock file for one platform."
            raise InputError(what, where=where, hint=hint)
        files = tuple(file for entry in entries for file in entry.files)
        return Locked(package, entries[0].version, files)


def is_release(version: Version | None, asked: Version | None) -> bool:
    """Return whether `==asked` takes this version: `==1.0` also takes 1.0+cpu."""
    return version is not None and asked in (version, Version(version.public))


def fetch_locked(index: Index, lock: Lock, locked: Locked, target: Target, pins: Pins) -> Download:
    """Download the target's file among those that are locked. It must fit the vendor's pins too.

    If the lock file has a fixed wheel already, it says nothing of upstream's files.
    """
    package, version = locked.name, unmended(Version(locked.version))
    if locked.is_mended or not any(file.hash or file.url for file in locked.files):
        return index.fetch(package, version, target, pins)
    try:
        file = _fetch_allowed(index, locked, target)
    except InputError as error:  # The index was given the lock file's hashes as pins.
        why = "the file has another hash" if isinstance(error, HashMismatchError) else error.what
        raise InputError(
            f"its {package} {version} cannot be used: {why.replace('pinned', 'locked')}",
            where=str(lock.path),
            details=error.details.replace("pinned", "locked"),
            hint="Check your index settings, --python-version and --platform. "
            "If you trust the index's file, lock it again.",
        ) from None
    pinned = pins_of(package, version, pins)
    if pinned and pinned.get(file.path.name) != (file.sha256 or sha256_of(file.path)):
        raise HashMismatchError(
            f"this file of {lock.path} is not among the vendor's pins for {version}",
            where=file.path.name,
            hint="If you trust it, delete that release's pins, and run `wheelmend pin` on it.",
        )
    return file


def _fetch_allowed(index: Index, locked: Locked, target: Target) -> Download:
    """Ask the cache and the user's indexes for the file, and then the lock file's address."""
    package, version = locked.name, Version(locked.version)
    if any(file.hash for file in locked.files) and not any(file.sha256 for file in locked.files):
        raise InputError("it has no SHA-256")
    allowed = {file.name: file.sha256 for file in locked.files if file.name and file.sha256}
    if nameless := {file.sha256 for file in locked.files if file.sha256 and not file.name}:
        allowed |= index.files_with_hashes(package, version, target, nameless)
    urls = {file.name: file.url for file in locked.files if file.url}
    addressed = best_for(target, filter(None, (parse_artifact(package, name) for name in urls)))
    try:
        if not allowed:
            raise InputError(f"no file for {target} has one of its hashes")
        return index.fetch(package, version, target, allowed)
    except InputError:
        if not addressed:
            raise
    return index.fetch_url(urls[addressed.filename], allowed)


def read_lock(path: Path) -> Lock:
    """Read a lock file. Raise InputError if it is invalid or of an unknown kind."""
    packages: dict[str, list[Locked]] = {}
    is_toml = path.suffix.lower() in (".toml", ".lock") and not path.name.startswith("requirements")
    for entry in _toml_entries(path) if is_toml else _requirements(path, set()):
        packages.setdefault(entry.name, []).append(entry)
    return Lock(path, packages)


class _File(msgspec.Struct):
    """A wheel or an sdist, under the keys that any of the three TOML formats has for it."""

    url: str = ""
    path: str = ""
    name: str = ""
    file: str = ""
    filename: str = ""
    hash: str = ""
    hashes: dict[str, str] = {}

    def locked(self, lock: Path, source: str) -> LockedFile:
        """Return the file. `source` is the package's own address, if it is a single file."""
        location = self.url or self.path or source
        url = as_url(location, where=str(lock), base=lock.absolute().parent) if location else ""
        name = self.name or self.file or self.filename or file_name(url)
        return LockedFile(name, self.hash or _best_hash(self.hashes), url)


class _Package(msgspec.Struct):
    name: str
    version: str = ""
    source: dict[str, Any] = {}  # uv and Poetry
    wheels: list[_File] = []  # uv and pylock.toml
    sdist: _File | None = None
    files: list[_File] = []  # Poetry
    archive: _File | None = None  # pylock.toml
    vcs: dict[str, Any] | None = None
    directory: dict[str, Any] | None = None

    def locked(self, lock: Path) -> Locked:
        name, kind = canonicalize_name(self.name), self.source.get("type")
        if self.vcs or self.directory or not _UNBUILT.isdisjoint([*self.source, str(kind)]):
            return Locked(name, self.version, is_unbuilt=True)
        # The `url` of Poetry's "legacy" source is that of an index.
        own = "" if kind == "legacy" else str(self.source.get("url") or self.source.get("path", ""))
        listed = filter(None, [*self.wheels, self.sdist, *self.files, self.archive])
        files = tuple(file.locked(lock, own) for file in listed)
        return Locked(name, self.version or _version_in(name, files), files)


def _toml_entries(path: Path) -> list[Locked]:
    try:
        document = msgspec.toml.decode(_text_of(path))
        if not {"package", "packages", "lock-version"} & document.keys():
            raise InputError("this is not a lock file", where=str(path), hint=_HINT)
        listed = document.get("package") or document.get("packages") or []
        packages = msgspec.convert(listed, list[_Package])
        # Poetry kept the hashes apart before its version 1.3.
        apart = document.get("metadata", {}).get("files", {})
        for package in packages:
            package.files += msgspec.convert(apart.get(package.name, []), list[_File])
    except (msgspec.MsgspecError, RecursionError, AttributeError) as error:
        hint = "Let its tool write it again."
        raise InputError(
            f"this lock file is invalid: {error}", where=str(path), hint=hint
        ) from None
    return [package.locked(path) for package in packages]


def _requirements(path: Path, seen: set[Path]) -> Iterator[Locked]:
    """Yield the entries of a requirements file, and of those that it includes."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    pending = ""
    for number, raw in enumerate([*_text_of(path).splitlines(), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", raw)
        if pending.rstrip().endswith("\\"):
            pending = pending.rstrip()[:-1]
            continue
        line, pending = pending.strip(), ""
        if nested := _NESTED_FILE.fullmatch(line):
            yield from _requirements(path.parent / nested[1], seen)
        elif line and not line.startswith("-"):
            yield from _requirement(line, path, number)


def _requirement(line: str, path: Path, number: int) -> Iterator[Locked]:
    """Yield a line's entry. A bare folder or repository has none, because it has no name."""
    text, where = re.split(r"\s--", line)[0].strip(), f"{path}:{number}"
    hashes = _HASH_OPTION.findall(line)
    location = text.partition(";")[0].strip()
    if re.fullmatch(r"\S+\.whl(#\S*)?", location) and not re.match(r"[\w.-]+(\[.*\])?@", location):
        text = f"{file_name(location).partition('-')[0]} @ {location}"
    elif re.match(r"[./~]|[\w+]+://", location):
        return
    try:
        requirement = Requirement(text)
    except ValueError:  # Its message quotes the line, which may hold a password.
        raise InputError("this is not a requirement", where=where, hint=_HINT) from None
    name, is_for_all = canonicalize_name(requirement.name), not requirement.marker
    if not requirement.url:
        pins = [pin.version for pin in requirement.specifier if pin.operator in ("==", "===")]
        files = tuple(LockedFile(hash=digest) for digest in hashes)
        yield Locked(
            name, pins[0] if pins and "*" not in pins[0] else "", files, is_for_all=is_for_all
        )
    elif parse_artifact(name, file_name(requirement.url)):
        url = as_url(requirement.url.partition("#")[0], where=where, base=path.absolute().parent)
        digests = hashes or [_best_hash(hashes_in(requirement.url))]
        files = tuple(LockedFile(file_name(url), digest, url) for digest in digests)
        yield Locked(name, _version_in(name, files), files, is_for_all=is_for_all)
    else:
        yield Locked(name, "", is_unbuilt=True)


def _best_hash(hashes: Mapping[str, str]) -> str:
    algorithm = "sha256" if "sha256" in hashes else min(hashes, default="")
    return algorithm and f"{algorithm}:{hashes[algorithm]}"


def _version_in(package: str, files: tuple[LockedFile, ...]) -> str:
    artifact = parse_artifact(package, files[0].name) if files else None
    return str(artifact.version) if artifact else ""


def _text_of(path: Path) -> str:
    """Return a file's text. PowerShell's `pip freeze >` writes UTF-16."""
    with reading(str(path)):
        content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
