"""Write the reference pages and the schema from the code's own definitions."""

import difflib
import inspect
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

import click
import msgspec
from msgspec.structs import FieldInfo

from wheelmend.auditing.rules.registry import RULES
from wheelmend.cli.main import COMMANDS, cli
from wheelmend.cli.options import source_options
from wheelmend.cli.subcommand import VENDOR_HELP, HelpSection, Subcommand
from wheelmend.editing.code_edit import CodeEdit
from wheelmend.editing.edit import Edit, Example
from wheelmend.ops.registry import FAMILIES
from wheelmend.spec.schema import json_schema
from wheelmend.spec.toml import describe

DOCS = Path(__file__).parent.parent / "docs"
COMMANDS_INTRODUCTION = f"""\
# Commands

<!-- Written by `make docs` from codemods/wheelmend/cli/commands/. Edit it there. -->

{VENDOR_HELP}
`wheelmend COMMAND --help` has more details, and examples.
"""
INTRODUCTION = """\
# Operations

<!-- Written by `make docs` from codemods/wheelmend/ops/. Edit it there. -->

Each `[[edit]]` names one of these in `op`. [Specs](specs.md) explains patterns and outcomes.
The examples leave out `file`. Each operation's source file has its corner cases and more examples.
[tests/real_edits](../tests/real_edits/specs) has whole patches for real packages.
"""
RULES_INTRODUCTION = """\
# Audit rules

<!-- Written by `make docs` from codemods/wheelmend/auditing/rules/. Edit it there. -->

[`audit`](audit.md) runs all of these. Each rule's source file has examples.
"""
GUIDES = {
    "adopt": "migrating.md",
    "apply": "images.md#with-apply",
    "audit": "audit.md",
    "build": "wheels.md",
    "cache": "sources.md#the-cache",
    "capture": "capture.md",
    "hotfix": "hotfix.md",
    "import": "capture.md",
    "init": "repository.md",
    "pin": "sources.md#pins",
    "rebase": "upgrading.md",
    "survey": "upgrading.md",
    "test": "checks.md",
    "upgrade": "upgrading.md",
    "verify": "images.md#verify",
}
# Keys that the "Shared keys" table has, beside those of CodeEdit.
MORE_SHARED_KEYS = ("nested_in", "exact", "keep_comments", "missing_ok")
# Keys that are nearly always taken together. The page calls them "the place keys".
PLACE_KEYS = ("scope", "count", "within", "follows", "precedes", "first")
# How many of an operation's examples are shown. The others are only tests.
EXAMPLES_SHOWN = {
    "insert": 1,
    "replace": 2,
    "add_item": 1,
    "change_item": 1,
    "transform": 1,
}

Row = tuple[str, str]  # An option as it is written, and its help text.


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its file name."""
    return {
        "commands.md": "\n".join(_commands()),
        "operations.md": "\n".join(_operations()),
        "audit-rules.md": "\n".join(_audit_rules()),
        "schema.json": json.dumps(json_schema(), indent=2) + "\n",
    }


def _commands() -> Iterator[str]:
    """Yield the lines of commands.md. An option that several commands have is described once."""
    context = click.Context(cli)
    found = (cli.get_command(context, name) for name in COMMANDS)
    commands = [command for command in found if isinstance(command, Subcommand)]
    source_rows = _option_rows(click.command(source_options(lambda: None)))
    uses = Counter(row for command in commands for row in _option_rows(command))
    shared_rows = [row for row, count in uses.items() if count > 1 and row not in source_rows]

    yield COMMANDS_INTRODUCTION
    for step in HelpSection:
        yield f"## {step.value}\n"
        for command in commands:
            if command.step is step:
                yield from _command(command, source_rows, shared_rows)
    yield "## Source options\n\nThey say [where the package comes from](sources.md).\n"
    yield from _option_table(source_rows)
    yield "## Shared options\n\nEvery command takes `--json`.\n"
    yield from _option_table(shared_rows)


def _command(command: Subcommand, source_rows: list[Row], shared_rows: list[Row]) -> Iterator[str]:
    """Yield one command's section: its usage, summary and options."""
    # click keeps the help option that it makes for a command's first context.
    _, *arguments = command.collect_usage_pieces(click.Context(command, **cli.context_settings))
    usage = " ".join(["wheelmend", str(command.name), *arguments])
    guide = f" See [its guide]({GUIDES[command.name]})." if command.name in GUIDES else ""
    yield f"### {command.name}\n\n`{usage}`\n\n{command.get_short_help_str(limit=200)}{guide}\n"

    rows = _option_rows(command)
    yield from _option_table([row for row in rows if row not in (*source_rows, *shared_rows)])
    others = []
    if set(source_rows) <= set(rows):
        others.append("the [source options](#source-options)")
        rows = [row for row in rows if row not in source_rows]
    for option, meaning in rows:
        if (option, meaning) in (*source_rows, *shared_rows) and option != "--json":
            others.append(f"`{option.split()[0]}`")
    if others:
        yield f"Also takes {', '.join(others)}.\n"


