"""Finds the vendor for `unpack` and `capture`, or makes up a new one if it does not exist yet."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.errors import InputError, did_you_mean
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import FORMAT, VENDOR_FILE, Vendor
from wheelmend.wheels.staging import staging_folder
from wheelmend.workflows.vendors.load import (
    LOCAL_SPECS,
    load_vendor,
    match_vendor_name,
    require_own_folder,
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

    def write(
        self,
        files: Mapping[str, bytes],
        *,
        executables: frozenset[str] = frozenset(),
        default_version: Version | None = None,
    ) -> None:
        """Write files into the folder. All are staged first, and then moved into place in order.

        A folder that does not exist yet gets the vendor's other files too, and `default_version`.
        """
        require_own_folder(self.folder)
        executables |= self.vendor.executables - files.keys()
        files = {**self._initial_files(default_version), **files}
        with staging_folder(self.folder) as staging:
            staged = {name: staging / str(number) for number, name in enumerate(files)}
            for name, path in staged.items():
                path.write_bytes(files[name])
                if name in executables:
                    path.chmod(path.stat().st_mode | 0o111)
            for name, path in staged.items():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self.folder / name)

    def _initial_files(self, default_version: Version | None) -> dict[str, bytes]:
        if self.exists:
            return {}
        files = dict(self.vendor.files)
        is_new_vendor = list(files) == [VENDOR_FILE]
        if is_new_vendor and default_version and not self.vendor.settings.default_version:
            files[VENDOR_FILE] += f'default_version = "{default_version}"\n'.encode()
        return files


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
    package = package or package_of_archive(source.origin or "") or name
    check_name(package, "a package")
    settings = f'format = {FORMAT}\npackage = "{canonicalize_name(package)}"\n'
    return VendorFolder(Vendor(name, {VENDOR_FILE: settings.encode()}), root / name, exists=False)


def package_of_archive(location: str) -> str | None:
    """Return the package in the file name of a wheel or an sdist, or None for any other source."""
    archive = _ARCHIVE_NAME.fullmatch(location.rpartition("/")[2])
    return archive[1] if archive else None


def check_name(name: str, what: str) -> None:
    """Raise unless the name is safe to use as a file name. `what` is, for example, "a vendor"."""
    if not _PLAIN_NAME.fullmatch(name) or len(name) > 200:
        raise InputError(
            f"`{name}` cannot be the name of {what}",
            hint="Use letters, digits and `_`, and no path.",
        )
