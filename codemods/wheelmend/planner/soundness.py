"""After the edits, a Python file must compile and use no name that they left undefined."""

import ast
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

from wheelmend.errors import PatchError
from wheelmend.formats.text import numbered
from wheelmend.patterns.document import parse_with_ast


def problems_in(
    path: str, old: bytes | None, new: bytes, allowed: Collection[str]
) -> list[PatchError]:
    """What is wrong with the new file that was not wrong with the old."""
    lines = new.splitlines()
    try:
        tree = _compiled(new, path)
    except SyntaxError as error:
        return [
            PatchError(
                f"the edited file does not compile: {error.msg}",
                where=path,
                details=numbered(lines, error.lineno - 1, 1) if error.lineno else "",
                hint="Check that the edit's `code` is valid at that place.",
            )
        ]
    found = [use for use in _Names(tree, path).unknown if use.name not in allowed]
    if not found:
        return []
    try:
        before = _Names(parse_with_ast(old or b""), path)
    except SyntaxError:
        return []  # the patch mends a file that did not parse: there is nothing to compare with
    # Under `import *` any name may exist, so only one that lost its definition is known to be gone.
    found = [use for use in found if use.certain or use.name in before.defined]
    grown = Counter(use.name for use in found) - Counter(use.name for use in before.unknown)
    return [
        PatchError(
            f"the edit leaves `{name}` undefined",
            where=path,
            details="\n".join(
                [numbered(lines, use.line - 1, 1) for use in found if use.name == name][:5]
            ),
            hint="Import or define it, or mend its uses. If that is as it should be, "
            f'set `allow_undefined = ["{name}"]` in the patch.',
        )
        for name in grown
    ]


def _compiled(source: bytes, path: str) -> ast.Module:
    tree = parse_with_ast(source)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, path, "exec", dont_inherit=True)
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
    return tree


class _Use:
    def __init__(self, message: Any, *, certain: bool) -> None:
        self.name: str = message.message_args[0]
        self.line: int = message.lineno
        self.certain = certain


class _Names:
    """The names that a module uses without binding them, and those that it binds."""

    def __init__(self, tree: ast.Module, path: str) -> None:
        from pyflakes import checker, messages

        certain = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
        checked = checker.Checker(tree, filename=path)
        self.unknown = [
            _Use(message, certain=isinstance(message, certain))
            for message in checked.messages
            if isinstance(message, (*certain, messages.ImportStarUsage))
        ]
        self.defined = {name for scope in checked.deadScopes for name in scope}
