"""Rewrite a freshly built wheel so that every build of it gives the same bytes."""

from pathlib import Path

from wheelmend.formats.paths import RECORD_FILES
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.record import Row, render_record_file
from wheelmend.wheels.staging import writing_to
from wheelmend.wheels.zip.writer import ZipWriter


def write_normalised(wheel: Wheel, folder: Path) -> Path:
    """Copy the wheel into a folder with sorted files and fixed dates and modes."""
    hashes = wheel.member_hashes()
    records = [f"{wheel.dist_info}/{name}" for name in RECORD_FILES]
    paths = sorted(
        wheel.members.keys() - records, key=lambda path: (path.startswith(wheel.dist_info), path)
    )
    target = folder / wheel.filename
    with writing_to(folder), target.open("wb") as file:
        writer = ZipWriter(file)
        for path in paths:
            member = wheel.members[path]
            writer.copy(path, wheel.archive, member, executable=member.executable)
        rows = (Row(path, hashes[path], str(wheel.members[path].size)) for path in paths)
        writer.add(records[0], render_record_file(rows, records[0]))
        writer.finish()
    return target
