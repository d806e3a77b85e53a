"""Write a patch as TOML in the style of a hand-written one, with code in literal strings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit

from wheelmend.capturing.draft import Table, as_written
from wheelmend.errors import SpecError
from wheelmend.spec.patch import read_edit
from wheelmend.spec.toml import read_toml

_WIDTH = 100
_OWN_BODY: tuple[tuple[str, object], ...] = (("nested_in", []), ("depth", 0))


def patch_text(about: Mapping[str, Any], edits: Sequence[Table]) -> str:
    """Return the text of a patch file: the top-level keys in `about`, then the edits."""
    shorter = list(map(_without_own_body, edits))
    if shorter != list(edits) and all(map(_means_the_same, shorter, edits)):
        about, edits = {**about, "exact_nesting": True}, shorter
    return f"{_keys(about)}\n{edits_text(edits)}"


def edits_text(edits: Sequence[Table], *, exact_nesting: bool = False) -> str:
    """Return the text of these `[[edit]]` tables, for a patch that may have `exact_nesting`."""
    if exact_nesting:
        edits = list(map(_without_own_body, edits))
    return "\n".join(f"[[edit]]\n{_keys(as_written(edit))}" for edit in edits)


def _without_own_body(edit: Table) -> Table:
    """Return an edit without the keys that `exact_nesting` says once for the whole patch."""
    shorter = {key: value for key, value in edit.items() if (key, value) not in _OWN_BODY}
    return shorter if shorter != edit and _means_the_same(shorter, edit) else edit


def _means_the_same(under_exact_nesting: Table, edit: Table) -> bool:
    return read_edit(under_exact_nesting).with_exact_nesting() == read_edit(edit)


def _keys(table: Mapping[str, Any]) -> str:
    return "".join(f"{key} = {toml_value(value)}\n" for key, value in table.items())


def toml_value(value: Any) -> str:
    """Return a value as TOML. A string takes the first form that reads back unchanged."""
    if isinstance(value, list | tuple):
        items = list(map(toml_value, value))
        line = f"[{', '.join(items)}]"
        is_short = len(line) < _WIDTH - len("between = ") and "\n" not in line
        if is_short:
            return line
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    if isinstance(value, str):
        for quoted in _quoted_forms(value):
            with suppress(SpecError):
                if read_toml(f"key = {quoted}".encode()) == {"key": value}:
                    return quoted
    return str(tomlkit.item(value).as_string())


def _quoted_forms(text: str) -> Iterator[str]:
    """Yield ways to quote a string in TOML, the most readable first. Some may be invalid."""
    if "\n" in text:
        yield f"'''\n{text}'''"
        yield tomlkit.string(f"\n{text}", multiline=True).as_string()
    else:
        yield from (f"{quote}{text}{quote}" for quote in ('"', "'", "'''"))