def _option_rows(command: click.Command) -> list[Row]:
    context = click.Context(command)
    options = [option for option in command.params if isinstance(option, click.Option)]
    return list(filter(None, (option.get_help_record(context) for option in options)))


def _option_table(rows: list[Row]) -> Iterator[str]:
    """Yield a table of options, or nothing if there are none."""
    if not rows:
        return
    yield "| Option | Meaning |\n|---|---|"
    for option, meaning in rows:
        cell = option.replace("|", "\\|")
        yield f"| `{cell}` | {' '.join(meaning.split())} |"
    yield ""


def _operations() -> Iterator[str]:
    """Yield the lines of operations.md. A key that several operations have is described once."""
    yield INTRODUCTION
    more_shared: dict[str, msgspec.structs.FieldInfo] = {}
    for operations in FAMILIES.values():
        for operation in operations:
            for field in msgspec.structs.fields(operation):
                if field.name in MORE_SHARED_KEYS:
                    more_shared.setdefault(field.name, field)
    yield "## Shared keys\n\nEvery operation takes `versions` and `before_build`."
    yield "Each lists which of the others it takes. Required keys are **bold**."
    yield f"The *place keys* are {', '.join(f'`{key}`' for key in PLACE_KEYS)}."
    yield "A value is a string, unless it says otherwise.\n"
    shared = [*msgspec.structs.fields(CodeEdit), *more_shared.values()]
    yield from _key_table(shared)

    described = {_key_row(field): "" for field in shared}
    for family, operations in FAMILIES.items():
        yield f"## {family}\n"
        for operation in operations:
            yield from _operation(operation, described)


def _operation(operation: type[Edit], described: dict[str, str]) -> Iterator[str]:
    """Yield one operation's section: its description, keys and examples.

    `described` says where each table row so far stands. This operation's new rows are added to it.
    """
    name = _name(operation)
    summary_and_rules = str(inspect.getdoc(operation)).split("\n\n")[:2]
    yield "\n\n".join([f"### {name}", *summary_and_rules]) + "\n"
    own = []
    elsewhere: dict[str, list[str]] = {}
    for field in msgspec.structs.fields(operation):
        if field.name in Edit.__struct_fields__:
            continue
        row = _key_row(field)
        if row in described:
            elsewhere.setdefault(described[row], []).append(_key(field))
        else:
            own.append(field)
            described[row] = f" as in [`{name}`](#{name})"
    yield from _key_table(own)
    if elsewhere:
        place_keys = ", ".join(f"`{key}`" for key in PLACE_KEYS)
        lists = "; ".join(", ".join(keys) + place for place, keys in sorted(elsewhere.items()))
        yield f"Also takes {lists.replace(place_keys, 'the place keys')}.\n"
    for example in operation.examples[: EXAMPLES_SHOWN.get(name, 0)]:
        yield from _example(operation, example)


def _key_table(fields: list[FieldInfo]) -> Iterator[str]:
    """Yield a table of keys with the required ones first, or nothing if there are none."""
    if not fields:
        return
    yield "| Key | Meaning |\n|---|---|"
    yield from map(_key_row, sorted(fields, key=lambda field: not field.required))
    yield ""


def _key_row(field: FieldInfo) -> str:
    meaning = msgspec.json.schema(field.type)["description"]
    value = describe(field.type).replace("a string or a list of strings", "string or list")
    value = value.removeprefix("a ").replace('" or "', '", "')
    return f"| {_key(field)}{'' if value == 'string' else f' ({value})'} | {meaning} |"


def _key(field: FieldInfo) -> str:
    return f"**`{field.name}`**" if field.required else f"`{field.name}`"


def _example(operation: type[Edit], example: Example) -> Iterator[str]:
    """Yield an example's edit, and the diff that it makes."""
    yield f'**{example.title}**\n\n```toml\nop = "{_name(operation)}"\n{_text(example.edit)}\n```\n'
    for path, content in example.payloads.items():
        yield f"With `{path}`:\n\n```\n{_text(content)}\n```\n"
    before, after = (_text(str(code)).splitlines() for code in (example.before, example.after))
    yield "```diff"
    yield from (line.rstrip() for line in list(difflib.unified_diff(before, after, n=99))[3:])
    yield "```\n"


def _audit_rules() -> Iterator[str]:
    """Yield the lines of audit-rules.md."""
    yield RULES_INTRODUCTION
    for rule in RULES:
        yield f"## {rule.name}\n\n**{rule.severity.capitalize()}.** {inspect.getdoc(rule)}\n"


def _name(operation: type[Edit]) -> str:
    return str(operation.__struct_config__.tag)


def _text(block: str) -> str:
    return dedent(block).strip("\n")


if __name__ == "__main__":
    for name, page in pages().items():
        (DOCS / name).write_text(page)
