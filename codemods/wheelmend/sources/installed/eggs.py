"""What `setup.py install` and `setup.py develop` leave: an egg-info, an egg or an egg-link."""

import posixpath
import re
import tempfile
import zipfile
import zlib
from importlib import metadata
from pathlib import Path
from shutil import copyfileobj
from typing import NoReturn

from wheelmend.formats import headers
from wheelmend.sources.installed.editable import missing_sources, sources_in
from wheelmend.sources.installed.filesystem import File, FileSystem, broken_install
from wheelmend.sources.installed.installation import (
    Installation,
    Member,
    dist_info_for,
    without_litter,
)
from wheelmend.sources.installed.modules import EXTENSION, declared_names
from wheelmend.sources.installed.scheme import portable_script
from wheelmend.sources.installed.search import Marker, markers_in, project_of
from wheelmend.wheels import limits

_KEPT_METADATA = ("entry_points.txt", "top_level.txt", "namespace_packages.txt")


class _RequiresTxt(metadata.Distribution):
    """Borrows the standard library's reading of requires.txt, for a text that is in memory."""

    def __init__(self, text: str) -> None:
        self._files = {"PKG-INFO": "Name: any", "requires.txt": text}

    def read_text(self, filename: str) -> str | None:
        return self._files.get(filename)

    def locate_file(self, path: object) -> NoReturn:
        raise NotImplementedError


def egg_info_metadata(fs: FileSystem, marker: Marker) -> Installation:
    """An installation that holds only the metadata, as a wheel would have it."""
    lone_file = fs.file(marker.path)  # distutils writes PKG-INFO under the folder's name
    return _from_metadata(marker, {"PKG-INFO": lone_file} if lone_file else fs.tree(marker.path))


def read_egg(fs: FileSystem, marker: Marker, scratch: Path) -> Installation:
    zipped = fs.file(marker.path)
    files = without_litter(_unzip(zipped, scratch) if zipped else fs.tree(marker.path))
    info = {
        path.removeprefix("EGG-INFO/"): files.pop(path)
        for path in list(files)
        if path.startswith("EGG-INFO/")
    }
    installation = _from_metadata(marker, info)
    for path, file in info.items():
        if path.startswith("scripts/"):
            installation.members[f"{installation.data_folder}/{path}"] = portable_script(file)
    for extension in filter(None, map(EXTENSION.fullmatch, list(files))):
        stub = f"{extension['stem']}.py"  # loads the extension out of a zipped egg
        if stub in files and files[stub].head(64).startswith(b"def __bootstrap__"):
            del files[stub]
    installation.add(files)
    return installation


def read_egg_link(fs: FileSystem, marker: Marker, package: str) -> Installation:
    target = fs.text(marker.path).partition("\n")[0].strip()
    checkout = posixpath.normpath(posixpath.join(marker.site, target))
    info = f"{checkout}/{marker.name.removesuffix('.egg-link').replace('-', '_')}.egg-info"
    if not fs.file(f"{info}/PKG-INFO"):
        infos = [m.path for m in markers_in(fs, checkout) if project_of(m.name) == package]
        info = next((path for path in infos if path.endswith(".egg-info")), info)
    files = fs.tree(info)
    sources = sources_in(fs, checkout, declared_names(fs, info), package) if files else {}
    if not sources:
        raise missing_sources(marker.path, [checkout])
    installation = _from_metadata(marker, files)
    installation.add(sources)
    installation.checkouts = [checkout]
    return installation


def _from_metadata(marker: Marker, files: dict[str, File]) -> Installation:
    if "PKG-INFO" not in files:
        raise broken_install("has no PKG-INFO", where=marker.path)
    requires = files["requires.txt"].read() if "requires.txt" in files else b""
    document = _with_requirements(files["PKG-INFO"].read(), requires.decode(errors="replace"))
    dist_info = dist_info_for(document, marker)
    members = {f"{dist_info}/{n}": Member(files[n]) for n in _KEPT_METADATA if n in files}
    members[f"{dist_info}/METADATA"] = Member(None, document)
    return Installation(marker, dist_info, members)


def _with_requirements(pkg_info: bytes, requires: str) -> bytes:
    """PKG-INFO as METADATA. Before version 68.2, setuptools kept requirements in a file apart."""
    if not requires or headers.get(pkg_info, "Requires-Dist"):
        return pkg_info
    requirements = _RequiresTxt(requires).requires or []
    extras = set(re.findall(r"^\[([^]:]+)", requires, re.MULTILINE))
    extras -= set(headers.get_all(pkg_info, "Provides-Extra"))
    lines = [f"Provides-Extra: {extra}\n" for extra in sorted(extras)]
    lines += [f"Requires-Dist: {requirement}\n" for requirement in requirements]
    if headers.get(pkg_info, "Metadata-Version").startswith("1."):
        pkg_info = headers.with_header(pkg_info, "Metadata-Version", "2.1")
    head, blank, body = pkg_info.partition(b"\n\n")
    return head.rstrip(b"\n") + b"\n" + "".join(lines).encode() + blank[1:] + body


def _unzip(egg: File, scratch: Path) -> dict[str, File]:
    """A zipped egg's files. They are stored under numbers, so their names can lead nowhere."""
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
                mode = entry.external_attr >> 16 & 0o777
                files[entry.filename] = File(f"{egg.location}/{entry.filename}", local, mode)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise broken_install(f"cannot be unpacked: {error}", where=egg.location) from error
    return files
