"""Finds and downloads releases on the indexes that the user's pip and uv are set up for."""

import re
from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from types import MappingProxyType

from packaging.version import Version

from wheelmend.disk import sha256_of
from wheelmend.errors import InputError
from wheelmend.formats.versions import asked_version
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.artifact import (
    Artifact,
    as_sha256,
    best_for,
    no_wheel_fits,
    of_version,
    other_hash_in,
    parse_artifact,
)
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.http.download import (
    Download,
    DownloadRequest,
    download,
    find_cached,
    last_download,
)
from wheelmend.sources.index.finder import Finder, Listing
from wheelmend.sources.target import THIS_HOST, Target
from wheelmend.sources.urls import (
    as_url,
    cache_key_in,
    file_name,
    fingerprint,
    hashes_in,
    is_masked,
    redact,
)

Pins = Mapping[str, str]
"""The SHA-256 that each file must have, by file name."""

NO_PINS: Pins = MappingProxyType({})

_NEIGHBOURS_SHOWN = 4


class NotOnIndexError(InputError):
    """The indexes answered, and none has the release."""


class Index:
    """Finds and downloads releases. A context manager, safe to share between threads."""

    def __init__(self, offline: bool = False, reporter: Reporter = SILENT) -> None:
        self.connection = Connection(offline=offline, reporter=reporter)
        self._finder = Finder(self.connection)

    def __enter__(self) -> "Index":
        self.connection.cache.clear_leftovers()
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def versions(self, package: str, target: Target = THIS_HOST) -> list[Version]:
        """Return every version, oldest first, including pre-releases and yanked releases.

        Here and below, the target can decide which index is asked.
        """
        listing = self._whole_listing(package, target)
        if not listing.artifacts:
            raise self._not_found("no release of this package was found", package, listing)
        return sorted({artifact.version for artifact in listing.artifacts})

    def release(
        self, package: str, version: Version | str, target: Target = THIS_HOST
    ) -> list[Artifact]:
        """Return a version's files. Each comes from the first location that has it."""
        first: dict[str, Artifact] = {}
        for artifact in self._offers(package, asked_version(version), target):
            kept = first.setdefault(artifact.filename, artifact)
            if artifact.origin != kept.origin:
                first[kept.filename] = replace(kept, rivals=(*kept.rivals, artifact))
        return list(first.values())

    def artifacts(
        self, package: str, version: Version | str, pins: Pins = NO_PINS
    ) -> list[Artifact]:
        """Return a version's files with their hashes. One listed without a hash is downloaded."""
        hashed = []
        for file in sorted(self.release(package, version), key=attrgetter("filename")):
            hashes, pin = self._hashes_of(file), pins.get(file.filename)
            if pin not in hashes:
                self.require_no_rival(file)
            hashed.append(replace(file, sha256=pin if pin in hashes else hashes[0], rivals=()))
        return hashed

    def require_no_rival(self, file: Artifact) -> None:
        """Raise if the locations that list a file disagree on what it holds."""
        if file.rivals and len(hashes := self._hashes_of(file)) > 1:
            raise InputError(
                "your indexes hold different files of this name",
                where=file.filename,
                details="\n".join(f'"{file.filename}" = "{sha256}"' for sha256 in hashes),
                hint="Put the right line under [pins] in vendor.toml, or use --from.",
            )

    def _hashes_of(self, file: Artifact) -> list[str]:
        """Return each SHA-256 that the file has somewhere. Where none is listed, download it."""
        offers = [replace(file, rivals=()), *file.rivals]
        hashes = (offer.sha256 or sha256_of(self.download(offer).path) for offer in offers)
        return list(dict.fromkeys(hashes))

    def files_with_hashes(
        self, package: str, version: Version, target: Target, hashes: Collection[str | None]
    ) -> dict[str, str]:
        """Return as pins a version's files that suit the target and have one of these hashes."""
        pins = {}
        for file in self._offers(package, version, target):
            if best_for(target, [file]):
                [sha256] = self._hashes_of(file)
                if sha256 in hashes:
                    pins[file.filename] = sha256
        return pins

    def choose(self, package: str, version: Version | str, target: Target) -> Artifact:
        """Return the best wheel for the target, or the sdist if there are no wheels; or raise."""
        release = self.release(package, version, target)
        if chosen := best_for(target, release):
            return chosen
        raise no_wheel_fits(package, target, release)

    def fetch(
        self, package: str, version: Version | str, target: Target, pins: Pins = NO_PINS
    ) -> Download:
        """Download the file for this target. If the version has pins, it must be a pinned file.

        The pins alone then decide which file that is, so no index is asked if it is in the cache.
        """
        version = asked_version(version)
        pinned = of_version(package, version, _pinned_artifacts(package, pins))
        if not pinned:
            chosen = self.choose(package, version, target)
            self._warn_if_yanked(chosen)
            return self.download(chosen)
        if best := best_for(target, pinned):
            return self._fetch_pinned(package, best, _valid_pin(best.filename, pins), target)
        unpinned = self.choose(package, pinned[0].version, target)
        if not unpinned.is_wheel:
            raise no_wheel_fits(package, target, pinned)
        raise InputError(
            f"this file suits {target} but is not pinned, while others of its release are",
            where=unpinned.filename,
            hint="It may have been added since. If you trust it, run `wheelmend pin` again.",
        )

    def fetch_any_pinned(
        self, package: str, version: Version | str, target: Target, pins: Pins
    ) -> Download:
        """Download a file of a pinned version: the target's if it is pinned, else any other."""
        pinned = of_version(package, asked_version(version), _pinned_artifacts(package, pins))
        file = best_for(target, pinned) or max(pinned, key=attrgetter("is_wheel"))
        return self._fetch_pinned(package, file, _valid_pin(file.filename, pins), target)

    def fetch_url(self, url: str, pins: Pins = NO_PINS) -> Download:
        """Download the file at a URL. It must match its pin and the URL's `#sha256=`, if any."""
        url = as_url(url, where="--from")
        filename = file_name(url)
        if not re.fullmatch(r"\w[\w.+! -]{0,254}", filename):
            raise InputError(
                "this URL does not end in a file's name",
                where=redact(url),
                hint="Give the address of a wheel or an sdist, or download it and give its path.",
            )
        if is_masked(url) or cache_key_in(url):
            return self._earlier_download(url, filename, pins)
        wanted = DownloadRequest(filename, url, fingerprint(url), _hash_in_fragment(url))
        wanted = replace(wanted, other_hash=other_hash_in(hashes_in(url)))
        if filename in pins:
            linked = wanted.sha256
            wanted = replace(wanted, sha256=_valid_pin(filename, pins), pinned=True)
            if linked and linked != wanted.sha256:
                raise wanted.mismatch(linked)
        return download(self.connection, wanted)

    def download(self, artifact: Artifact) -> Download:
        """Download a listed file, and check it against the hash that the index gives."""
        self.require_no_rival(artifact)
        wanted = DownloadRequest(artifact.filename, artifact.url, artifact.origin, artifact.sha256)
        return download(self.connection, replace(wanted, other_hash=artifact.other_hash))

    def _earlier_download(self, url: str, filename: str, pins: Pins) -> Download:
        """Return the cached file of a URL from `origin_to_store`."""
        path, _etag = last_download(self.connection, cache_key_in(url), filename)
        if path and pins.get(filename, path.parent.name).lower() == path.parent.name:
            return Download(path, sha256=None)
        raise InputError(
            "this URL lacks the parts that may be secret, and its file is not in the cache",
            where=redact(url),
            hint="Give the whole URL with --from.",
        )

    def _fetch_pinned(
        self, package: str, pinned: Artifact, sha256: str, target: Target
    ) -> Download:
        """Return a pinned file from the cache, or else from a location that lists it."""
        if cached := find_cached(self.connection, pinned.filename, sha256):
            return cached
        listing = self._finder.listing(package, target)
        offers = [each for each in listing.artifacts if each.filename == pinned.filename]
        if not offers:
            raise self._not_found("this pinned file was not found", pinned.filename, listing)
        # Prefer an offer whose hash fits, then one with a URL. Offline, only local ones have a URL.
        offer = min(offers, key=lambda each: (each.sha256 not in (sha256, None), not each.url))
        wanted = DownloadRequest(offer.filename, offer.url, offer.origin, sha256, pinned=True)
        if offer.sha256 and offer.sha256 != sha256:
            raise wanted.mismatch(offer.sha256)
        self._warn_if_yanked(offer)
        return download(self.connection, wanted)

    def _offers(self, package: str, version: Version, target: Target) -> list[Artifact]:
        """Return every location's files of this version. Raise if there are none."""
        listing = self._whole_listing(package, target)
        if offers := of_version(package, version, listing.artifacts):
            return offers
        nearest = ", ".join(map(str, _neighbours(version, self.versions(package, target))))
        what = f"this release was not found; the nearest versions are {nearest}"
        raise self._not_found(what, f"{package} {version}", listing)

    def _whole_listing(self, package: str, target: Target) -> Listing:
        """Return the listing, or raise if it has a gap. A pinned file is the same from anywhere."""
        listing = self._finder.listing(package, target)
        if listing.gaps:
            raise listing.gaps[0]
        return listing

    def _not_found(self, what: str, where: str, listing: Listing) -> InputError:
        if self.connection.offline:
            reason = self.connection.offline_reason
            what = f"{what} ({reason} sees only the cache and local folders)"
            hint = f"Run the same command once without {reason}, or give the file with --from."
        else:
            hint = (
                "If it is on another index, add that to pip's or uv's settings. "
                "A build that no index has is given with --from."
            )
        searched = "\n".join(f"looked in {location}" for location in listing.searched)
        details = searched or "looked nowhere: your settings turn every index off"
        return NotOnIndexError(what, where=where, details=details, hint=hint)

    def _warn_if_yanked(self, artifact: Artifact) -> None:
        if artifact.yanked:
            self.connection.reporter.warn(f"{artifact.filename} was yanked by its publisher.")


