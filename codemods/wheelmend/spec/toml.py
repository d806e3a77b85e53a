"""From the bytes of a TOML file to a model, with errors that name the key and the likely fix."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from wheelmend.errors import SpecError, did_you_mean

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ModelT = TypeVar("ModelT", bound=msgspec.Struct)
MAX_SPEC_SIZE = 8 * 2**20

_TOML_TYPES = {
    str: "a string",
    bool: "a boolean",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
}


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put a file or a table in front of the place that a spec error names."""
    try:
        yield
    except SpecError as error:
        error.where = f"{where}, {error.where}" if error.where else where
        raise


def read_toml(data: bytes) -> dict[str, Any]:
    """Takes what editors save: CRLF, and UTF-8 or UTF-16 with a byte order mark."""
    if len(data) > MAX_SPEC_SIZE:
        raise SpecError(
            f"the file is larger than {MAX_SPEC_SIZE >> 20} MiB",
            hint="Move long content into `files/`.",
        )
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SpecError(f"line {line} is not UTF-8", hint="Save the file as UTF-8.") from None
    text = re.sub(r"\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        row = re.search(r"at line (\d+)", str(error))
        line_text = text.split("\n")[int(row[1]) - 1][:200] if row else ""
        raise SpecError(
            f"this is not valid TOML: {error}",
            details=f"{row[1]:>5} | {line_text}" if row else "",
            hint="The line has a no-break space, as pasted text may. Type a plain one."
            if "\N{NO-BREAK SPACE}" in line_text
            else "Strings need quotes. For code with quotes or backslashes, use '''.",
        ) from None


def to_model(table: Mapping[str, Any], model: type[ModelT]) -> ModelT:
    fields = {field.encode_name: field for field in msgspec.structs.fields(model)}
    for key, value in table.items():
        if key not in fields:
            hint = did_you_mean(key, fields) or f"The keys here are {', '.join(sorted(fields))}."
            raise SpecError(f"unknown key `{key}`", hint=hint)
        try:
            msgspec.convert(value, fields[key].type)
        except msgspec.ValidationError:
            raise _wrong_value(key, value, fields[key].type) from None
    for key, field in fields.items():
        if field.required and key not in table:
            about = _schema_of(field.type).get("description", "")
            raise SpecError(f"the key `{key}` is missing", hint=f"Add it. {about}".strip())
    return msgspec.convert(table, model)


def describe(kind: Any) -> str:
    """The values that a field takes, in words."""
    return _in_words(_schema_of(kind))


def _schema_of(kind: Any) -> dict[str, Any]:
    return msgspec.json.schema(kind)


def _in_words(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(filter(None, map(_in_words, schema["anyOf"])))
    if "enum" in schema:
        return " or ".join(
            f'"{value}"' if isinstance(value, str) else str(value) for value in schema["enum"]
        )
    if "prefixItems" in schema:
        return f"a list of {len(schema['prefixItems'])} strings"
    return {
        "string": "a string",
        "boolean": "true or false",
        "integer": f"a whole number from {schema.get('minimum', 0)}",
        "array": "a list of strings"
        if schema.get("items", {}).get("type") == "string"
        else "a list of tables",
        "object": "a table",
    }.get(schema.get("type", ""), "")


def _wrong_value(key: str, value: object, kind: Any) -> SpecError:
    wanted = describe(kind)
    found = f'"{value[:60]}"' if isinstance(value, str) else _TOML_TYPES.get(type(value), "a date")
    hint = f"Write {wanted}."
    if (isinstance(value, str) and value.lower() in ("true", "false")) or (
        str(value).isdigit() and "number" in wanted and isinstance(value, str)
    ):
        hint = f"Drop the quotes: {key} = {str(value).lower()}"
    elif isinstance(value, str):
        hint = did_you_mean(value, re.findall(r'"([^"]+)"', wanted)) or hint
    elif isinstance(value, (int, float)) and not isinstance(value, bool) and "string" in wanted:
        hint = f'Put it in quotes, exactly as it is spelled: {key} = "{value}"'
    elif isinstance(value, dict) and "tables" in wanted:
        hint = f"Write `[[{key}]]`, with double brackets."
    elif type(value) is int:
        found = str(value)
    return SpecError(f"expected {wanted}, and found {found}", where=f"`{key}`", hint=hint)
