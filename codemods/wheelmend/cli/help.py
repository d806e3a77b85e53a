"""Lays out `--help`: the commands by step, what VENDOR means, and examples."""

from collections.abc import Iterable, Sequence
from enum import Enum

import click

VENDOR_HELP = (
    "VENDOR is the name of a folder in vendor_specs/ that holds the patches for one package, "
    "such as vllm_kunlun. `wheelmend list` shows them."
)


class HelpSection(Enum):
    """A step in the life of a fix. Its value is the heading of its commands."""

    SET_UP = "Set up a repository"
    FIND = "Find what is broken"
    WRITE = "Write the fix"
    SHIP = "Prove and ship it"
    FOLLOW = "Watch new releases, and move to one"
    REVIEW = "Review it, or send it upstream"
    OTHER = "Other commands"


def write_commands(
    formatter: click.HelpFormatter, commands: Iterable[tuple[HelpSection, click.Command]]
) -> None:
    """Write each step with its commands, and the first sentence of each command's help."""
    rows: dict[HelpSection, list[tuple[str, str]]] = {step: [] for step in HelpSection}
    for step, command in commands:
        # Names of one width line up the sentences of all steps.
        rows[step].append((f"{command.name:8}", command.get_short_help_str(limit=200)))
    for step, step_rows in rows.items():
        with formatter.section(step.value):
            formatter.write_dl(step_rows)


def write_examples(formatter: click.HelpFormatter, examples: Sequence[str]) -> None:
    """Write command lines as they are, so that they can be copied."""
    with formatter.section("Example" if len(examples) == 1 else "Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")
