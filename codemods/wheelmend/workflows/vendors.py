"""Finds, reads and writes vendor folders."""

import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.disk import finish_writing, is_being_written, write_files
from wheelmend.errors import InputError, SpecError, did_you_mean
from wheelmend.formats.litter import in_tool_folder, is_litter
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.urls import expand_home
from wheelmend.spec.joined import joined_by_package
from wheelmend.spec.vendor import FORMAT, VENDOR_FILE, Vendor

Folder = str | os.PathLike[str] | None
Specs = Folder | Sequence[str | os.PathLike[str]]

LOCAL_SPECS = Path("vendor_specs")
PACKAGED_SPECS = Path(import_module("wheelmend.vendor_specs").__path__[0])
_INSTALLED_PACKAGE = Path(__file__).resolve().parents[1]

# Without a hint, `upgrade` would look on the index, where a stranger may have the same name.
_SOURCE_HINT = 'source_hint = "Its patches were written for a source given with --from."'
_PLAIN_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9_])?", re.ASCII)
_ARCHIVE_NAME = re.compile(r"([A-Za-z0-9][\w.-]*?)-\d[^/]*\.(whl|tar\.gz|zip)")
# What stands before a project's own name in each file.
_STATED_NAME = {
    "pyproject.toml": r"(?m)^\[(?:project|tool\.poetry)\]\n(?:(?!\[).*\n)*?",
    "setup.cfg": r"(?m)^\[metadata\]\n(?:(?!\[).*\n)*?",
    "setup.py": r"""(?s)\bsetup\([^()]*?(?=name *= *["'])""",
}


def specs_folder(specs: str | os.PathLike[str] | None = None) -> Path:
    """Return the folder of vendor folders: `specs`, else ./vendor_specs, else the packaged one."""
    if specs is None:
        return LOCAL_SPECS if LOCAL_SPECS.is_dir() else PACKAGED_SPECS
    if not Path(specs).is_dir():
        raise InputError("there is no such folder", where=os.fspath(specs), hint="Check --specs.")
    return Path(specs)


def vendor_names(specs: str | os.PathLike[str] | None = None) -> list[str]:
    """Return the names of the vendors in the specs folder, sorted."""
    folders = [path for path in specs_folder(specs).iterdir() if not path.name.startswith(".")]
    return sorted(folder.name for folder in folders if _is_vendor_folder(folder))


def _is_vendor_folder(folder: Path) -> bool:
    return any(folder.glob("*.toml")) or is_being_written(folder)


def match_vendor_name(name: str, known: Collection[str]) -> str | None:
    """Return the known vendor that a typed name means: `Acme-Chip/` also finds `acme_chip`."""
    plain = name.rstrip("/").lower()
    for spelling in (name, plain.replace("-", "_"), plain.replace("_", "-")):
        if spelling in known:
            return spelling
    return None


def specs_above() -> Path | None:
    """Return the nearest vendor_specs of a folder above the current one, as a relative path."""
    for levels in range(1, len(Path.cwd().parts)):
        specs = Path(*[os.pardir] * levels, LOCAL_SPECS)
        if os.path.isdir(specs):  # noqa: PTH112 (Path.is_dir raises if we may not look)
            return specs
    return None


def vendor_folder(name: str, specs: str | os.PathLike[str] | None = None) -> Path:
    """Return the named vendor's folder. Raise InputError if there is no such vendor."""
    root, known = specs_folder(specs), vendor_names(specs)
    if matched := match_vendor_name(name, known):
        return root / matched
    if (root / VENDOR_FILE).exists():
        hint = "That is one vendor's folder: give --specs the folder above it."
    elif specs is None and (above := specs_above()) and not LOCAL_SPECS.is_dir():
        hint = f"Run this in the folder that holds {above}, or give --specs."
    elif shipped := match_vendor_name(name, vendor_names(PACKAGED_SPECS)):
        hint = f"It comes with wheelmend: `wheelmend init --vendor {shipped}` copies it here."
    elif known:
        hint = f"{did_you_mean(name, known)} The vendors there are {', '.join(known)}.".strip()
    else:
        hint = "It holds no vendor folder."
    where = "the specs that come with wheelmend" if root == PACKAGED_SPECS else str(root)
    raise InputError(f"there is no vendor `{name}`", where=where, hint=hint)


