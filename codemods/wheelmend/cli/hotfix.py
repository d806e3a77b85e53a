"""`wheelmend hotfix`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from wheelmend.cli.options import json_option, vendor_options
from wheelmend.cli.output import Terminal, say, say_json
from wheelmend.cli.report import checked_patches_json, refusals_as_json, say_outcomes

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.hotfix.run import Hotfix, UndoneHotfix

_RESTART = "Restart the service: a running process keeps the code that it has loaded."


@click.command("hotfix")
@vendor_options
@click.option("--container", required=True, metavar="NAME", help="Running, paused or stopped.")
@click.option("--undo", is_flag=True, help="Restore the files that the hotfix replaced.")
@click.option("--site-dir", metavar="DIR", help="The site folder inside the container.")
@click.option("--skip", metavar="PATCH", multiple=True, help="Leave this patch out.")
@click.option("--no-test", is_flag=True, help="Do not run the patches' checks.")
@click.option("--python", metavar="EXE", help="Run the checks under this interpreter.")
@json_option
def command(
    vendor: "Vendor",
    container: str,
    undo: bool,
    site_dir: str | None,
    skip: tuple[str, ...],
    no_test: bool,
    python: str | None,
    as_json: bool,
) -> None:
    """Copy the fixed files into a container that cannot wait for a rebuild."""
    from wheelmend.workflows.hotfix.run import hotfix, undo_hotfix

    if undo:
        _report_undone(undo_hotfix(vendor, container, reporter=Terminal()), container, as_json)
        return
    with refusals_as_json(as_json):
        result = hotfix(
            vendor,
            container,
            site_dir=site_dir,
            skip=skip,
            test=not no_test,
            python=python,
            reporter=Terminal(),
        )
    if as_json:
        say_json(_as_json(result, container))
    else:
        _report(result, container)


def _report(result: "Hotfix", container: str) -> None:
    say(f"{result.package} {result.version} in {container}")
    say_outcomes(result.plan, result.checks)
    if result.left_out:
        say(f"\nLeft for the wheel: {', '.join(result.left_out)}")
        say("Dropping a requirement or a command takes an installer, and changes no running code.")
    if not result.files:
        say("\nThe hotfix is already applied. Nothing was changed.")
        return
    say("\nCopied in, and read back with the same SHA-256:")
    for path in result.files:
        say(f"  {path}")
    say(f"The originals are in the container's {result.backup}; `--undo` restores them.")
    say(f"\n{_RESTART}\nA new container from the same image will not have the fix.")


def _report_undone(result: "UndoneHotfix", container: str, as_json: bool) -> None:
    if as_json:
        say_json({"container": container, **asdict(result), "restart_needed": True})
        return
    say(f"Undid {', '.join(result.patches)} in {container}. Restored, and read back:")
    for path in result.restored:
        say(f"  {path}")
    say(f"\n{_RESTART}")


def _as_json(result: "Hotfix", container: str) -> dict[str, object]:
    return {
        "container": container,
        "package": result.package,
        "version": str(result.version),
        "patches": checked_patches_json(result.plan, result.checks),
        "left_out": result.left_out,
        "files": result.files,
        "backup": result.backup,
        "restart_needed": bool(result.files),
    }
