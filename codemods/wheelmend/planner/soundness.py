"""Checks that an edited Python file compiles, and that no name in it lost its meaning."""

import ast
import platform
import warnings
from collections import Counter
from collections.abc import Collection, Sequence

import libcst as cst

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import numbered
from wheelmend.planner.bindings import Clash, SourceFile
from wheelmend.planner.excerpts import excerpts_of
from wheelmend.planner.names import Use, has_all_its_names, names_in
from wheelmend.planner.rebinding import new_clashes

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
    if old and _is_sound_where_it_changed(path, old, new, allowed):
        return []
    try:
        tree = _compile(new, path)
    except SyntaxError as error:
        if old and _is_beyond_this_python(path, old, new):
            return [_unchecked_file_error(path, error)]
        return [_compile_error(path, new, error)]
    try:
        old_tree = shared_tree(old or b"")
    except SyntaxError:
        return []  # the patch mends a file that did not parse: there is nothing to compare with
    before = SourceFile(old_tree, (old or b"").splitlines())
    after = SourceFile(tree, new.splitlines())
    problems: list[PatchError] = [*_undefined_names(path, before, after, allowed)]
    if old:
        for clash in new_clashes(before, after):
            problems.append(_redefined_name_error(path, after.lines, clash))
    return problems


def _is_sound_where_it_changed(path: str, old: bytes, new: bytes, allowed: Collection[str]) -> bool:
    """Return True if the files without their unchanged functions show that nothing is wrong.

    This is several times faster than reading the whole files, which every message comes from.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            excerpts = excerpts_of(old, shared_tree(old), new)
            if excerpts is None:
                return False
            compile(excerpts.new.tree, path, "exec", dont_inherit=True)
            has_names = has_all_its_names(path, excerpts, allowed)
    except (SyntaxError, RecursionError, MemoryError):
        return False
    return has_names and not new_clashes(excerpts.old, excerpts.new)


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


def _undefined_names(
    path: str, old: SourceFile, new: SourceFile, allowed: Collection[str]
) -> list[UndefinedNameError]:
    """Return an error for each name that is newly undefined."""
    uses = [use for use in names_in(new.tree, path).unknown if use.name not in allowed]
    if not uses:
        return []
    before = names_in(old.tree, path)
    # Under `import *` any name may exist, so only one that lost its definition is known to be gone.
    uses = [use for use in uses if use.is_certain or use.name in before.defined]
    more_uses = Counter(use.name for use in uses) - Counter(use.name for use in before.unknown)
    # One more use beside upstream's own changes nothing: that block fails either way.
    failing = {(use.name, _block_at(old.lines, use.line)) for use in before.unknown}
    uses = [use for use in uses if (use.name, _block_at(new.lines, use.line)) not in failing]
    names = dict.fromkeys(use.name for use in uses if use.name in more_uses)
    return [_undefined_name_error(path, new.lines, name, uses) for name in names]


def _block_at(lines: Sequence[bytes], number: int) -> tuple[bytes, ...]:
    """Return the less indented lines that lead to a line. They stay the same when it moves."""
    headers = []
    margin = _margin(lines[number - 1])
    for line in reversed(lines[: number - 1]):
        if line.strip() and _margin(line) < margin:
            margin = _margin(line)
            headers.append(line)
    return tuple(headers)


def _margin(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _compile(source: bytes, path: str) -> ast.Module:
    """Return the source's tree, or raise SyntaxError. Compiling finds more than parsing does."""
    tree = shared_tree(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(source, path, "exec", dont_inherit=True)
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
    return tree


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
    path: str, lines: Sequence[bytes], name: str, uses: list[Use]
) -> UndefinedNameError:
    shown = [use for use in uses if use.name == name][:_MOST_USES_SHOWN]
    numbers = [use.line for use in shown]
    remedy = "Import or define it, or mend its uses."
    if shown[0].is_for_typing:
        remedy = "It is imported only under `if TYPE_CHECKING`, so import it where it is used."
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
