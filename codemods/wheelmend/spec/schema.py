"""The JSON Schema of spec files, made from the same fields that validate them."""

from typing import Any

import msgspec

from wheelmend.ops.registry import OPERATIONS
from wheelmend.spec.fixed_when import FixedWhen
from wheelmend.spec.patch import PatchFile
from wheelmend.spec.vendor import Settings


def json_schema() -> dict[str, Any]:
    """One schema for both kinds of file: a vendor.toml has `format`, and a patch has not."""
    models = [Settings, PatchFile, FixedWhen, *OPERATIONS.values()]
    (vendor, patch, fixed_when, *edits), definitions = msgspec.json.schema_components(models)
    tables = definitions[PatchFile.__name__]["properties"]
    tables["fixed_when"]["items"] = fixed_when
    tables["edit"]["items"] = {"oneOf": edits}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "wheelmend spec file",
        "if": {"required": ["format"]},
        "then": vendor,
        "else": patch,
        "$defs": definitions,
    }
