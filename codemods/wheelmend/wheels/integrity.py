"""Checks a whole wheel: against its RECORD, wheelmend's record, and what installers accept."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import InputError, VerificationError
from wheelmend.formats.paths import RECORD_FILES
from wheelmend.formats.requirements import pip_refusals
from wheelmend.formats.wording import list_some
from wheelmend.wheels.changes import file_state
from wheelmend.wheels.provenance import MendRecord, original_path, read_record
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.record import format_hash, parse_record_file
from wheelmend.wheels.zip import format as fmt
from wheelmend.wheels.zip.reader import PIECE

_STRONG_HASHES = ("sha256", "sha384", "sha512", "sha3_256", "sha3_512", "blake2b", "blake2s")
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Integrity:
    """The result of checking a wheel that turned out to be sound.

    Attributes:
        record: The record of wheelmend's changes, or None if wheelmend did not build the wheel.
        note: Why the `wheel` library did not check the file too, or None if it did.
        warnings: What will not install as it was meant to, such as metadata that pip refuses.
    """

    sha256: str
    file_count: int
    record: MendRecord | None
    note: str | None = None
    warnings: tuple[str, ...] = ()


def audit_wheel(path: Path) -> Integrity:
    """Check every byte of a wheel.

    Raises:
        VerificationError: The wheel is not sound. The details list what is wrong.
        InputError: The file cannot be opened as a wheel at all.
    """
    if path.suffix != ".whl" and not path.exists():
        hint = "Give the path of a wheel, such as one in dist/."
        raise InputError("there is no such file", where=str(path), hint=hint)
    with open_wheel(path) as wheel:
        try:
            sha256 = wheel.verify()
            record = read_record(wheel)
        except fmt.DamagedArchiveError as error:
            raise VerificationError(error.what, where=error.where, hint=error.hint) from error
        problems = list(_record_file_problems(wheel))
        if record:
            problems += _provenance_problems(wheel, record)
        warnings = install_warnings(wheel, wheel[f"{wheel.dist_info}/METADATA"])
    if problems:
        raise _unsound(path, problems)
    note = _why_no_second_opinion(wheel) or _ask_wheel_library(path)
    return Integrity(sha256, len(wheel), record, note, tuple(warnings))


def _unsound(path: Path, problems: list[str]) -> VerificationError:
    """Return the error for a wheel with these problems."""
    shown = problems[:_PROBLEMS_SHOWN]
    if len(problems) > _PROBLEMS_SHOWN:
        shown.append(f"and {len(problems) - _PROBLEMS_SHOWN:,} more")
    return VerificationError(
        "the wheel is not sound",
        where=str(path),
        details="\n".join(shown),
        hint="Build or download it again.",
    )


def _record_file_problems(wheel: Wheel) -> Iterator[str]:
    """Yield each difference between the wheel's files and its RECORD."""
    record_path = f"{wheel.dist_info}/RECORD"
    if record_path not in wheel:
        yield f"{record_path}: is missing"
        return
    rows = parse_record_file(wheel[record_path], where=wheel.filename)
    for path, actual in wheel.hashes.members.items():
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
    for path in sorted(rows.keys() - wheel.members.keys() - signatures - set(wheel.folders)):
        yield f"{path!r}: is in RECORD, but not in the wheel"


def _provenance_problems(wheel: Wheel, record: MendRecord) -> Iterator[str]:
    """Yield each difference between the wheel's files and wheelmend's record of its changes."""
    if (record.name, record.version) != (wheel.name, str(wheel.version)):
        yield f"the record of changes is that of {record.name!r} {record.version!r}"
    originals = {sha256: name for name, sha256 in record.upstream.record_files.items()}
    for change in record.files:
        if file_state(wheel, change.path) != change.after:
            yield f"{change.path}: is not as wheelmend left it"
        for state in (change.before, change.kept):
            if state and change.after and state.sha256 != change.after.sha256:
                originals[state.sha256] = change.path
    for sha256, path in originals.items():
        kept = original_path(wheel.dist_info, sha256)
        if kept not in wheel or wheel.sha256_of(kept) != sha256:
            yield f"{path}: the copy of upstream's file is missing or altered"


def _why_no_second_opinion(wheel: Wheel) -> str | None:
    """Return a note if this is a wheel that the `wheel` library cannot judge."""
    stem = wheel.dist_info.removesuffix(".dist-info")
    if not wheel.filename.lower().startswith(f"{stem.lower()}-"):
        return _note(f"it cannot find {wheel.dist_info}, which is not spelled like the file's name")
    if any(member.method in (fmt.BZIP2, fmt.LZMA) for member in wheel.members.values()):
        return _note("it would unpack this wheel's bzip2 or LZMA files with no limit on memory")
    return None


def _ask_wheel_library(path: Path) -> str | None:
    """Raise if the `wheel` library refuses the file. Return a note if it cannot be asked.

    Our reader alone is not enough, because it could share a mistake with our writer.
    """
    from zipfile import BadZipFile

    try:
        from wheel.wheelfile import WheelError, WheelFile
    except ImportError as error:
        return _note(f"it cannot be imported ({error})")
    try:
        with WheelFile(path) as reference:
            for name in reference.namelist():
                with reference.open(name) as member:
                    while member.read(PIECE):  # The hash is checked at the end of the file.
                        pass
    except (WheelError, BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise _unsound(path, [f"pypa/wheel refuses it: {error}"]) from error
    return None


def _note(reason: str) -> str:
    return f"The `wheel` library gave no second opinion: {reason}."


def install_warnings(wheel: Wheel, metadata: bytes) -> list[str]:
    """Return the warnings for a wheel's members and for the METADATA that it will have."""
    warnings = pip_refusals(metadata)
    links = [path for path, member in wheel.members.items() if member.is_link]
    if links:
        warnings.append(
            f"{wheel.filename} has symbolic links: {list_some(links)}. "
            "In a mended wheel, as under pip, each becomes a small file that holds the path of "
            "its target. `put_file` can put a copy of the target there."
        )
    return warnings
