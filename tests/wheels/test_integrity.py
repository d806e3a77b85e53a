import sys
import zipfile

import pytest

from tests.support.wheels import make_wheel, sha256_of, wheel_files
from tests.wheels.mending import FILES, mend
from wheelmend.errors import VerificationError
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.pack import pack_wheel


def test_sound_wheels_pass(tmp_path, out):
    upstream = make_wheel(tmp_path, FILES, name="acme.kit", dist_info="Acme.Kit-1.0.dist-info")
    audit = audit_wheel(upstream)
    assert (audit.sha256, audit.file_count, audit.record) == (sha256_of(upstream), 5, None)
    assert audit_wheel(mend(upstream, out).path).record.upstream.sha256 == audit.sha256


def test_every_disagreement_with_record_is_listed(tmp_path):
    def damage(rows):
        init, core, metadata, _, record = rows
        return [[init[0], *core[1:]], [core[0], "", ""], metadata, record, ["gone", "", ""]]

    with pytest.raises(VerificationError) as caught:
        audit_wheel(make_wheel(tmp_path, FILES, record=damage))
    assert caught.value.details.splitlines() == [
        "acme/__init__.py: does not match RECORD",
        "acme/core.py: has no usable hash in RECORD",
        "acme-1.0.dist-info/WHEEL: is not in RECORD",
        "'gone': is in RECORD, but not in the wheel",
    ]


def test_a_flipped_byte_is_found(tmp_path):
    path = make_wheel(tmp_path, FILES, compression=zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"broken", b"BROKEN"))
    with pytest.raises(VerificationError, match=r"core\.py fails its CRC"):
        audit_wheel(path)


def test_a_reverted_fix_is_found_even_with_a_true_record_file(tmp_path, upstream, out):
    files = wheel_files(mend(upstream, out).path) | {"acme/core.py": b"state = 'broken'\n"}
    kept = [(path, data, False) for path, data in files.items() if "/originals/" not in path]
    with pytest.raises(VerificationError) as caught:
        audit_wheel(pack_wheel(kept, tmp_path))
    assert "acme/core.py: is not as wheelmend left it" in caught.value.details
    assert "acme/core.py: the copy of upstream's file is missing" in caught.value.details


def test_the_reference_reader_has_a_say(tmp_path):
    path = make_wheel(tmp_path, FILES, record=lambda rows: [[*row, "surplus"] for row in rows])
    with pytest.raises(VerificationError, match="pypa/wheel refuses it"):
        audit_wheel(path)


def test_there_is_no_note_when_the_wheel_library_was_asked(upstream):
    assert audit_wheel(upstream).note is None


def test_a_note_says_that_the_wheel_library_cannot_unpack_safely(tmp_path):
    path = make_wheel(tmp_path, FILES, compression=zipfile.ZIP_LZMA)
    assert "bzip2 or LZMA" in audit_wheel(path).note


def test_a_note_says_that_the_wheel_library_cannot_find_the_metadata(upstream):
    renamed = upstream.rename(upstream.with_name(upstream.name.replace("1.0", "1.0+xpu")))
    assert "cannot find acme-1.0.dist-info" in audit_wheel(renamed).note


def test_a_note_says_that_the_wheel_library_is_missing(upstream, monkeypatch):
    monkeypatch.setitem(sys.modules, "wheel.wheelfile", None)
    assert "cannot be imported" in audit_wheel(upstream).note
