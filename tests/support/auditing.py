"""Auditing a small plugin against a small host."""

from packaging.version import Version

from tests.support.specs import as_files
from wheelmend.analysis.packages import Package
from wheelmend.auditing.auditor import Since, find_defects
from wheelmend.workflows.type_check import type_check


def package(name, files):
    """Version 1.0 of a package. A plain string is the content of its `__init__.py`."""
    files = {f"{name}/__init__.py": files} if isinstance(files, str) else files
    return Package(name, Version("1.0"), as_files(files))


def findings(plugin, host="", guards=None, *, python=None, older=None):
    since = older and Since([package("host", older)], type_check)
    return find_defects(
        package("plugin", plugin), [package("host", host)], guards, since, python
    ).findings


def symbols(plugin, host="", guards=None):
    return [finding.symbol for finding in findings(plugin, host, guards)]
