"""`wheelmend scaffold`: writes the start of a check."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelmend.cli.options import vendor_options
from wheelmend.cli.output import say
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor


@subcommand("scaffold", step=HelpSection.WRITE, examples=["wheelmend scaffold vllm_kunlun my_fix"])
@vendor_options
@click.argument("patch_id")
def command(vendor: "Vendor", patch_id: str, printer: Printer) -> None:
    """Write the start of a check for a patch."""
    from wheelmend.workflows.scaffold import scaffold_check

    path = scaffold_check(vendor, patch_id)
    printer.show(path, say_text=partial(_say_text, vendor=vendor), document={"check": path})


def _say_text(path: Path, vendor: "Vendor") -> None:
    say(f"Wrote {path}")
    source = "" if vendor.settings.default_version else " --from SOURCE"
    test = f"wheelmend test {vendor.name}{source}"
    say(f"Replace its last line with a test of the defect, and run `{test}`.")
    say("Until then it fails, and no wheel is built.")
