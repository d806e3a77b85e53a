"""An edit of `x.py` never runs while an import finds `x/__init__.py` or `x.so` first."""

import re
from collections.abc import Collection, Iterator

from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError

_EXTENSION = re.compile(
    r"(?P<module>.+?)(?P<abi>\.(abi3|cpython-|cp3|pypy|graalpy)[^./]*)?(?P<suffix>\.so|\.pyd)"
)


def hidden_edits(workspace: Workspace, edited: Collection[str]) -> Iterator[tuple[str, PatchError]]:
    """Each edited module that another file hides. One that is edited too is taken as meant."""
    modules = {path[:-3] for path in edited if path.endswith(".py") and path in workspace}
    for module, other, hint in _rivals(workspace, modules) if modules else ():
        if other not in edited:
            what = f"the edit would never run: Python imports `{other}` instead"
            yield f"{module}.py", PatchError(what, hint=hint)


def _rivals(workspace: Workspace, modules: Collection[str]) -> Iterator[tuple[str, str, str]]:
    for module in sorted(modules):
        if (package := f"{module}/__init__.py") in workspace:
            yield module, package, "Make the edit in that package."
    for found in filter(None, map(_EXTENSION.fullmatch, workspace.existing(["**.so", "**.pyd"]))):
        if found["module"] in modules:
            glob = found["module"] + (".*" if found["abi"] else "") + found["suffix"]
            hint = (
                "It is the same module, compiled. Mark the edits `before_build`, and build from "
                f'the sdist. Or add a `delete_file` edit with `file = "{glob}"`, and one for each '
                "extension that is linked to it."
            )
            yield found["module"], found[0], hint
