"""Rehashes a whole wheel, and holds it against its RECORD and its record of changes."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import VerificationError
from wheelmend.formats.paths import RECORD_FILES
from wheelmend.wheels.provenance import MendRecord, original_path, read_record
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.record import format_hash, parse_manifest
from wheelmend.wheels.zip import format as fmt
from wheelmend.wheels.zip.decompress import PIECE

_STRONG_HASHES = ("sha256", "sha384", "sha512", "sha3_256", "sha3_512", "blake2b", "blake2s")
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Audit:
    """A sound wheel. `record` is None unless wheelmend built it."""

    sha256: str
    file_count: int
    record: MendRecord | None


def audit_wheel(path: Path) -> Audit:
    """Check every byte of a wheel, and raise VerificationError with all that is wrong with it.

    A file that cannot be opened as a wheel at all is an InputError.
    """
    with open_wheel(path) as wheel:
        try:
            sha256, record = wheel.verify(), read_record(wheel)
        except fmt.DamagedArchiveError as error:
            raise VerificationError(error.what, where=error.where, hint=error.hint) from error
        problems = list(_manifest_problems(wheel))
        if record:
            problems += _record_problems(wheel, record)
        problems = problems or list(_reference_reader_problems(wheel, path))
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        raise VerificationError(
            "the wheel is not sound",
            where=str(path),
            details="\n".join(problems[:_PROBLEMS_SHOWN] + [f"and {more:,} more"] * (more > 0)),
            hint="Build or download it again.",
        )
    return Audit(sha256, len(wheel), record)


def _manifest_problems(wheel: Wheel) -> Iterator[str]:
    own_path = f"{wheel.dist_info}/RECORD"
    if own_path not in wheel:
        yield f"{own_path}: is missing"
        return
    rows = parse_manifest(wheel[own_path], where=wheel.filename)
    for path, actual in wheel.member_hashes().items():
        if path not in rows:
            yield f"{path}: is not in RECORD"
            continue
        member, row = wheel.members[path], rows[path]
        algorithm = row.hash.partition("=")[0]
        if algorithm not in _STRONG_HASHES:
            yield f"{path}: has no usable hash in RECORD"
            continue
        if algorithm != "sha256":
            actual = format_hash(wheel.archive.digest(member, algorithm), algorithm)
        if row.hash != actual or row.size not in ("", str(member.size)):
            yield f"{path}: does not match RECORD"
    signatures = {f"{wheel.dist_info}/{name}" for name in RECORD_FILES}
    for path in sorted(rows.keys() - wheel.members.keys() - signatures - {*wheel.folders}):
        yield f"{path!r}: is in RECORD, but not in the wheel"


def _record_problems(wheel: Wheel, record: MendRecord) -> Iterator[str]:
    if (record.name, record.version) != (wheel.name, str(wheel.version)):
        yield f"the record of changes is that of {record.name!r} {record.version!r}"
    originals = {sha256: name for name, sha256 in record.upstream.record_files.items()}
    for change in record.files:
        path, before, after = change.path, change.before, change.after
        now = (wheel.sha256_of(path), wheel.is_executable(path)) if path in wheel else None
        if now != (after and (after.sha256, after.executable)):
            yield f"{path}: is not as wheelmend left it"
        if before and before.sha256 != (after and after.sha256):
            originals[before.sha256] = path
    for sha256, path in originals.items():
        kept = original_path(wheel.dist_info, sha256)
        if kept not in wheel or wheel.sha256_of(kept) != sha256:
            yield f"{path}: the copy of upstream's file is missing or altered"


def _reference_reader_problems(wheel: Wheel, path: Path) -> Iterator[str]:
    """What pypa/wheel makes of the file. Our reader alone could share a mistake with our writer."""
    from zipfile import BadZipFile

    from wheel.wheelfile import WheelError, WheelFile

    # It knows only a `.dist-info` spelled like the file, and unpacks bzip2 and LZMA without bounds.
    spelled_alike = path.name.lower().startswith(wheel.dist_info.lower().rpartition(".")[0] + "-")
    if not spelled_alike or any(m.method > fmt.DEFLATED for m in wheel.members.values()):
        return
    try:
        with WheelFile(path) as reference:
            for name in reference.namelist():
                with reference.open(name) as member:
                    while member.read(PIECE):
                        pass
    except (WheelError, BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        yield f"pypa/wheel refuses it: {error}"