def pins_of(package: str, version: Version, pins: Pins) -> dict[str, str]:
    """Return the pins that are for files of exactly this version."""
    files = _pinned_artifacts(package, pins)
    return {file.filename: pins[file.filename] for file in files if file.version == version}


def _neighbours(version: Version, known: Sequence[Version]) -> Sequence[Version]:
    """Return the known versions just before and just after this one."""
    position = bisect(known, version)
    return known[max(position - _NEIGHBOURS_SHOWN, 0) : position + _NEIGHBOURS_SHOWN]


def _pinned_artifacts(package: str, pins: Pins) -> list[Artifact]:
    """Return the package's files that the pins name."""
    parsed = [parse_artifact(package, name) for name in sorted(pins)]
    return [artifact for artifact in parsed if artifact]


def _valid_pin(filename: str, pins: Pins) -> str:
    """Return a file's pin. Raise if it is not a SHA-256 digest."""
    if sha256 := as_sha256(pins[filename]):
        return sha256
    raise InputError(
        "its pin is not a SHA-256 of 64 hexadecimal digits",
        where=filename,
        hint="Delete its line under [pins] in vendor.toml and run `wheelmend pin` again.",
    )


def _hash_in_fragment(url: str) -> str | None:
    """Return the hash after `#sha256=` in a URL, if any. Raise if it is malformed."""
    given = hashes_in(url).get("sha256")
    if given is not None and not as_sha256(given):
        raise InputError(
            "what follows #sha256= is not 64 hexadecimal digits",
            where=redact(url),
            hint="Copy the whole hash, or leave it out.",
        )
    return as_sha256(given)
