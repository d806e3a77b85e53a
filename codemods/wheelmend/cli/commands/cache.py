"""`wheelmend cache`: shows or empties the cache."""

from typing import TYPE_CHECKING

import click

from wheelmend.cli.output import say, say_table
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.formats.wording import counted, file_size

if TYPE_CHECKING:
    from wheelmend.workflows.cache import CacheInfo, CacheUsage, PrunedCache


@subcommand("cache", step=HelpSection.OTHER, examples=["wheelmend cache prune --older-than 30"])
@click.argument("action", type=click.Choice(["info", "prune"]))
@click.option(
    "--older-than", type=float, metavar="DAYS", help="Prune only what was not used for this long."
)
def command(action: str, older_than: float | None, printer: Printer) -> None:
    """Show what the download cache holds, or remove what no running command uses."""
    from wheelmend.workflows.cache import cache_info, prune_cache

    if action == "prune":
        pruned = prune_cache(older_than=older_than or 0)
        printer.show(pruned, say_text=_say_pruned)
    elif older_than is None:
        printer.show(cache_info(), say_text=_say_info)
    else:
        raise click.UsageError("--older-than is an option of `cache prune`.")


def _say_info(info: "CacheInfo") -> None:
    say(info.folder)
    rows = [
        ("wheels and sdists", _in_words(info.downloads)),
        ("listings and pieces of wheels", _in_words(info.records)),
        ("unfinished downloads", _in_words(info.partial)),
    ]
    say_table(rows, indent="  ")


def _say_pruned(pruned: "PrunedCache") -> None:
    say(f"Removed {_in_words(pruned.removed)} from {pruned.folder}")
    if pruned.kept.count:
        say(f"Kept {_in_words(pruned.kept)}: in use, recent, or another user's")


def _in_words(usage: "CacheUsage") -> str:
    return f"{counted(usage.count, 'file')} ({file_size(usage.size)})"
