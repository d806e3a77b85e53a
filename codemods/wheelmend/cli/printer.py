"""Prints a command's result or failure on standard output: as text, JSON or Markdown."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import click

from wheelmend.cli import markdown
from wheelmend.cli.messages import error_json, error_text
from wheelmend.cli.report import patch_json, refusal_of
from wheelmend.errors import WheelmendError

Result = TypeVar("Result")


@dataclass
class Printer:
    """The standard output of one run.

    The JSON document is printed only when the run ends. So there is exactly one, even if the
    command has a result and then fails.

    Attributes:
        wants_json: Whether `--json` was given.
        wants_markdown: Whether `--markdown` was given.
        document: The JSON document so far. A failure adds `error` to it.
        failure_title: The heading of a failure in Markdown.
        has_summary: Whether a Markdown result was printed. It already describes any failure.
    """

    wants_json: bool = False
    wants_markdown: bool = False
    document: dict[str, object] = field(default_factory=dict)
    failure_title: str = "wheelmend failed"
    has_summary: bool = False

    @classmethod
    def for_arguments(cls, arguments: Sequence[str]) -> "Printer":
        """Return a printer for a command line that is not parsed yet, and may be invalid."""
        if "--" in arguments:
            arguments = arguments[: arguments.index("--")]
        return cls(wants_json="--json" in arguments, wants_markdown="--markdown" in arguments)

    def show(
        self,
        result: Result,
        *,
        say_text: Callable[[Result], None],
        as_json: Callable[[Result], Mapping[str, object]],
        as_markdown: Callable[[Result], Iterable[str]] | None = None,
    ) -> None:
        """Show a command's result, using the function for the format that the user chose."""
        if self.wants_json:
            self.document = dict(as_json(result))
        elif self.wants_markdown and as_markdown:
            markdown.say(as_markdown(result))
            self.has_summary = True
        else:
            say_text(result)

    def finish(self) -> None:
        """End the output of a run."""
        if self.wants_json:
            say_json(self.document)

    def fail(self, error: WheelmendError) -> None:
        """End the output of a run that failed."""
        self.show_failure(error)
        self.finish()

    def show_failure(self, error: WheelmendError) -> None:
        """Add a failure to the JSON document, or print it as Markdown."""
        refusal = refusal_of(error)
        patches = refusal.plan.patches if refusal else ()
        if self.wants_json:
            if refusal:
                self.document["patches"] = [patch_json(patch) for patch in patches]
            self.document["error"] = error_json(error)
        elif self.wants_markdown and not self.has_summary:
            problems = [problem for patch in patches for problem in patch.problems]
            text = "\n\n".join(map(error_text, [*problems, error]))
            markdown.say([markdown.heading(self.failure_title, 2), markdown.code_block(text)])


def say_json(document: object) -> None:
    """Print a JSON document."""
    # The same value, in a spelling that a CI log does not read as a command.
    click.echo(re.sub(r"#(?=#(vso)?\[)", r"\\u0023", json.dumps(document, indent=2)))


def say_bytes(content: bytes) -> None:
    """Print bytes exactly, for a program that reads them, such as `git apply`."""
    click.echo(content, nl=False)
