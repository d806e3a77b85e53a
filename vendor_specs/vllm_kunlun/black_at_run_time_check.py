"""Reads the wheel's requirements, and searches its modules for an import of black."""

import re

from wheelmend.testing import both_sides, distribution, package_root


def test_installing_does_not_bring_black():
    always = [line for line in distribution().requires or [] if "extra ==" not in line]
    assert [line for line in always if re.match(r"black(?![\w.-])", line)] == []


@both_sides
def test_nothing_imports_black():
    importing = re.compile(rb"^\s*(import|from) black\b", re.MULTILINE)
    modules = package_root().rglob("*.py")
    assert [path for path in modules if importing.search(path.read_bytes())] == []
