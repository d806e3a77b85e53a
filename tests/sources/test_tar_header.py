import io
import tarfile

import pytest

from wheelmend.errors import InputError
from wheelmend.sources.sdist import SdistArchive
from wheelmend.sources.tar_header import StrictHeader


def header(name, kind=tarfile.REGTYPE, size=0):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


FIRST, END = header("acme-1/setup.py"), bytes(1024)


def names_in(content):
    with tarfile.TarFile(fileobj=io.BytesIO(content), tarinfo=StrictHeader) as archive:
        return archive.getnames()


@pytest.mark.parametrize("end", [END, b""])
def test_a_sound_archive_is_read_whole(end):
    assert names_in(FIRST + header("x" * 300) + end) == ["acme-1/setup.py", "x" * 300]


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_huge_header_is_refused_before_it_is_read(kind):
    with pytest.raises(tarfile.ReadError, match="impossible size"):
        names_in(FIRST + header("name", kind, 2 << 20) + END)


@pytest.mark.parametrize("rest", [b"not a header".ljust(512) + END, header("acme-1/b.py")[:100]])
def test_an_sdist_is_not_cut_off_in_silence_at_a_bad_header(rest, tmp_path):
    path = tmp_path / "acme-1.tar"
    path.write_bytes(FIRST + rest)
    with pytest.raises(InputError, match="the sdist cannot be read"):
        SdistArchive(path)
