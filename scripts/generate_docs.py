"""Write the reference pages and the schema from the operations' and the rules' own definitions."""

import difflib
import inspect
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import dedent

import msgspec

from wheelmend.auditing.rules.registry import RULES
from wheelmend.editing.code_edit import CodeEdit
from wheelmend.editing.edit import Edit, Example
from wheelmend.ops.registry import FAMILIES
from wheelmend.spec.schema import json_schema
from wheelmend.spec.toml import describe

DOCS = Path(__file__).parent.parent / "docs"
INTRODUCTION = """\
# Operations

<!-- Written by `make docs` from codemods/wheelmend/ops/. Edit it there. -->

Each `[[edit]]` names one of these in `op`. [Specs](specs.md) explains patterns and outcomes.
Every example below is also a test. Those that name no `file` edit one Python file.
"""
RULES_INTRODUCTION = """\
# Audit rules

<!-- Written by `make docs` from codemods/wheelmend/auditing/rules/. Edit it there. -->

[`audit`](audit.md) runs all of these. In the examples, which are also tests, `plugin` is audited
against `host`.
"""


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its file name."""
    return {
        "operations.md": "\n".join(_reference()),
        "audit-rules.md": "\n".join(_audit_rules()),
        "schema.json": json.dumps(json_schema(), indent=2) + "\n",
    }


def _reference() -> Iterator[str]:
    """Yield the lines of operations.md."""
    yield INTRODUCTION
    yield "| For | Operations |\n|---|---|"
    for family, operations in FAMILIES.items():
        yield f"| {family} | {', '.join(f'[`{_name(op)}`](#{_name(op)})' for op in operations)} |"
    yield "\n## Shared keys\n\nEvery operation takes `versions` and `before_build`."
    yield "Each lists which of the others it takes.\n"
    yield from _table(msgspec.structs.fields(CodeEdit))
    for family, operations in FAMILIES.items():
        yield f"## {family}\n"
        for operation in operations:
            yield from _entry(operation)


def _entry(operation: type[Edit]) -> Iterator[str]:
    """Yield one operation's section: its description, keys and examples."""
    shared = {(field.name, field.type) for field in msgspec.structs.fields(CodeEdit)}
    fields = [f for f in msgspec.structs.fields(operation) if f.name not in Edit.__struct_fields__]
    yield f"### {_name(operation)}\n\n{inspect.getdoc(operation)}\n"
    yield from _table(tuple(field for field in fields if (field.name, field.type) not in shared))
    others = [f"`{field.name}`" for field in fields if (field.name, field.type) in shared]
    if others:
        yield f"Shared keys: {', '.join(others)}.\n"
    for example in operation.examples:
        yield from _example(operation, example)


def _table(fields: tuple[msgspec.structs.FieldInfo, ...]) -> Iterator[str]:
    """Yield a table of keys, the required ones first."""
    yield "| Key | Value | Meaning |\n|---|---|---|"
    for field in sorted(fields, key=lambda field: not field.required):
        meaning = msgspec.json.schema(field.type)["description"]
        key = f"**`{field.name}`** (required)" if field.required else f"`{field.name}`"
        yield f"| {key} | {describe(field.type)} | {meaning} |"
    yield ""


def _example(operation: type[Edit], example: Example) -> Iterator[str]:
    """Yield an example's edit, and the diff that it makes."""
    yield f'**{example.title}**\n\n```toml\nop = "{_name(operation)}"\n{_text(example.edit)}\n```\n'
    for path, content in example.payloads.items():
        yield f"With `{path}`:\n\n```\n{_text(content)}\n```\n"
    before, after = _files(example.before), _files(example.after)
    yield "```diff"
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path, "").splitlines(), after.get(path, "").splitlines()
        if before.get(path) != after.get(path):
            if path:
                yield f"# {path}" if path in after else f"# {path} is deleted"
            lines = list(difflib.unified_diff(old, new, n=99))[3:]
            yield from (line.rstrip() for line in lines)
    yield "```\n"


def _audit_rules() -> Iterator[str]:
    """Yield the lines of audit-rules.md."""
    yield RULES_INTRODUCTION
    for rule in RULES:
        yield f"## {rule.name}\n\n**{rule.severity.capitalize()}.** {inspect.getdoc(rule)}\n"
        for example in rule.examples:
            verdict = "Reported" if example.finds else "Not reported"
            yield f"{verdict}: {example.title[0].lower()}{example.title[1:]}.\n\n```python"
            for package, files in (("host", example.host), ("plugin", example.plugin)):
                for path, content in _files(files).items():
                    if content:
                        yield f"# {path or f'{package}/__init__.py'}\n{content}"
            yield "```\n"


def _name(operation: type[Edit]) -> str:
    return str(operation.__struct_config__.tag)


def _text(block: str) -> str:
    return dedent(block).strip("\n")


def _files(files: str | Mapping[str, str]) -> dict[str, str]:
    """Return an example's files by path. A single unnamed file has an empty path."""
    if isinstance(files, str):
        return {"": _text(files)}
    return {path: _text(content) for path, content in files.items()}


if __name__ == "__main__":
    for name, page in pages().items():
        (DOCS / name).write_text(page)
