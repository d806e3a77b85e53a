"""The hand-written tables of the reference agree with the code."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import wheelmend
from wheelmend.errors import ErrorKind, ErrorPlace, WheelmendError
from wheelmend.spec.fixed_when import FixedWhen
from wheelmend.spec.patch import PatchFile
from wheelmend.spec.vendor import VendorSettings

DOCS = Path(__file__).parent.parent / "docs"
SOURCES = [path.read_text() for path in Path(wheelmend.__file__).parent.rglob("*.py")]
# wheelmend sets the first for its own subprocesses, and only passes the second on to them.
NOT_SETTINGS = {"WHEELMEND_PACKAGE_ROOT", "PYTHONPATH"}


def section(page, heading):
    """Return the text under a heading, up to the next heading."""
    return re.split(r"(?m)^#+ ", (DOCS / page).read_text().split(f"# {heading}\n")[1])[0]


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def variables_in_the_code():
    code = "\n".join(SOURCES)
    read = re.findall(r'environ(?:\.get\(|\[)"([A-Z_]+)"(?!\] =)', code)
    named = re.findall(r'"(WHEELMEND_[A-Z_]+|[A-Z]+_CA_BUNDLE)"', code)
    return {*read, *named} - NOT_SETTINGS


def test_every_environment_variable_is_in_the_table():
    listed = quoted(section("running.md", "Environment variables"))
    variables = variables_in_the_code()
    missing = [name for name in variables if not any(fnmatchcase(name, glob) for glob in listed)]
    assert missing == []
    assert {name for name in listed if name.startswith("WHEELMEND_")} <= variables


@pytest.mark.parametrize("error", WheelmendError.__subclasses__())
def test_each_error_is_listed_with_its_exit_status(error):
    rows = section("running.md", "Exit statuses").splitlines()
    (row,) = (row for row in rows if row.startswith(f"| {error.exit_status} |"))
    assert error.__name__ in quoted(row) or error.__name__ not in wheelmend.__all__


def test_every_error_kind_and_field_is_described():
    names = {kind.value for kind in ErrorKind} | set(ErrorPlace.__annotations__)
    assert names - quoted(section("running.md", "The error object")) == set()


def test_every_export_exists_and_is_named():
    assert all(getattr(wheelmend, name) for name in wheelmend.__all__)
    assert set(wheelmend.__all__) - quoted((DOCS / "running.md").read_text()) == set()


@pytest.mark.parametrize("model", [VendorSettings, PatchFile, FixedWhen])
def test_every_key_of_a_spec_is_described(model):
    named = quoted((DOCS / "specs.md").read_text())
    keys = {text.strip("[]").partition(" = ")[0] for text in named}
    assert set(model.__struct_fields__) - keys == set()
