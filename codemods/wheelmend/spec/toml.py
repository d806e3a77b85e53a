"""Reads TOML into a model, with errors that name the key and the likely fix."""

import json
import re
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec

from wheelmend.errors import SpecError, did_you_mean
from wheelmend.formats.text import decode_saved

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


def spec_text(data: bytes) -> str:
    """Return a spec file's text, with line feeds as line endings."""
    try:
        text = decode_saved(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SpecError(
            f"line {line} is not UTF-8", spec_line=line, hint="Save the file as UTF-8."
        ) from None
    return re.sub(r"\r\n?", "\n", text)


def read_toml(data: bytes) -> dict[str, Any]:
    """Parse a spec file, or raise SpecError if it is not TOML."""
    if len(data) > MAX_SPEC_SIZE:
        raise SpecError(
            f"the file is larger than {MAX_SPEC_SIZE >> 20} MiB",
            hint="Move long content into `files/`.",
        )
    text = spec_text(data)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _invalid_toml(text, error) from None


def to_model(table: Mapping[str, Any], model: type[ModelT]) -> ModelT:
    """Convert a table to a model, or raise SpecError for an unknown, wrong or missing key."""
    fields = _fields_of(model)
    for key, value in table.items():
        if key not in fields:
            hint = did_you_mean(key, fields) or f"The keys here are {', '.join(sorted(fields))}."
            raise SpecError(f"unknown key `{key}`", key=key, hint=hint)
        try:
            msgspec.convert(value, fields[key].type)
        except msgspec.ValidationError:
            raise _wrong_value(key, value, fields[key].type) from None
    for key, field in fields.items():
        if field.required and key not in table:
            about = msgspec.json.schema(field.type).get("description", "")
            raise SpecError(f"the key `{key}` is missing", key=key, hint=f"Add it. {about}".strip())
    return msgspec.convert(table, model)


@cache
def _fields_of(model: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(model)}


def describe(kind: Any) -> str:
    """Return the values that a field of this type takes, in words."""
    return _describe_schema(msgspec.json.schema(kind))


def _invalid_toml(text: str, cause: Exception) -> SpecError:
    """Return the error for a TOML syntax error, with the line at fault if the parser names it."""
    error = SpecError(
        f"this is not valid TOML: {cause}",
        hint="Strings need quotes. For code with quotes or backslashes, use '''.",
    )
    position = re.search(r"at line (\d+)", str(cause))  # tomllib has no field for it before 3.14
    if position:
        error.spec_line = int(position[1])
        line = text.split("\n")[error.spec_line - 1][:200]
        error.details = f"{error.spec_line:>5} | {line}"
        if "\N{NO-BREAK SPACE}" in line:
            error.hint = "The line has a no-break space, as pasted text may. Type a plain one."
        elif line.startswith("```"):
            error.hint = "That line is a Markdown code fence. Delete it, and the one at the end."
    return error


def _describe_schema(schema: Mapping[str, Any]) -> str:
    """Return the values that a JSON Schema allows, in words. TOML has no null, so that is ""."""
    if "anyOf" in schema:
        choices = [_describe_schema(choice) for choice in schema["anyOf"]]
        return " or ".join(choice for choice in choices if choice)
    if "enum" in schema:
        return " or ".join(json.dumps(value) for value in schema["enum"])
    if "prefixItems" in schema:
        return f"a list of {len(schema['prefixItems'])} strings"
    if schema.get("items", {}).get("type") == "string":
        return "a list of strings"
    descriptions = {
        "string": "a string",
        "boolean": "true or false",
        "integer": f"a whole number from {schema.get('minimum', 0)}",
        "array": "a list of tables",
        "object": "a table",
    }
    return descriptions.get(schema.get("type", ""), "")


def _wrong_value(key: str, value: object, kind: Any) -> SpecError:
    """Return the error for a value that a field of this type does not take."""
    wanted = describe(kind)
    if isinstance(value, str):
        found = f'"{value[:60]}"'
    elif type(value) is int and "string" not in wanted:
        found = str(value)
    else:
        found = _TOML_TYPES.get(type(value), "a date")
    hint = _likely_fix(key, value, wanted) or f"Write {wanted}."
    return SpecError(f"expected {wanted}, and found {found}", key=key, hint=hint)


def _likely_fix(key: str, value: object, wanted: str) -> str:
    """Return a hint for a common mistake with quotes, brackets or spelling, or ""."""
    if isinstance(value, str):
        is_quoted_boolean = value.lower() in ("true", "false")
        is_quoted_number = value.isdigit() and "number" in wanted
        if is_quoted_boolean or is_quoted_number:
            return f"Drop the quotes: {key} = {value.lower()}"
        return did_you_mean(value, re.findall(r'"([^"]+)"', wanted))
    if type(value) in (int, float) and "string" in wanted:
        return f'Put it in quotes, exactly as it is spelled: {key} = "{value}"'
    if isinstance(value, dict) and "tables" in wanted:
        return f"Write `[[{key}]]`, with double brackets."
    return ""
