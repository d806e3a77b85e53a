from email import message_from_bytes

import pytest

from tests.support.specs import edit, run
from wheelmend.formats import headers, litter
from wheelmend.formats.entry_points import EntryPointsFile, parse_entry_points
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.text import decode_saved


def test_headers_end_where_pip_stops_reading():
    document = b"Name: a\nLicense: one\ntwo\nRequires-Dist: b\n\nRequires-Dist: c\n"
    assert message_from_bytes(document).get_all("Requires-Dist") is None
    assert headers.get_all(document, "Requires-Dist") == []


def test_setting_a_header_changes_no_other_byte():
    document = b"Name: a\r\nversion:  1\r\n\r\nVersion: 1\r\n"
    assert headers.with_header(document, "Version", "2") == document.replace(b"  1", b"  2")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_requires_txt_becomes_headers_that_pip_reads(newline):
    pkg_info = b"Metadata-Version: 1.1\nName: a\n\nText\n".replace(b"\n", newline)
    requires = b'b>=1\n# c\n[x:os_name == "nt"]\nd\n[y]\ne @ file:///e\n'.replace(b"\n", newline)
    message = message_from_bytes(with_requires_txt(pkg_info, requires))
    assert message["Metadata-Version"] == "2.1"
    assert message.get_all("Provides-Extra") == ["x", "y"]
    assert message.get_all("Requires-Dist") == [
        "b>=1",
        'd; (os_name == "nt") and extra == "x"',
        'e @ file:///e ; extra == "y"',
    ]
    assert message.get_payload().strip() == "Text"


def test_a_group_may_have_two_sections():
    document = b"[g]\na = m:f\n# c = d\n[h]\nb = m\n[g]\nc = m:g\n"
    assert [entry.name for entry in parse_entry_points(document)] == ["a", "b", "c"]
    file = EntryPointsFile.parse(document)
    file.remove("g", "c")
    assert parse_entry_points(file.to_bytes()) == [("g", "a", "m:f"), ("h", "b", "m")]


@pytest.mark.parametrize("path", ["a.py~", "a/.b.py.swn", "a/._b.py", ".tox/a", "a.egg-info/b"])
def test_litter(path):
    assert litter.is_litter(path)


@pytest.mark.parametrize("path", ["bin/sediments", "dist/__init__.py", "a/model.save"])
def test_a_name_that_a_real_file_can_have_is_only_likely_litter(path):
    assert litter.is_likely_litter(path)
    assert not litter.is_litter(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_file_is_decoded(encoding):
    assert decode_saved("a = 'é'".encode(encoding)) == "a = 'é'"


@pytest.mark.parametrize(
    "table",
    [
        edit("delete_file", file="acme-1.0.dist-info/METADATA"),
        edit("put_file", file="acme-1.0.dist-info/sboms/wheelmend.cdx.json", source="x"),
        edit("put_file", file="acme-2.0.dist-info/x", source="x"),
        edit("put_file", file="acme-2.0.data/data/x", source="x"),
    ],
)
def test_the_planner_refuses_what_the_writer_would(table):
    result, _ = run({"acme-1.0.dist-info/METADATA": "Name: acme\n"}, table, payloads={"x": "x"})
    assert [problem.kind for problem in result.problems] == ["protected_file"]
