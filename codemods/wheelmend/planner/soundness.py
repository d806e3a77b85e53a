"""Checks that an edited Python file compiles, and uses no name that the edits left undefined."""

import ast
import warnings
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.text import numbered
from wheelmend.patterns.document import parse_with_ast

_MOST_USES_SHOWN = 5


class CompileError(PatchError):
    """An edited file does not compile.

    Attributes:
        code: The line at fault, without its indentation. It is empty if Python names no line.
    """

    kind = ErrorKind.SYNTAX_ERROR
    code = b""


class UndefinedNameError(PatchError):
    """An edited file uses a name that it does not define.

    Attributes:
        name: That name.
    """

    kind = ErrorKind.UNDEFINED_NAME
    name = ""


class _Use(NamedTuple):
    """A use of a name that the module does not bind. Under `import *` that is not certain."""

    name: str
    line: int
    is_certain: bool


class _Names(NamedTuple):
    """The names that a module uses without binding them, and those that it binds."""

    unknown: list[_Use]
    defined: set[str]


def problems_in(
    path: str, old: bytes | None, new: bytes, allowed: Collection[str]
) -> list[PatchError]:
    """Return a CompileError, or an UndefinedNameError for each name that is newly undefined.

    `old` is None for a new file. The names in `allowed` may be undefined.
    """
    try:
        tree = _compile(new, path)
    except SyntaxError as error:
        return [_compile_error(path, new, error)]
    uses = [use for use in _names_in(tree, path).unknown if use.name not in allowed]
    if not uses:
        return []
    try:
        before = _names_in(parse_with_ast(old or b""), path)
    except SyntaxError:
        return []  # the patch mends a file that did not parse: there is nothing to compare with
    # Under `import *` any name may exist, so only one that lost its definition is known to be gone.
    uses = [use for use in uses if use.is_certain or use.name in before.defined]
    more_uses = Counter(use.name for use in uses) - Counter(use.name for use in before.unknown)
    return [_undefined_name_error(path, new, name, uses) for name in more_uses]


def _compile(source: bytes, path: str) -> ast.Module:
    """Return the source's tree, or raise SyntaxError. Compiling finds more than parsing does."""
    tree = parse_with_ast(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, path, "exec", dont_inherit=True)
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
    return tree


def _names_in(tree: ast.Module, path: str) -> _Names:
    from pyflakes import checker, messages

    undefined = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
    checked = checker.Checker(tree, filename=path)
    unknown = []
    for message in checked.messages:
        is_certain = isinstance(message, undefined)
        if is_certain or isinstance(message, messages.ImportStarUsage):
            unknown.append(_Use(message.message_args[0], message.lineno, is_certain))
    defined = {name for scope in checked.deadScopes for name in scope}
    return _Names(unknown, defined)


def _compile_error(path: str, source: bytes, cause: SyntaxError) -> CompileError:
    error = CompileError(
        f"the edited file does not compile: {cause.msg}",
        path=path,
        hint="Check that the edit's `code` is valid at that place.",
    )
    lines = source.splitlines()
    if cause.lineno and 1 <= cause.lineno <= len(lines):
        error.line = cause.lineno
        error.code = lines[cause.lineno - 1].strip()
        error.details = numbered(lines, cause.lineno - 1, 1)
    return error


def _undefined_name_error(
    path: str, source: bytes, name: str, uses: list[_Use]
) -> UndefinedNameError:
    lines = source.splitlines()
    numbers = [use.line for use in uses if use.name == name][:_MOST_USES_SHOWN]
    error = UndefinedNameError(
        f"the edit leaves `{name}` undefined",
        path=path,
        line=numbers[0],
        details="\n".join(numbered(lines, number - 1, 1) for number in numbers),
        hint="Import or define it, or mend its uses. If that is as it should be, "
        f'set `allow_undefined = ["{name}"]` in the patch.',
    )
    error.name = name
    return error
