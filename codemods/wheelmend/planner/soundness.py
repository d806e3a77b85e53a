"""Checks that an edited file compiles on the target's Python, and that no name lost its meaning."""

from collections.abc import Sequence

import libcst as cst

from wheelmend.analysis.clashes import Clash, new_clashes
from wheelmend.analysis.names import UndefinedUse, newly_undefined
from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.pythons import (
    THIS_PYTHON,
    Python,
    python_name,
    syntax_error_for,
    type_error_for,
)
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
    """An edited file uses a `name` that it does not define."""

    kind = ErrorKind.UNDEFINED_NAME
    name = ""


class RedefinedNameError(PatchError):
    """An edit shadows a `name`, defines it again, or repeats it as a key."""

    kind = ErrorKind.REDEFINED_NAME
    name = ""


def problems_in(
    path: str, old: bytes | None, new: bytes, *, python: Python = THIS_PYTHON
) -> list[PatchError]:
    """Return what is wrong with an edited Python file, other than the names that it lacked before.

    `old` is None for a new file. `python` is the version that will run the file.
    """
    error = _error_on(python, new, path)
    if error and (problem := compile_error(path, old, new, python)):
        return [problem]
    try:
        before = top_scope(old or b"", path)
    except SyntaxError:  # the patch mends the file, so only its own lines can be blamed for a name
        upstreams, lines = set((old or b"").splitlines()), new.splitlines()
        return [
            problem
            for problem in problems_in(path, None, new, python=python)
            if error or lines[(problem.line or 1) - 1] not in upstreams
        ]
    # If upstream's own file needs a newer Python than the wheel says, the edit may need it too.
    while error and old and _error_on(python, old, path) and not syntax_error_for(old, THIS_PYTHON):
        python = (python[0], python[1] + 1)
        error = _error_on(python, new, path)
    if error:
        return [_too_new_error(path, new, error, python)]
    after = top_scope(new, path)
    problems: list[PatchError] = [
        _undefined_name_error(path, after.module.lines, uses)
        for uses in newly_undefined(before, after, python).values()
    ]
    for clash in new_clashes(before, after) if old else ():
        problems.append(_redefined_name_error(path, after.module.lines, clash))
    return problems


def _error_on(python: Python, source: bytes, path: str) -> SyntaxError | None:
    return syntax_error_for(source, python) or type_error_for(top_scope(source, path), python)


def _too_new_error(path: str, source: bytes, cause: SyntaxError, python: Python) -> CompileError:
    what = f"the edited file does not work on {python_name(python)}: {cause.msg}"
    hint = (
        "Write it for that Python. If the wheel is only for a newer one, name that with "
        "--python-version, or with a `set_requires_python` edit."
    )
    return _at_its_line(CompileError(what, path=path, hint=hint), source, cause)


def compile_error(
    path: str, old: bytes | None, new: bytes, python: Python = THIS_PYTHON
) -> CompileError | None:
    """Return the error for an edited file that not even the running Python compiles."""
    cause = syntax_error_for(new, THIS_PYTHON)
    if cause is None:
        return None
    what = f"the edited file does not compile: {cause.msg}"
    hint = "Check that the edit's `code` is valid at that place."
    newer = python_name(max(python, (THIS_PYTHON[0], THIS_PYTHON[1] + 1)))
    if _has_newer_syntax(new) or (old and _has_newer_syntax(old)):
        what = f"{python_name(THIS_PYTHON)} cannot read this file, so it cannot check the edit"
        hint = f"Run wheelmend with {newer} or later."
    elif old and syntax_error_for(old, THIS_PYTHON):
        hint = (
            "It did not before the edit either. Mend that too, or run wheelmend with a Python "
            f'that reads it. If it is a template, set `not_python = ["{path}"]` in the patch.'
        )
    return _at_its_line(CompileError(what, path=path, hint=hint), new, cause)


def _has_newer_syntax(source: bytes) -> bool:
    """Return whether only LibCST parses a file. It knows the syntax of later Pythons too."""
    try:
        shared_tree(source)
        return False
    except SyntaxError as error:
        if not error.lineno:  # it is nested too deeply, and would crash LibCST
            return False
    try:
        cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError):
        return False
    return True


def _at_its_line(error: CompileError, source: bytes, cause: SyntaxError) -> CompileError:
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
    error.name = clash.name
    return error
