"""The vendor folder that `capture` and `import` write to, and the place of a patch in it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.auditing.regressions import finish_whole
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.errors import InputError, SpecError
from wheelmend.planner.series import Series
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.workflows.vendors import (
    LOCAL_SPECS,
    VendorFolder,
    find_or_new_vendor,
    load_vendors,
    require_own_folder,
    specs_above,
)

_OTHER_CHOICES = "Choose another PATCH_ID, add to it with --amend, or overwrite it with --force."


def home_for_patches(
    name: str,
    specs: str | os.PathLike[str] | None,
    package: str | None,
    source: Source,
    *,
    unpacked: str | None = None,
) -> VendorFolder:
    """Return the user's own vendor of this name, or a new one. It is never a shipped one.

    `unpacked` is the package that an edited folder holds. Unless the user names the `package`,
    a second vendor for it is taken for a typo.
    """
    home = find_or_new_vendor(name, specs or LOCAL_SPECS, package or unpacked, source)
    if home.exists or package:
        return home
    for folder in filter(None, [home.folder.parent, None if specs else specs_above()]):
        for other in load_vendors(folder) if folder.is_dir() else ():
            with suppress(SpecError):
                if other.package == home.vendor.package:
                    raise InputError(
                        f"this would be a new vendor, and {other.folder} fixes {other.package} "
                        "already",
                        where=str(home.folder),
                        hint=f"Name {other.name}, with --specs {folder}. "
                        f"Or, for a second vendor, add --package {other.package}.",
                    )
    return home


def warn_if_build_refuses(series: Series, reporter: Reporter) -> None:
    """Warn of the code elsewhere in the package that the patches break."""
    for result in finish_whole(series).patches:
        for problem in result.problems:
            place = f"{problem.path}:{problem.line}"
            reporter.warn(
                f"`build` will refuse {result.id}, and say what to do. {place}: {problem.what}"
            )


@dataclass(frozen=True)
class Destination:
    """The place of one patch in a vendor folder. With `force`, it may be overwritten."""

    home: VendorFolder
    patch_id: str
    force: bool

    @property
    def path(self) -> Path:
        return self.home.folder / f"{self.patch_id}.toml"

    def check_writable(self, *, hint: str = _OTHER_CHOICES) -> None:
        """Raise if the folder is not the user's own, or if the patch exists and `force` is off."""
        require_own_folder(self.home.folder)
        payloads = self.home.folder / "files" / self.patch_id
        taken = self.path.name in self.home.vendor.files or self.path.exists()
        if not self.force and (taken or payloads.exists()):
            raise InputError(
                "this exists already",
                where=str(self.path if taken else payloads),
                hint=hint,
            )

    def write(self, patch: CapturedPatch, *, default_version: Version | None) -> None:
        """Write the patch's files. A folder that is created for it gets this `default_version`."""
        self.check_writable()
        files, users = patch.files(self.patch_id), self._other_users()
        for name in sorted(users.keys() & files.keys()):
            if files[name] != self.home.vendor.files[name]:
                raise InputError(
                    f"{users[name]} uses this file too, and it would change",
                    where=str(self.home.folder / name),
                    hint=f"Give {users[name]} a copy of its own, or choose another PATCH_ID.",
                )
        unwritten = self._old_payloads() - files.keys() - users.keys()
        stale = [name for name in unwritten if name.encode() not in patch.data]
        changes = dict.fromkeys(stale) | files
        self.home.write(changes, executables=patch.executables, default_version=default_version)

    def _other_users(self) -> dict[str, str]:
        """Return the files that other patches read, each with the id of one of them."""
        users = {}
        for patch in self.home.vendor.without([self.patch_id]).patches:
            for edit in patch.edits:
                users.update(dict.fromkeys(edit.payloads_among(self.home.vendor.files), patch.id))
        return users

    def _old_payloads(self) -> set[str]:
        """Return the files that an earlier capture wrote for the patch being overwritten."""
        files = self.home.vendor.files
        old_patch = files.get(self.path.name, b"")
        prefix = f"files/{self.patch_id}/"
        return {name for name in files if name.startswith(prefix) and name.encode() in old_patch}
