"""Finding and reading vendor folders."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

from wheelmend.errors import InputError, SpecError, did_you_mean
from wheelmend.spec.vendor import VENDOR_FILE, Vendor

LOCAL_SPECS = Path("vendor_specs")
PACKAGED_SPECS = Path(import_module("wheelmend.vendor_specs").__path__[0])
_INSTALLED_PACKAGE = Path(__file__).resolve().parents[2]
_LITTER = frozenset({"__pycache__", ".git", ".DS_Store", ".pytest_cache"})


def specs_folder(specs: str | os.PathLike[str] | None = None) -> Path:
    """The folder of vendor folders: the given one, else ./vendor_specs, else the packaged one."""
    if specs is None:
        return LOCAL_SPECS if LOCAL_SPECS.is_dir() else PACKAGED_SPECS
    if not Path(specs).is_dir():
        raise InputError("there is no such folder", where=os.fspath(specs), hint="Check --specs.")
    return Path(specs)


def vendor_names(specs: str | os.PathLike[str] | None = None) -> list[str]:
    folders = [path for path in specs_folder(specs).iterdir() if not path.name.startswith(".")]
    return sorted(folder.name for folder in folders if any(folder.glob("*.toml")))


def vendor_folder(name: str, specs: str | os.PathLike[str] | None = None) -> Path:
    root, known = specs_folder(specs), vendor_names(specs)
    for spelling in (name, name.rstrip("/").lower().replace("-", "_")):
        if spelling in known:
            return root / spelling
    if (root / VENDOR_FILE).exists():
        hint = "That is one vendor's folder: give --specs the folder above it."
    else:
        listed = (
            f"The vendors there are {', '.join(known)}." if known else "It holds no vendor folder."
        )
        hint = f"{did_you_mean(name, known)} {listed}".strip()
    where = "the packaged specs" if root == PACKAGED_SPECS else str(root)
    raise InputError(f"there is no vendor `{name}`", where=where, hint=hint)


def require_own_folder(folder: Path, *, is_packaged: bool = False) -> None:
    """Refuse to write where an upgrade of wheelmend would take the work away."""
    if is_packaged or folder.resolve().is_relative_to(_INSTALLED_PACKAGE):
        raise InputError(
            "this folder belongs to the installed wheelmend, and an upgrade would replace it",
            where=str(folder),
            hint="Copy it into ./vendor_specs, or into a folder that you give with --specs.",
        )


def load_vendor(name: str, specs: str | os.PathLike[str] | None = None) -> Vendor:
    """The fixes in one vendor folder. Its files are read, and validated, as they are used."""
    folder = vendor_folder(name, specs)
    files = _FolderFiles(folder)
    return Vendor(folder.name, files, files.executables(), folder=str(folder))


def load_vendors(specs: str | os.PathLike[str] | None = None) -> list[Vendor]:
    return [load_vendor(name, specs) for name in vendor_names(specs)]


class _FolderFiles(Mapping[str, bytes]):
    """A vendor folder's files by path. No link may lead out of it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._paths: dict[str, Path] = {}
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - _LITTER)
            for path in (Path(folder, name) for name in sorted(set(names) - _LITTER)):
                self._paths[path.relative_to(root).as_posix()] = path

    def __getitem__(self, name: str) -> bytes:
        path, where = self._paths[name], f"{self._root.name}/{name}"
        if not path.resolve().is_relative_to(self._root.resolve()) or not path.is_file():
            raise SpecError(
                "this is not a plain file inside the vendor folder",
                where=where,
                hint="Put a copy of the file there instead of a link.",
            )
        try:
            return path.read_bytes()
        except OSError as error:
            raise SpecError(
                f"cannot be read: {error.strerror}", where=where, hint="Check its mode."
            ) from None

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def executables(self) -> frozenset[str]:
        return frozenset(
            name
            for name, path in self._paths.items()
            if path.is_file() and path.stat().st_mode & 0o100
        )
