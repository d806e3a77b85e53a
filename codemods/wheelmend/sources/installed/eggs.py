"""Reads what `setup.py install` and `setup.py develop` leave: an egg-info, egg or egg-link."""

import posixpath
import tempfile
import zipfile
import zlib
from pathlib import Path
from shutil import copyfileobj

from wheelmend.formats.requirements import with_requires_txt
from wheelmend.sources.installed.editable import missing_sources, sources_in
from wheelmend.sources.installed.filesystem import File, FileSystem, broken_install
from wheelmend.sources.installed.installation import (
    Installation,
    WheelEntry,
    dist_info_for,
    without_litter,
)
from wheelmend.sources.installed.modules import EXTENSION, declared_names
from wheelmend.sources.installed.scheme import portable_script
from wheelmend.sources.installed.search import InstallMarker, markers_in
from wheelmend.wheels import limits

_KEPT_METADATA = ("entry_points.txt", "top_level.txt", "namespace_packages.txt")


def egg_info_metadata(fs: FileSystem, marker: InstallMarker) -> Installation:
    """Return an installation with only the metadata of an egg-info, converted to a wheel's."""
    # distutils writes no folder: its egg-info is the PKG-INFO file itself.
    single_file = fs.file(marker.path)
    files = {"PKG-INFO": single_file} if single_file else fs.tree(marker.path)
    return _from_metadata(marker, files)


def read_egg(fs: FileSystem, marker: InstallMarker, scratch: Path) -> Installation:
    """Return the installation in an egg, which is a folder or a zip file."""
    zipped = fs.file(marker.path)
    contents = _unzip(zipped, scratch) if zipped else fs.tree(marker.path)
    info: dict[str, File] = {}
    files: dict[str, File] = {}
    for path, file in without_litter(contents).items():
        if path.startswith("EGG-INFO/"):
            info[path.removeprefix("EGG-INFO/")] = file
        else:
            files[path] = file

    installation = _from_metadata(marker, info)
    for path, file in info.items():
        if path.startswith("scripts/"):
            installation.members[f"{installation.data_folder}/{path}"] = portable_script(file)
    _remove_extension_loaders(files)
    installation.add(files)
    return installation


def _remove_extension_loaders(files: dict[str, File]) -> None:
    """Remove the modules that setuptools generates to load extensions out of a zipped egg."""
    for path in list(files):
        extension = EXTENSION.fullmatch(path)
        if extension is None:
            continue
        loader = f"{extension['stem']}.py"
        if loader in files and files[loader].head(64).startswith(b"def __bootstrap__"):
            del files[loader]


def read_egg_link(fs: FileSystem, marker: InstallMarker, package: str) -> Installation:
    """Return the installation in the checkout that an egg-link points to."""
    target = fs.text(marker.path).partition("\n")[0].strip()
    checkout = posixpath.normpath(posixpath.join(marker.site, target))
    info = _egg_info_in(fs, checkout, marker, package)
    files = fs.tree(info)
    sources = sources_in(fs, checkout, declared_names(fs, info), package) if files else {}
    if not sources:
        raise missing_sources(marker.path, [checkout])
    installation = _from_metadata(marker, files)
    installation.add(sources)
    installation.checkouts = [checkout]
    return installation


def _egg_info_in(fs: FileSystem, checkout: str, link: InstallMarker, package: str) -> str:
    """Return the path of the package's egg-info in a checkout.

    The usual name is tried first, because listing a folder in a container is slow.
    """
    stem = link.name.removesuffix(".egg-link").replace("-", "_")
    usual = f"{checkout}/{stem}.egg-info"
    if not fs.file(f"{usual}/PKG-INFO"):
        for marker in markers_in(fs, checkout):
            if marker.project == package and marker.name.endswith(".egg-info"):
                return marker.path
    return usual


def _from_metadata(marker: InstallMarker, files: dict[str, File]) -> Installation:
    """Return an installation whose `.dist-info` is made from the files of an egg-info."""
    if "PKG-INFO" not in files:
        raise broken_install("has no PKG-INFO", where=marker.path)
    metadata = files["PKG-INFO"].read()
    if "requires.txt" in files:
        metadata = with_requires_txt(metadata, files["requires.txt"].read())
    dist_info = dist_info_for(metadata, marker)
    members = {f"{dist_info}/METADATA": WheelEntry(file=None, content=metadata)}
    for name in _KEPT_METADATA:
        if name in files:
            members[f"{dist_info}/{name}"] = WheelEntry(files[name])
    return Installation(marker, dist_info, members)


def _unzip(egg: File, scratch: Path) -> dict[str, File]:
    """Unpack a zipped egg below `scratch`, and return its files by their names in the egg.

    The files are stored under numbers, so a name in the egg cannot lead out of the folder.
    """
    folder = Path(tempfile.mkdtemp(dir=scratch))
    files = {}
    try:
        with zipfile.ZipFile(egg.local) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            size = sum(entry.file_size for entry in entries)
            allowed = limits.EXPANSION_ALLOWANCE + limits.MAX_EXPANSION * egg.local.stat().st_size
            limits.enforce(size, allowed, "the unpacked size", where=egg.location)
            for number, entry in enumerate(entries):
                local = folder / str(number)
                with archive.open(entry) as source, local.open("wb") as target:
                    copyfileobj(source, target)
                mode = (entry.external_attr >> 16) & 0o777
                files[entry.filename] = File(f"{egg.location}/{entry.filename}", local, mode)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise broken_install(f"cannot be unpacked: {error}", where=egg.location) from error
    return files
