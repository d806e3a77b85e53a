"""Makes a plain wheel whose bytes depend on its files alone, from loose files or a built wheel."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.tags import parse_tag
from packaging.version import Version

from wheelmend.disk import staging_folder, unreadable_file, writing_to
from wheelmend.errors import InputError
from wheelmend.formats import headers, paths
from wheelmend.formats.filename import WheelName
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.record import Row, format_hash, render_record_file
from wheelmend.wheels.zip.reader import PIECE
from wheelmend.wheels.zip.writer import ZipWriter

# Its path in the wheel, its contents or the file that holds them, and its execute bit.
LooseFile = tuple[str, Path | bytes, bool]

_WHERE = "the files to pack"


def pack_wheel(files: Iterable[LooseFile], folder: Path) -> Path:
    """Write a wheel into `folder`, named as its METADATA and WHEEL say, and return its path.

    Files are streamed uncompressed, in the order given: the same sequence gives the same bytes.
    RECORD is written afresh, and one among the files is left out, with its signatures.
    """
    rows: dict[str, Row] = {}
    metadata: dict[str, bytes] = {}
    with staging_folder(folder) as staging, writing_to(folder):
        partial = staging / "partial"
        with partial.open("wb") as file:
            writer = ZipWriter(file)
            for path, source, executable in files:
                paths.check_path(path, where=_WHERE)
                if path in rows:
                    raise InputError(f"{path} is there twice", where=_WHERE)
                top, _, rest = path.partition("/")
                if top.endswith(".dist-info") and rest in paths.RECORD_FILES:
                    continue
                rows[path] = _store(writer, path, source, executable)
                if top.endswith(".dist-info") and rest in ("METADATA", "WHEEL"):
                    metadata[rest] = source if isinstance(source, bytes) else source.read_bytes()
            paths.check_no_clash(rows, where=_WHERE)
            dist_infos = paths.top_folders(rows, ".dist-info")
            if len(dist_infos) != 1 or len(metadata) != 2:
                what = "a wheel needs exactly one .dist-info folder, with METADATA and WHEEL"
                raise InputError(what, where=_WHERE)
            own_path = f"{dist_infos[0]}/RECORD"
            writer.add(own_path, render_record_file(rows.values(), own_path))
            writer.finish()
        name = _name(metadata["METADATA"], metadata["WHEEL"], where=dist_infos[0])
        return partial.replace(folder / str(name))


def _store(writer: ZipWriter, path: str, source: Path | bytes, executable: bool) -> Row:
    """Add one file to the archive, and return its row for RECORD."""
    hasher = hashlib.sha256()

    def hashed(pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            hasher.update(piece)
            yield piece

    if isinstance(source, bytes):
        size, pieces = len(source), iter([source])
    else:
        size = _size_of(source)
        pieces = _read(source, size)
    writer.add_pieces(path, hashed(pieces), size, executable=executable)
    return Row(path, format_hash(hasher.digest()), str(size))


def _size_of(source: Path) -> int:
    if not source.is_file():
        raise InputError("is not a regular file", where=str(source), hint="Restore or remove it.")
    return source.stat().st_size


def _read(source: Path, size: int) -> Iterator[bytes]:
    """Yield a file's contents in pieces. Raise InputError if its size has changed."""
    try:
        with source.open("rb") as file:
            while size >= 0 and (piece := file.read(PIECE)):
                size -= len(piece)
                yield piece
    except OSError as error:
        raise unreadable_file(str(source), error) from error
    if size:
        raise InputError("changed while it was being read", where=str(source), hint="Try again.")


def _name(metadata: bytes, wheel: bytes, *, where: str) -> WheelName:
    """Return the file name that METADATA and WHEEL describe."""
    try:
        version = Version(headers.get(metadata, "Version"))
        tags = [tag for line in headers.get_all(wheel, "Tag") for tag in parse_tag(line)]
        if not tags:
            raise ValueError("WHEEL has no Tag")
    except ValueError as error:
        what = f"the metadata cannot name a wheel: {error}"
        raise InputError(what, where=where, hint="Install the package again.") from None
    parts = zip(*((tag.interpreter, tag.abi, tag.platform) for tag in tags), strict=True)
    tag = "-".join(".".join(sorted(set(part))) for part in parts)
    name = WheelName(headers.get(metadata, "Name"), version, headers.get(wheel, "Build"), tag)
    return WheelName.parse(str(name))


def write_normalised(wheel: Wheel, folder: Path) -> Path:
    """Copy the wheel into a folder with sorted files and fixed dates and modes."""
    hashes = wheel.hashes.members
    records = [f"{wheel.dist_info}/{name}" for name in paths.RECORD_FILES]
    order = sorted(
        wheel.members.keys() - records, key=lambda path: (path.startswith(wheel.dist_info), path)
    )
    target = folder / wheel.filename
    with writing_to(folder), target.open("wb") as file:
        writer = ZipWriter(file)
        for path in order:
            member = wheel.members[path]
            writer.copy(path, wheel.archive, member, executable=member.executable)
        rows = (Row(path, hashes[path], str(wheel.members[path].size)) for path in order)
        writer.add(records[0], render_record_file(rows, records[0]))
        writer.finish()
    return target
