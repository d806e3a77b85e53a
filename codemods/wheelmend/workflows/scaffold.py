"""`scaffold`: writes the start of a behaviour check for a patch."""

import os
import re
import textwrap
from pathlib import Path

from wheelmend.disk import write_file
from wheelmend.errors import InputError
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import CHECK_SUFFIX, Vendor
from wheelmend.workflows.vendors import PACKAGED_SPECS, require_own_folder

# It fails on every wheel, so that it proves nothing until somebody has filled it in.
_SCAFFOLD = """\
{summary}
from wheelmend.testing import {helper}


def test_{name}():
    # This test must fail on upstream, and pass on the fixed wheel.
{setup}
    raise NotImplementedError("fill in this check: provoke the defect, and assert on the result")
"""


def scaffold_check(vendor: Vendor, patch_id: str) -> Path:
    """Write a check for a patch. It fails, and so stops a build, until it is filled in.

    Args:
        vendor: The patches, from `load_vendor`.
        patch_id: The name of the patch file, without `.toml`.

    Returns:
        The path of the new check.

    Raises:
        InputError: There is no such patch, it has a check, or the vendor is a packaged one.
    """
    patch = vendor.patch(patch_id)
    path = Path(vendor.spec_path(patch_id + CHECK_SUFFIX))
    require_own_folder(path.parent, is_packaged=path.parent.parent == PACKAGED_SPECS)
    if os.path.lexists(path):
        raise InputError("this exists already", where=str(path), hint="Edit it, or delete it.")
    write_file(path, _render(patch).encode())
    return path


def _render(patch: Patch) -> str:
    """Return the check's source, which loads the first module that the patch edits."""
    module = _first_module(patch)
    if module:
        helper = "load"
        setup = "    # `load` runs the real module, with stand-ins for what it imports.\n"
        setup += f'    module = load("{module}")'
    else:
        helper, setup = "package_root", "    root = package_root()"
    summary = textwrap.fill(patch.about.summary, 100, initial_indent="# ", subsequent_indent="# ")
    name = re.sub(r"\W", "_", patch.id, flags=re.ASCII)
    return _SCAFFOLD.format(summary=summary, helper=helper, name=name, setup=setup)


def _first_module(patch: Patch) -> str | None:
    """Return the dotted name of the first Python file that an edit names, if there is one."""
    for edit in patch.edits:
        for path in edit.files:
            module = re.fullmatch(r"(\w+(?:/\w+)*?)(?:/__init__)?\.py", path)
            if module:
                return module[1].replace("/", ".")
    return None
