"""Encodes results as JSON.

A result's fields are its keys, at any depth. A command names only the keys that differ.
"""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click
import msgspec
from packaging.version import Version

from wheelmend.errors import WheelmendError

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult
    from wheelmend.planner.result import Plan

Document = dict[str, object]

# CI jobs read these keys when `build`, `test`, `hotfix` or `survey` fails without a result.
NO_WHEEL: Mapping[str, object] = {"wheel": None, "version": None, "patches": []}


def say_json(document: object) -> None:
    """Print a JSON document. Bytes become text that keeps what is not UTF-8."""
    plain = msgspec.to_builtins(document, enc_hook=_encoded, builtin_types=[bytes])
    text = json.dumps(plain, indent=2, default=lambda raw: raw.decode(errors="surrogateescape"))
    # The same value, in a spelling that a CI log does not read as a command.
    click.echo(re.sub(r"#(?=#(vso)?\[)", r"\\u0023", text))


def fields_of(result: Any, *, but: Sequence[str] = ()) -> Document:
    """Return the fields of a dataclass or a struct by name, but for those to leave out."""
    fields = msgspec.structs.fields if isinstance(result, msgspec.Struct) else dataclasses.fields
    names = [field.name for field in fields(result)]
    return {name: getattr(result, name) for name in names if name not in but}


def patches_json(plan: "Plan", checks: Sequence["CheckResult"] = ()) -> list[Document]:
    """Return each patch's outcome, with the result of its check."""
    by_patch = checks_json(checks)
    return [
        {
            "id": patch.id,
            "outcome": patch.outcome,
            "proven": patch.proven,
            "reason": patch.reason,
            "left_behind": patch.left_behind,
            "summary": patch.summary,
            "files": patch.paths,
            "problems": patch.problems,
            "check": by_patch.get(patch.id),
        }
        for patch in plan.patches
    ]


def checks_json(checks: Sequence["CheckResult"]) -> dict[str, Document]:
    """Return each check's result by its patch's id."""
    return {
        check.patch_id: fields_of(check, but=["patch_id", "deselected"])
        | {"id": check.patch_id, "reproduced": dict(check.reproduced)}
        for check in checks
    }


def _encoded(value: object) -> object:
    """Return what stands for a value that msgspec does not know."""
    if isinstance(value, (PurePath, Version)):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, WheelmendError):
        keys = ("kind", "where", "what", "details", "hint", "command")
        known = {key: getattr(value, key) for key in keys}
        return {**known, "subject": value.subject or None, **value.place}
    raise NotImplementedError(f"{type(value).__name__} has no form in JSON")
