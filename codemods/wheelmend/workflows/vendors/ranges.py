"""What a vendor's specs say about releases, without a look at any."""

import dataclasses

import msgspec
from packaging.version import Version

from wheelmend.ops.backport import Backport
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor


def backport_versions(vendor: Vendor) -> list[Version]:
    """The releases that backports take code from, oldest first."""
    edits = (edit for patch in vendor.patches for edit in patch.edits)
    return sorted({Version(edit.from_version) for edit in edits if isinstance(edit, Backport)})


def unbounded(patch: Patch) -> Patch:
    """The patch without its `versions`. It keeps its `local`, which names a kind of build."""
    return dataclasses.replace(patch, about=msgspec.structs.replace(patch.about, versions=""))


def is_on_an_index(vendor: Vendor) -> bool:
    """False for a vendor that says where its builds come from, and names no release."""
    return bool(vendor.settings.default_version or not vendor.settings.source_hint)