def require_own_folder(folder: Path, *, is_packaged: bool = False) -> None:
    """Raise if the folder is part of the installed wheelmend, which an upgrade would replace."""
    if is_packaged or folder.resolve().is_relative_to(_INSTALLED_PACKAGE):
        raise InputError(
            "this folder belongs to the installed wheelmend, and an upgrade would replace it",
            where=str(folder),
            hint="Copy it into ./vendor_specs, or into a folder that you give with --specs.",
        )


def load_vendor(name: str, specs: Specs = None) -> Vendor:
    """Return the vendor of this name. Its files are read and validated when they are first used.

    Args:
        name: The name of the vendor's folder.
        specs: The folder that holds the vendor folders. The default is ./vendor_specs if that
            exists, and otherwise the specs that come with wheelmend. With a list of folders,
            the patches that the others have for the same package are joined to the vendor's.

    Raises:
        InputError: There is no such vendor, or no such specs folder.
    """
    parts = _parts_of(name, _folders_in(specs))
    return parts[0] if len(parts) == 1 else joined_by_package(parts)[0]


def _folders_in(specs: Specs) -> Sequence[Folder]:
    if specs is None or isinstance(specs, (str, os.PathLike)):
        return [specs]
    return list({Path(folder).resolve(): folder for folder in specs}.values()) or [None]


def _parts_of(name: str, roots: Sequence[Folder]) -> list[Vendor]:
    """Return from each specs folder the vendor of this name, or else those for its package."""
    holders = [root for root in roots if match_vendor_name(name, vendor_names(root))]
    named = {root: _read_vendor(vendor_folder(name, root)) for root in holders or roots[:1]}
    if len(roots) == 1:
        return list(named.values())
    package = next(iter(named.values())).package
    parts = []
    for root in roots:
        if root in named:
            named[root].require_package(package, where=name)
            parts.append(named[root])
        else:
            parts += [vendor for vendor in load_vendors(root) if vendor.package == package]
    return parts


def _read_vendor(folder: Path) -> Vendor:
    finish_writing(folder)
    files = _FolderFiles(folder)
    return Vendor(folder.name, files, files.executables(), folder=str(folder))


def load_vendors(specs: Specs = None) -> list[Vendor]:
    """Return every vendor in a specs folder, or in each of a list of them, sorted by name.

    Args:
        specs: The folder that holds the vendor folders. The default is as for `load_vendor`.

    Raises:
        InputError: There is no such folder.
    """
    roots = _folders_in(specs)
    return [
        _read_vendor(specs_folder(root) / name) for root in roots for name in vendor_names(root)
    ]


def choose_vendors(
    names: Sequence[str], specs: Specs, source: Source, reporter: Reporter
) -> tuple[list[Vendor], list[Vendor]]:
    """Return the vendors to build, one for each package, and those that were passed over.

    With no names, these are all vendors, and one is passed over if the source lacks its package.
    """
    if names:
        parts = [part for name in names for part in _parts_of(name, _folders_in(specs))]
        return joined_by_package({part.folder: part for part in parts}.values()), []
    from wheelmend.sources.inventory import packages_in

    vendors, packages = load_vendors(specs), packages_in(source, reporter)
    absent = [vendor for vendor in vendors if vendor.package not in packages]
    return joined_by_package(vendor for vendor in vendors if vendor not in absent), absent


