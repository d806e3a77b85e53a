"""The decorator that defines a command, with its `--json`, `--markdown` and `--help`."""

from collections.abc import Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any

import click

from wheelmend.cli.printer import Printer

VENDOR_HELP = (
    "VENDOR names a vendor folder: a folder in vendor_specs/ with the patches for one package, "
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


class Subcommand(click.Command):
    """A command whose function passes its result to `printer.show`. To fail, it raises.

    Args:
        step: Where `wheelmend --help` lists the command.
        examples: Whole command lines for its `--help`, each of at most 76 characters.
        failure_keys: What the JSON document holds beside `error` if there is no result.
    """

    def __init__(
        self,
        name: str,
        *,
        step: HelpSection,
        examples: Sequence[str],
        has_markdown: bool = False,
        failure_keys: Mapping[str, object] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(name, **settings)
        self.step = step
        self.examples = examples
        self._has_markdown = has_markdown
        self._failure_keys = failure_keys or {}
        self.params.append(_format_option("json", "Print the result, or the error, as JSON."))
        if has_markdown:
            self.params.append(_format_option("markdown", "Print the result as Markdown."))

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        if any("VENDOR" in piece for piece in self.collect_usage_pieces(ctx)):
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_text(VENDOR_HELP)
        write_examples(formatter, self.examples)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        printer = ctx.ensure_object(Printer)
        printer.document = dict(self._failure_keys)
        printer.failure_title = f"wheelmend {self.name} failed"
        if not self._has_markdown:
            printer.wants_markdown = False
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        printer = ctx.ensure_object(Printer)
        printer.wants_json = ctx.params.pop("json")
        printer.wants_markdown = ctx.params.pop("markdown", False)
        if printer.wants_json and printer.wants_markdown:
            ctx.fail("--json and --markdown exclude each other.")
        ctx.params["printer"] = printer
        super().invoke(ctx)


subcommand = partial(click.command, cls=Subcommand)
"""Makes a function the command of its module's name."""


def _format_option(name: str, help_text: str) -> click.Option:
    return click.Option([f"--{name}"], is_flag=True, help=help_text)


def write_examples(formatter: click.HelpFormatter, examples: Sequence[str]) -> None:
    """Write command lines as they are, so that they can be copied."""
    with formatter.section("Example" if len(examples) == 1 else "Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")
