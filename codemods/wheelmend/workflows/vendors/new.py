"""Finds the vendor for `unpack` and `capture`, or makes up a new one if it does not exist yet."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError, did_you_mean
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import FORMAT, VENDOR_FILE, Vendor
from wheelmend.workflows.vendors.load import (
    LOCAL_SPECS,
    load_vendor,
    match_vendor_name,
    vendor_folder,
    vendor_names,
)

_PLAIN_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9_])?", re.ASCII)
_ARCHIVE_NAME = re.compile(r"([A-Za-z0-9][\w.-]*?)-\d[^/]*\.(whl|tar\.gz|zip)")


@dataclass(frozen=True)
class VendorFolder:
    """A vendor, the folder that its new patches go into, and whether that folder exists yet."""

    vendor: Vendor
    folder: Path
    exists: bool


def find_or_new_vendor(
    name: str, specs: str | os.PathLike[str] | None, package: str | None, source: Source
) -> VendorFolder:
    """Return the named vendor and its folder. If there is none, return a new one, not yet written.

    A new vendor is for `package`. The default is the name of the source's file, or else `name`.
    """
    root = LOCAL_SPECS if specs is None else Path(specs)
    known = vendor_names(specs) if specs is None or root.exists() else []
    if match_vendor_name(name, known):
        vendor = load_vendor(name, specs)
        if package and canonicalize_name(package) != vendor.package:
            raise InputError(
                f"it fixes {vendor.package}, and not {package}",
                where=vendor.name,
                hint="Choose another name for the new vendor.",
            )
        # A packaged vendor counts as new, because an upgrade would delete a patch written there.
        is_in_root = vendor_folder(name, specs).parent == root
        return VendorFolder(vendor, root / vendor.name, exists=is_in_root)
    check_name(name, "a vendor")
    if not source.version and not source.origin:
        raise InputError(
            f"there is no vendor `{name}` yet, so nothing says which release you mean",
            hint=f"{did_you_mean(name, known)} For a new one, give --version or --from.".strip(),
        )
    if not package:
        archive = _ARCHIVE_NAME.fullmatch((source.origin or "").rpartition("/")[2])
        package = archive[1] if archive else name
    check_name(package, "a package")
    settings = f'format = {FORMAT}\npackage = "{canonicalize_name(package)}"\n'
    return VendorFolder(Vendor(name, {VENDOR_FILE: settings.encode()}), root / name, exists=False)


def check_name(name: str, what: str) -> None:
    """Raise unless the name is safe to use as a file name. `what` is, for example, "a vendor"."""
    if not _PLAIN_NAME.fullmatch(name) or len(name) > 200:
        raise InputError(
            f"`{name}` cannot be the name of {what}",
            hint="Use letters, digits and `_`, and no path.",
        )
