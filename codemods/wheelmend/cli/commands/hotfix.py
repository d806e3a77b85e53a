"""`wheelmend hotfix`: copies the fixed files into a container."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.documents import NO_WHEEL, fields_of, patches_json
from wheelmend.cli.options import (
    check_python_option,
    no_test_option,
    require_checks_option,
    vendor_options,
)
from wheelmend.cli.output import say, say_list
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import say_outcomes
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.hotfix import Hotfix, UndoneHotfix

_RESTART = "Restart the service: a running process keeps the code that it has loaded."


@subcommand(
    "hotfix",
    step=HelpSection.SHIP,
    examples=[
        "wheelmend hotfix vllm_kunlun --container serving",
        "wheelmend hotfix vllm_kunlun --container serving --undo",
    ],
    failure_keys=NO_WHEEL,
)
@vendor_options
@click.option("--container", required=True, metavar="NAME", help="Running, paused or stopped.")
@click.option("--undo", is_flag=True, help="Restore the files that the hotfix replaced.")
@click.option("--site-dir", metavar="DIR", help="The site folder inside the container.")
@click.option("--skip", metavar="PATCH", multiple=True, help="Leave this patch out.")
@click.option(
    "--allow",
    type=click.Choice(["mount", "shadow"]),
    multiple=True,
    help="Go on though the files are mounted, or another copy may be imported first.",
)
@no_test_option
@require_checks_option
@check_python_option
def command(vendor: "Vendor", container: str, undo: bool, printer: Printer, **options: Any) -> None:
    """Copy the fixed files into a container that cannot wait for a rebuild."""
    from wheelmend.workflows.hotfix import LeftoversError, hotfix, undo_hotfix

    if undo:
        more = {"container": container, "restart_needed": True}
        try:
            undone = undo_hotfix(vendor, container, reporter=Terminal())
        except LeftoversError as error:
            printer.document = fields_of(error.undone) | more
            raise
        document = fields_of(undone) | more
        printer.show(undone, say_text=partial(_say_undone, container=container), document=document)
        return
    result = hotfix(vendor, container, reporter=Terminal(), **options)
    document = fields_of(result, but=["plan", "checks"]) | {
        "container": container,
        "patches": patches_json(result.plan, result.checks),
        "restart_needed": bool(result.files),
    }
    printer.show(result, say_text=partial(_say_applied, container=container), document=document)


def _say_applied(result: "Hotfix", container: str) -> None:
    say(f"{result.package} {result.version} in {container}")
    say_outcomes(result.plan, result.checks)
    if result.left_out:
        say(f"\nLeft for the wheel: {', '.join(result.left_out)}")
        say("Dropping a requirement or a command takes an installer, and changes no running code.")
    if not result.files:
        say("\nThe hotfix is already applied. Nothing was changed.")
        return
    say_list("\nCopied in, and read back with the same SHA-256:", result.files)
    say(f"The originals are in the container's {result.backup}; `--undo` restores them.")
    say(f"\n{_RESTART}")
    say("A new container from the same image will not have the fix.")


def _say_undone(result: "UndoneHotfix", container: str) -> None:
    say(f"Undid {', '.join(result.patches)} in {container}. Restored, and read back:")
    for path in result.restored:
        say(f"  {path}")
    say(f"\n{_RESTART}")
