"""`wheelmend show`: prints a mended wheel's patches and their diff."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli.documents import fields_of
from wheelmend.cli.output import one_line, say, say_diff
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.wheels.provenance import PatchEntry
    from wheelmend.workflows.show import WheelChanges


@subcommand("show", step=HelpSection.REVIEW, examples=["wheelmend show dist/vllm_kunlun-*.whl"])
@click.argument("wheel", type=click.Path(path_type=Path))
def command(wheel: Path, printer: Printer) -> None:
    """Print a fixed wheel's patches and their diff.

    It needs only the wheel: no specs, and no index. It checks the hashes first, as `verify` does.
    The diff does not have the `before_build` edits.
    """
    from wheelmend.workflows.show import show

    changes = show(wheel)
    patches = [
        fields_of(patch, but=["paths"]) | {"files": patch.paths} for patch in changes.patches
    ]
    printer.show(changes, say_text=_say_text, document=fields_of(changes) | {"patches": patches})


def _say_text(changes: "WheelChanges") -> None:
    say(f"{changes.package} {changes.version}")
    say(f"Mended from {changes.upstream_filename}")
    say(f"with SHA-256 {changes.upstream_sha256}\n")
    for patch in changes.patches:
        _say_patch(patch)
    say_diff(changes.diff)


def _say_patch(patch: "PatchEntry") -> None:
    say(one_line(f"{patch.id}: {patch.outcome}"))
    say(f"  {one_line(patch.summary)}")
    if patch.reason:
        say(f"  reason: {one_line(patch.reason)}")
    about_upstream = ", ".join(filter(None, [patch.status, patch.upstream]))
    if about_upstream:
        say(f"  upstream: {one_line(about_upstream)}")
    for path in patch.paths:
        say(f"  file: {one_line(path)}")
    if patch.outcome == "applied" and not patch.paths:
        say("  Its edits were made before the build, so the diff does not show them.")
    say()
