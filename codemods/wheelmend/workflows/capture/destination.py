"""Write a captured patch, and the files that it names, into a vendor folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.patch import CapturedPatch
from wheelmend.errors import InputError
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.staging import staging_folder
from wheelmend.workflows.vendors.load import require_own_folder
from wheelmend.workflows.vendors.new import VendorFolder


@dataclass(frozen=True)
class Destination:
    """The place of one patch in a vendor folder. With `force`, it may be overwritten."""

    home: VendorFolder
    patch_id: str
    force: bool

    @property
    def path(self) -> Path:
        """The path of the patch file."""
        return self.home.folder / f"{self.patch_id}.toml"

    @property
    def others(self) -> Vendor:
        """The vendor without this patch, whose old version may be invalid."""
        return self.home.vendor.without([self.patch_id])

    def check_writable(self) -> None:
        """Raise if the folder is not the user's own, or if the patch exists and `force` is off."""
        require_own_folder(self.home.folder)
        payloads = self.home.folder / "files" / self.patch_id
        taken = self.path.name in self.home.vendor.files or self.path.exists()
        if not self.force and (taken or payloads.exists()):
            raise InputError(
                "this exists already",
                where=str(self.path if taken else payloads),
                hint="Choose another PATCH_ID, or overwrite it with --force.",
            )

    def files_of(self, patch: CapturedPatch) -> dict[str, bytes]:
        """Return the files to write for a patch, by their path in the vendor folder."""
        # The patch file comes last, so that it never names a file that is not written yet.
        return {**patch.payloads, self.path.name: patch.text.encode()}

    def write(self, patch: CapturedPatch, *, default_version: Version | None) -> None:
        """Write the patch. A folder that is created for it gets this `default_version`."""
        self.check_writable()
        files = self.files_of(patch)
        initial = self._initial_files(default_version)
        executables = patch.executables | (self.home.vendor.executables - files.keys())
        stale = self._old_payloads() - files.keys()
        _write_files(self.home.folder, {**initial, **files}, executables)
        for name in stale:
            (self.home.folder / name).unlink(missing_ok=True)

    def _initial_files(self, default_version: Version | None) -> dict[str, bytes]:
        """Return the files that the vendor folder starts with, if it does not exist yet."""
        if self.home.exists:
            return {}
        files = dict(self.others.files)
        is_new_vendor = list(files) == [VENDOR_FILE]
        if is_new_vendor and default_version and not self.home.vendor.settings.default_version:
            files[VENDOR_FILE] += f'default_version = "{default_version}"\n'.encode()
        return files

    def _old_payloads(self) -> set[str]:
        """Return the files that an earlier capture wrote for the patch being overwritten."""
        files = self.home.vendor.files
        old_patch = files.get(self.path.name, b"")
        prefix = f"files/{self.patch_id}/"
        return {name for name in files if name.startswith(prefix) and name.encode() in old_patch}


def _write_files(folder: Path, files: Mapping[str, bytes], executables: frozenset[str]) -> None:
    """Write all files to a staging folder first, then move them into place in order."""
    with staging_folder(folder) as staging:
        staged = {name: staging / str(number) for number, name in enumerate(files)}
        for name, path in staged.items():
            path.write_bytes(files[name])
            if name in executables:
                path.chmod(path.stat().st_mode | 0o111)
        for name, path in staged.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)
