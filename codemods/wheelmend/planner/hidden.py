"""Finds edits that would never run: Python imports `x/__init__.py` or `x.so` before `x.py`."""

import re
from collections.abc import Collection, Iterator

from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError

_EXTENSION = re.compile(
    r"(?P<module>.+?)(?P<abi>\.(abi3|cpython-|cp3|pypy|graalpy)[^./]*)?(?P<suffix>\.so|\.pyd)"
)


def hidden_edits(workspace: Workspace, edited: Collection[str]) -> Iterator[tuple[str, PatchError]]:
    """Yield the path and an error for each edited module that another file hides.

    If the other file is edited too, the author knows of it, and there is no error.
    """
    modules = {path[:-3] for path in edited if path.endswith(".py") and path in workspace}
    if not modules:
        return
    for module, other, hint in _hiding_files(workspace, modules):
        if other in edited:
            continue
        path = f"{module}.py"
        what = f"the edit would never run: Python imports `{other}` instead"
        yield path, PatchError(what, kind=ErrorKind.HIDDEN_MODULE, path=path, hint=hint)


def _hiding_files(workspace: Workspace, modules: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Yield each module that is hidden, with the file that hides it and a hint for the user."""
    for module in sorted(modules):
        package = f"{module}/__init__.py"
        if package in workspace:
            yield module, package, "Make the edit in that package."
    for path in workspace.existing(["**.so", "**.pyd"]):
        extension = _EXTENSION.fullmatch(path)
        if not extension or extension["module"] not in modules:
            continue
        any_abi = ".*" if extension["abi"] else ""
        glob = extension["module"] + any_abi + extension["suffix"]
        hint = (
            "It is the same module, compiled. Mark the edits `before_build`, and build from "
            f'the sdist. Or add a `delete_file` edit with `file = "{glob}"`, and one for each '
            "extension that is linked to it."
        )
        yield extension["module"], path, hint
