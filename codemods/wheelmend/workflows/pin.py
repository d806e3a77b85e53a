"""`pin`: records the SHA-256 of upstream's files in vendor.toml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelmend.disk import locked, reading, sha256_of, write_file, writing_to
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.artifact import parse_artifact
from wheelmend.sources.index.releases import Index
from wheelmend.spec.update import with_pins
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.provenance import read_record
from wheelmend.wheels.reader import open_wheel
from wheelmend.workflows.vendors import (
    LOCAL_SPECS,
    backport_versions,
    load_vendor,
    require_own_folder,
    vendor_folder,
)


@dataclass(frozen=True)
class Pinning:
    """The result of `pin`.

    Attributes:
        path: The vendor.toml that holds the pins.
        added: The new pins: each file's SHA-256, by file name.
        confirmed: The pins that were already there and still match.
    """

    path: Path
    added: Mapping[str, str]
    confirmed: Mapping[str, str]


def pin(
    name: str,
    specs: str | os.PathLike[str] | None = None,
    *,
    version: str | None = None,
    file: Path | None = None,
    offline: bool = False,
    reporter: Reporter = SILENT,
) -> Pinning:
    """Record the hashes of a release's files, or of one local file, in the vendor's vendor.toml.

    By default this pins the default version and each release that a backport takes code from.
    An existing pin is never changed.

    Args:
        name: The name of the vendor.
        specs: The folder that holds the vendor folders. The default is ./vendor_specs.
        version: Pin the files of this release.
        file: Pin this local wheel or sdist. It cannot be combined with `version`.
        offline: Use only the cache and local folders.
        reporter: Receives progress and warnings.

    Raises:
        InputError: A file differs from its pin, there is nothing to pin, a release is not found,
            or vendor.toml cannot be written.
    """
    vendor, folder = load_vendor(name, specs), vendor_folder(name, specs)
    path = (folder / VENDOR_FILE).resolve()
    require_own_folder(folder, is_packaged=specs is None and folder.parent != LOCAL_SPECS)
    if version and file:
        raise InputError("--version and --from exclude each other", hint="Pin one at a time.")
    if file:
        return _write_pins(path, {file.name: hash_of_file(vendor, file, reporter)})
    versions = [version] if version else _named_versions(vendor)
    with Index(offline=offline, reporter=reporter) as index:
        hashes = {}
        for release in versions:
            for artifact in index.artifacts(vendor.package, release, vendor.pins):
                hashes[artifact.filename] = str(artifact.sha256)
    return _write_pins(path, hashes)


def _named_versions(vendor: Vendor) -> list[str]:
    """Return the default version and the versions that backports use. Raise if there are none."""
    named = [vendor.settings.default_version, *map(str, backport_versions(vendor))]
    versions = [version for version in named if version]
    if versions:
        return versions
    raise InputError(
        "there is nothing to pin: it has no `default_version` and no backport",
        where=vendor.name,
        details=vendor.settings.source_hint or "",
        hint="Name a release with --version, or a wheel or an sdist with --from.",
    )


def hash_of_file(vendor: Vendor, file: Path, reporter: Reporter) -> str:
    """Return a local file's SHA-256. Raise unless it is an upstream file of this package."""
    if not parse_artifact(vendor.package, file.name):
        raise InputError(
            f"this is not named like a wheel or an sdist of {vendor.package}",
            where=file.name,
            hint="Pins go by file name: give upstream's file under its own name.",
        )
    if file.suffix != ".whl":
        with reading(str(file)):
            return sha256_of(file)
    with open_wheel(file, reporter=reporter) as wheel:
        if record := read_record(wheel):
            raise InputError(
                "wheelmend built this wheel, and a pin is for upstream's",
                where=file.name,
                hint=f"Pin {record.upstream.filename} instead.",
            )
        return wheel.verify()


def _write_pins(path: Path, hashes: Mapping[str, str]) -> Pinning:
    """Add the hashes that vendor.toml does not have yet."""
    # Read it again under the lock, so that no other run's pin is lost.
    with writing_to(path.parent), locked(path.parent):
        content = path.read_bytes()
        known = Vendor(path.parent.name, {VENDOR_FILE: content}).pins
        added = new_pins(path, known, hashes)
        if added:
            write_file(path, with_pins(content, added))
    confirmed = {name: digest for name, digest in hashes.items() if name in known}
    return Pinning(path, added, confirmed)


def new_pins(path: Path, known: Mapping[str, str], hashes: Mapping[str, str]) -> dict[str, str]:
    """Return the hashes that are not `known`. Raise if a pinned file now has another hash."""
    changed = [
        f"{name}\n  pinned {known[name]}\n  found  {digest}"
        for name, digest in hashes.items()
        if known.get(name, digest) != digest
    ]
    if changed:
        raise InputError(
            "a file no longer has its pinned hash, so nothing was written",
            where=str(path),
            details="\n".join(changed),
            hint="It was replaced, damaged or tampered with. If you trust the new file, "
            "delete its line under [pins] and run the command again.",
        )
    return {name: digest for name, digest in hashes.items() if name not in known}
