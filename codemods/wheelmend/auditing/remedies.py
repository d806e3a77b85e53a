"""The edits that fix a finding whose remedy is certain."""

import ast

from wheelmend.auditing.code.moves import certain_home
from wheelmend.auditing.code.package import Package
from wheelmend.auditing.code.sites import Import


def redirected_import(broken: Import, package: Package) -> dict[str, str] | None:
    """Return the edit that imports a name from the one module that it moved to, or None."""
    statement = broken.site.node
    if not isinstance(statement, ast.ImportFrom) or not broken.name:
        return None
    home = certain_home(broken.name, broken.module, package)
    if home is None or home is broken.site.scope.module:
        return None
    name = f"{broken.name} as {broken.alias}" if broken.alias else broken.name
    written = "." * statement.level + (statement.module or "")
    return {
        "op": "replace_import",
        "match": f"from {written} import {name}",
        "code": f"from {home.name} import {name}",
    }
