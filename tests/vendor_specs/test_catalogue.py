"""Every shipped patch has a check, and a true row in docs/fixes.md."""

import re
from pathlib import Path

import pytest

from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendors

PAGE = Path(__file__).parents[2] / "docs" / "fixes.md"
SHIPPED = {
    f"{vendor.name}/{patch.id}": (vendor, patch)
    for vendor in load_vendors(PACKAGED_SPECS)
    for patch in vendor.patches
}


def rows():
    """The cells of the table's rows, by the patch file that each links to."""
    row = r"^\| \[[^]]+\]\(\.\./vendor_specs/(\w+/\w+)\.toml\) \| (.*) \|$"
    found = re.findall(row, PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    return {name: cells.split(" | ") for name, cells in found}


def test_the_table_lists_exactly_the_shipped_patches():
    assert SHIPPED
    assert sorted(rows()) == sorted(SHIPPED)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_row_gives_its_patchs_own_range(name):
    _symptom, versions = rows()[name]
    assert f"`{SHIPPED[name][1].about.versions}`" in versions


@pytest.mark.parametrize("name", SHIPPED)
def test_a_patch_has_a_check(name):
    vendor, patch = SHIPPED[name]
    assert vendor.check_file(patch.id)
