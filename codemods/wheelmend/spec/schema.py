"""The JSON Schema of spec files, made from the same fields that validate them."""

from typing import Any

import msgspec

from wheelmend.ops.registry import OPERATIONS
from wheelmend.spec.fixed_when import FixedWhen
from wheelmend.spec.patch import PatchFile
from wheelmend.spec.vendor import VendorSettings


def json_schema() -> dict[str, Any]:
    """Return one schema for both kinds of file. Only a vendor.toml has the key `format`."""
    models = [VendorSettings, PatchFile, FixedWhen, *OPERATIONS.values()]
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
