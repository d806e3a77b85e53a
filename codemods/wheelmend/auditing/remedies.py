"""The edits that fix a finding whose remedy is certain."""

import ast

from wheelmend.analysis.packages import Package
from wheelmend.auditing.code.moves import certain_home
from wheelmend.auditing.code.sites import Import
from wheelmend.auditing.finding import EditKeys


def redirected_import(broken: Import, package: Package) -> list[EditKeys]:
    """Return the edit that imports a name from the one module that it moved to, if it did."""
    statement = broken.site.node
    if not isinstance(statement, ast.ImportFrom) or not broken.name:
        return []
    home = certain_home(broken.name, broken.module, package)
    if home is None or home is broken.site.scope.module:
        return []
    name = f"{broken.name} as {broken.alias}" if broken.alias else broken.name
    written = "." * statement.level + (statement.module or "")
    match, code = f"from {written} import {name}", f"from {home.name} import {name}"
    return [{"op": "replace_import", "match": match, "code": code}]
