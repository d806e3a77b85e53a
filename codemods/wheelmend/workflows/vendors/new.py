"""The vendor that `unpack` and `capture` work for, which need not exist yet."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError, did_you_mean
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import FORMAT, VENDOR_FILE, Vendor
from wheelmend.workflows.vendors.load import LOCAL_SPECS, load_vendor, vendor_folder, vendor_names

_PLAIN_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9_])?", re.ASCII)
_ARCHIVE_NAME = re.compile(r"([A-Za-z0-9][\w.-]*?)-\d[^/]*\.(whl|tar\.gz|zip)")


@dataclass(frozen=True)
class VendorFolder:
    """A vendor, the folder that its new patches go to, and whether that `exists` yet."""

    vendor: Vendor
    folder: Path
    exists: bool


def find_home(
    name: str, specs: str | os.PathLike[str] | None, package: str | None, source: Source
) -> VendorFolder:
    """The named vendor; or a new one for `package`, by default the source's or its namesake."""
    root = LOCAL_SPECS if specs is None else Path(specs)
    known = vendor_names(specs) if specs is None or root.exists() else []
    if {name, name.rstrip("/").lower().replace("-", "_")} & set(known):
        vendor = load_vendor(name, specs)
        if package and canonicalize_name(package) != vendor.package:
            raise InputError(
                f"it fixes {vendor.package}, and not {package}",
                where=vendor.name,
                hint="Choose another name for the new vendor.",
            )
        # A packaged vendor is copied: an upgrade of wheelmend would take a patch written there.
        return VendorFolder(vendor, root / vendor.name, vendor_folder(name, specs).parent == root)
    check_name(name, "a vendor")
    if not source.version and not source.origin:
        raise InputError(
            f"there is no vendor `{name}` yet, so nothing says which release you mean",
            hint=f"{did_you_mean(name, known)} For a new one, give --version or --from.".strip(),
        )
    archive = _ARCHIVE_NAME.fullmatch((source.origin or "").rpartition("/")[2])
    package = package or (archive[1] if archive else name)
    check_name(package, "a package")
    settings = f'format = {FORMAT}\npackage = "{canonicalize_name(package)}"\n'
    return VendorFolder(Vendor(name, {VENDOR_FILE: settings.encode()}), root / name, exists=False)


def check_name(name: str, what: str) -> None:
    if not _PLAIN_NAME.fullmatch(name) or len(name) > 200:
        raise InputError(
            f"`{name}` cannot be the name of {what}",
            hint="Use letters, digits and `_`, and no path.",
        )
