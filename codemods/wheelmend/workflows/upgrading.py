"""What `upgrade` adds to a rebase: it chooses the release, and moves vendor.toml to it."""

from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.versions import unmended
from wheelmend.progress import Reporter
from wheelmend.sources.artifact import parse_artifact
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.spec.update import with_default_version, with_pins
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.pin import hash_of_file, new_pins


def newest_release(vendor: Vendor, index: Index, target: Target) -> Version:
    """Return the newest final release that is not yanked, or `default_version` if that is newer."""
    default = vendor.settings.default_version
    for version in reversed(index.versions(vendor.package, target)):
        if default and version <= Version(default):
            break
        is_final = not version.is_prerelease and version == unmended(version)
        is_our_kind = any(patch.covers_local(version) for patch in vendor.patches)
        files = index.release(vendor.package, version, target) if is_final and is_our_kind else []
        if not all(file.yanked for file in files):
            return version
    if default:
        return Version(default)
    hint = "Name a release with --version, or give a source with --from."
    raise InputError("the index has no final release for it", where=vendor.name, hint=hint)


def is_current(vendor: Vendor, version: Version, *, is_on_index: bool) -> bool:
    """Return whether a vendor has been moved to a release already."""
    default = vendor.settings.default_version
    if is_on_index and (not default or Version(default) != version):
        return False
    return not any(
        patch.is_for_older(version) and not (patch.covers(version) or patch.why_left_out(version))
        for patch in vendor.patches
    )


def settings_for(
    vendor: Vendor, version: Version, source: Source, index: Index | None, reporter: Reporter
) -> bytes:
    """Return vendor.toml with a release as the default, and pinned if the vendor has pins.

    `index` is None unless it is known to have the release. Only then can that be the default.
    """
    content, hashes = vendor.files[VENDOR_FILE], {}
    file = Path(source.origin or "")
    if index:
        content = with_default_version(content, str(version))
    if vendor.pins and index:
        artifacts = index.artifacts(vendor.package, version, vendor.pins)
        hashes = {artifact.filename: str(artifact.sha256) for artifact in artifacts}
    elif vendor.pins and parse_artifact(vendor.package, file.name) and file.is_file():
        hashes = {file.name: hash_of_file(vendor, file, reporter)}
    added = new_pins(Path(vendor.spec_path(VENDOR_FILE)), vendor.pins, hashes)
    return with_pins(content, added) if added else content
