"""Writing a patch file the way a person would: plain keys, and code between ''' and '''."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit

from wheelmend.capturing.draft import Table
from wheelmend.errors import SpecError
from wheelmend.spec.toml import read_toml

_WIDTH = 100
_VERBATIM_OPS = ("replace_text", "put_file")  # for the others, a last line break means nothing


def patch_text(about: Mapping[str, Any], edits: Sequence[Table]) -> str:
    tables = [
        f"[[edit]]\n{_keys(edit if edit['op'] in _VERBATIM_OPS else _tidied(edit))}"
        for edit in edits
    ]
    return "\n".join([_keys(about), *tables])


def _tidied(edit: Table) -> Table:
    def tidy(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(tidy, value))
        if not isinstance(value, str):
            return value
        text = value.removesuffix("\n")
        return f"{text}\n" if "\n" in text else text

    return {key: tidy(value) for key, value in edit.items()}


def _keys(table: Mapping[str, Any]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in table.items())


def _value(value: Any) -> str:
    if isinstance(value, list):
        items = list(map(_value, value))
        line = f"[{', '.join(items)}]"
        is_short = len(line) < _WIDTH - len("between = ") and "\n" not in line
        return line if is_short else "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    if isinstance(value, str):
        for spelling in _spellings(value):
            with suppress(SpecError):
                if read_toml(f"key = {spelling}".encode()) == {"key": value}:
                    return spelling
    return str(tomlkit.item(value).as_string())


def _spellings(text: str) -> Iterator[str]:
    """From the most readable to the least. Each is tried by reading it back."""
    if "\n" in text:
        yield f"'''\n{text}'''"
        yield tomlkit.string(f"\n{text}", multiline=True).as_string()
    else:
        yield from (f"{quote}{text}{quote}" for quote in ('"', "'", "'''"))