class _FolderFiles(Mapping[str, bytes]):
    """A vendor folder's files by path. Reading a link that leads out of the folder raises."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._paths: dict[str, Path] = {}
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(name for name in subfolders if not in_tool_folder(name))
            for name in sorted(names):
                path = Path(folder, name)
                # Skip editors' lock links. A regular file stays: a patch may name files/a.orig.
                if is_litter(name) and not path.is_file():
                    continue
                self._paths[path.relative_to(root).as_posix()] = path

    def __getitem__(self, name: str) -> bytes:
        path = self._paths[name]
        if not path.resolve().is_relative_to(self._root.resolve()) or not path.is_file():
            raise SpecError(
                "this is not a plain file inside the vendor folder",
                spec_file=str(path),
                hint="Put a copy of the file there instead of a link.",
            )
        try:
            return path.read_bytes()
        except OSError as error:
            raise SpecError(
                f"cannot be read: {error.strerror}", spec_file=str(path), hint="Check its mode."
            ) from None

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def executables(self) -> frozenset[str]:
        """Return the paths of the files that their owner may execute."""
        names = set()
        for name, path in self._paths.items():
            if path.is_file() and path.stat().st_mode & stat.S_IXUSR:
                names.add(name)
        return frozenset(names)


@dataclass(frozen=True)
class VendorFolder:
    """A vendor, the folder that its new patches go into, and whether that folder exists yet."""

    vendor: Vendor
    folder: Path
    exists: bool

    def write(
        self,
        files: Mapping[str, bytes | None],
        *,
        executables: frozenset[str] = frozenset(),
        default_version: Version | None = None,
    ) -> None:
        """Write files into the folder, and delete those that are None: all of this, or nothing.

        A folder that does not exist yet gets the vendor's other files too, and `default_version`.
        """
        require_own_folder(self.folder)
        executables |= self.vendor.executables - files.keys()
        files = {**self.initial_files(default_version), **files}
        write_files(self.folder, files, executables=executables)

    def initial_files(self, default_version: Version | None) -> dict[str, bytes]:
        """Return the files that the folder starts with, or none if it exists."""
        if self.exists:
            return {}
        files = dict(self.vendor.files)
        if list(files) == [VENDOR_FILE]:  # a new vendor, and not the copy of a shipped one
            origin = f'default_version = "{default_version}"' if default_version else _SOURCE_HINT
            files[VENDOR_FILE] += f"{origin}\n".encode()
        return files


def find_or_new_vendor(
    name: str, specs: str | os.PathLike[str] | None, package: str | None, source: Source
) -> VendorFolder:
    """Return the named vendor and its folder. If there is none, return a new one, not yet written.

    A new vendor is for `package`. The default is the source's own, or else `name`.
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
        hint = did_you_mean(name, known)
        if shipped := match_vendor_name(name, vendor_names(PACKAGED_SPECS)):
            hint = f"To add to the shipped one, run `wheelmend init --vendor {shipped}`."
        raise InputError(
            f"there is no vendor `{name}` yet, so nothing says which release you mean",
            hint=f"{hint} For a new one, give --version or --from.".strip(),
        )
    origin = source.origin or ""
    package = package or package_of_archive(origin) or _package_of_project(origin) or name
    check_name(package, "a package")
    settings = f'format = {FORMAT}\npackage = "{canonicalize_name(package)}"\n'
    return VendorFolder(Vendor(name, {VENDOR_FILE: settings.encode()}), root / name, exists=False)


def package_of_archive(location: str) -> str | None:
    """Return the package in the file name of a wheel or an sdist, or None for any other source."""
    archive = _ARCHIVE_NAME.fullmatch(location.rpartition("/")[2])
    return archive[1] if archive else None


def _package_of_project(location: str) -> str | None:
    """Return the name that a project folder states, or None. Nothing in it is run."""
    for file, pattern in _STATED_NAME.items():
        with suppress(OSError):
            text = (expand_home(location) / file).read_text(errors="replace") if location else ""
            if found := re.search(pattern + r"""\bname *= *["']?([\w.-]+)["'\n]""", text):
                return found[1]
    return None


def check_name(name: str, what: str) -> None:
    """Raise unless the name is safe to use as a file name. `what` is, for example, "a vendor"."""
    if not _PLAIN_NAME.fullmatch(name) or len(name) > 200:
        raise InputError(
            f"`{name}` cannot be the name of {what}",
            hint="Use letters, digits and `_`, and no path.",
        )


def backport_versions(vendor: Vendor) -> list[Version]:
    """Return the releases that backports take code from, oldest first."""
    from wheelmend.ops.backport import Backport  # It loads LibCST.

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
