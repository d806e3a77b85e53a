"""What a vendor's specs say about releases. No release is opened here."""

from packaging.version import Version

from wheelmend.ops.backport import Backport
from wheelmend.spec.vendor import Vendor


def backport_versions(vendor: Vendor) -> list[Version]:
    """Return the releases that backports take code from, oldest first."""
    versions = set()
    for patch in vendor.patches:
        for edit in patch.edits:
            if isinstance(edit, Backport):
                versions.add(Version(edit.from_version))
    return sorted(versions)


def is_on_an_index(vendor: Vendor) -> bool:
    """Return False if the vendor has a `source_hint` and no `default_version`."""
    settings = vendor.settings
    return bool(settings.default_version) or not settings.source_hint
