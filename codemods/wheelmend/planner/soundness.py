"""Checks that an edited Python file compiles, and that no name in it lost its meaning."""

import platform
import warnings
from collections.abc import Collection, Sequence

import libcst as cst

from wheelmend.analysis.clashes import Clash, new_clashes
from wheelmend.analysis.names import UndefinedUse, newly_undefined
from wheelmend.analysis.packages import top_scope
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import numbered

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


class RedefinedNameError(PatchError):
    """An edit shadows a name, defines it again, or repeats a key.

    Attributes:
        name: That name or key.
        undoes_edit: Whether the new code loses. If it wins, the author may have meant that.
    """

    kind = ErrorKind.REDEFINED_NAME
    name = ""
    undoes_edit = False


class UncheckedFileError(PatchError):
    """This Python could not compile the file before the edit either. It is only a warning."""


def problems_in(
    path: str, old: bytes | None, new: bytes, allowed: Collection[str] = ()
) -> list[PatchError]:
    """Return what is wrong with a Python file and was not wrong before it was edited.

    `old` is None for a new file. The names in `allowed` may be undefined.
    """
    try:
        _compile(new, path)
    except SyntaxError as error:
        if old and _is_beyond_this_python(path, old, new):
            return [_unchecked_file_error(path, error)]
        return [_compile_error(path, new, error)]
    try:
        before = top_scope(old or b"", path)
    except SyntaxError:
        return []  # the patch mends a file that did not parse: there is nothing to compare with
    after = top_scope(new, path)
    lines = after.module.lines
    problems: list[PatchError] = [
        _undefined_name_error(path, lines, uses)
        for name, uses in newly_undefined(before, after).items()
        if name not in allowed
    ]
    if old:
        problems += [_redefined_name_error(path, lines, c) for c in new_clashes(before, after)]
    return problems


def _is_beyond_this_python(path: str, old: bytes, new: bytes) -> bool:
    """Return whether a file did not compile before the edit, and nothing shows new damage."""
    try:
        _compile(old, path)
    except SyntaxError as error:
        if not error.lineno:
            return True  # it is nested too deeply, also for LibCST
        # LibCST reads newer syntax than this Python may.
        return _parses_with_libcst(new) or not _parses_with_libcst(old)
    return False


def _parses_with_libcst(source: bytes) -> bool:
    try:
        cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError):
        return False
    return True


def _compile(source: bytes, path: str) -> None:
    """Raise SyntaxError if the source does not compile. Compiling finds more than parsing does."""
    shared_tree(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, path, "exec", dont_inherit=True)
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None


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
    path: str, lines: Sequence[bytes], uses: list[UndefinedUse]
) -> UndefinedNameError:
    name = uses[0].name
    numbers = [use.line for use in uses[:_MOST_USES_SHOWN]]
    remedy = "Import or define it, or mend its uses."
    if uses[0].is_for_typing:
        remedy = "It exists only under `if TYPE_CHECKING`, so import it where it is used."
    error = UndefinedNameError(
        f"the edit leaves `{name}` undefined",
        path=path,
        line=numbers[0],
        details="\n".join(numbered(lines, number - 1, 1) for number in numbers),
        hint=f"{remedy} If that is as it should be, "
        f'set `allow_undefined = ["{name}"]` in the patch.',
    )
    error.name = name
    return error


def _redefined_name_error(path: str, lines: Sequence[bytes], clash: Clash) -> RedefinedNameError:
    error = RedefinedNameError(
        f"the edit {clash.what}",
        path=path,
        line=clash.lines[-1],
        details="\n".join(numbered(lines, number - 1, 1) for number in dict.fromkeys(clash.lines)),
        hint="Use another name, or change the one that is there. If that is as it should be, "
        f'set `allow_redefined = ["{clash.name}"]` in the patch.',
    )
    error.name, error.undoes_edit = clash.name, clash.undoes_edit
    return error


def _unchecked_file_error(path: str, cause: SyntaxError) -> UncheckedFileError:
    return UncheckedFileError(
        f"the edited file could not be checked: Python {platform.python_version()} did not "
        f"compile it before the edit either ({cause.msg}, line {cause.lineno})",
        path=path,
        hint="To have it checked, run wheelmend with the Python that the package is for.",
    )
