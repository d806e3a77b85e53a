"""Says which other packages an audit needs, and which imports it could not check."""

import re
import sys
from collections.abc import Sequence

from wheelmend.analysis.packages import Package
from wheelmend.auditing.limits import requirements_of
from wheelmend.formats.text import to_text

_IMPORT = re.compile(
    rb"\n[ \t]*(?:from +(\w+)[\w.]* +import\b|import +(\w+)[\w.]* *(?=[\r\n,;#]|as\b))"
)


def imported_by(package: Package) -> set[str]:
    """Return the top-level modules that a package's text imports, with its own."""
    found = {name for name in package.modules if "." not in name}
    for module in package.modules.values():
        found.update(to_text(b"".join(top)) for top in _IMPORT.findall(b"\n%s\n" % module.source))
    return found


def required_by(package: Package) -> set[str]:
    """Return the names in a package's requirements, whatever their markers say.

    setuptools counts for all: many use its `pkg_resources` or `distutils`, and do not say so.
    """
    return {"setuptools", *(declared.requirement.name for declared in requirements_of(package))}


def not_checked(package: Package, dependencies: Sequence[Package]) -> tuple[str, ...]:
    """Return the imported top-level modules of other packages that are not at hand."""
    outside = imported_by(package) - sys.stdlib_module_names
    at_hand = [package, *dependencies]
    return tuple(sorted(top for top in outside if not any(top in p.modules for p in at_hand)))
