"""`wheelmend find`: shows where a pattern matches in a release."""

from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.options import package_option, source_options, specs_option
from wheelmend.cli.output import say, say_verbatim
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.workflows.find import Matches

_LINES_SHOWN = 6


@subcommand(
    "find",
    step=HelpSection.WRITE,
    examples=[
        "wheelmend find vllm_kunlun 'torch.cuda.synchronize($$$)'",
        "wheelmend find vllm 'assert $X' --file 'vllm/v1/**' --scope 'Scheduler.*'",
    ],
    failure_keys={"matches": []},
)
@click.argument("vendor")
@click.argument("pattern")
@click.option(
    "--file",
    "files",
    metavar="GLOB",
    multiple=True,
    help="Search only these files. May be repeated.  [default: all Python files]",
)
@click.option("--scope", metavar="S", default="", help="Search only this class or function.")
@package_option
@specs_option
@source_options
def command(vendor: str, pattern: str, source: Source, printer: Printer, **options: Any) -> None:
    """Show where a pattern matches in a release, with no patch applied.

    PATTERN is Python code, as in an edit's `match`. Put it in single quotes, so that the shell
    leaves its placeholders alone. A VENDOR without a folder is the name of a package.

    Only files that contain the pattern's words are searched. So a string can be missed if the
    file splits one of its words, or spells it with an escape.

    Exit status: 1 if nothing matches.
    """
    from wheelmend.workflows.find import find

    result = find(vendor, pattern, source, reporter=Terminal(), **options)
    printer.show(result, say_text=_say_text)


def _say_text(result: "Matches") -> None:
    for match in result.matches:
        place = f"{match.file}:{match.line}"
        say_verbatim(f"{place}, {match.scope}" if match.scope else place)
        lines = match.code.split("\n")
        for number, line in enumerate(lines[:_LINES_SHOWN], match.line):
            say_verbatim(f"{number:>5} | {line}")
        if len(lines) > _LINES_SHOWN:
            say("      | ...")
        say()
    count = len(result.matches)
    matches = "1 match" if count == 1 else f"{count:,} matches"
    say(f"{matches} in {result.package} {result.version}")
