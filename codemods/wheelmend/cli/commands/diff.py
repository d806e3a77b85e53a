"""`wheelmend diff`: prints the changes as a unified diff, or as mails."""

from typing import TYPE_CHECKING

import click

from wheelmend.cli.documents import fields_of
from wheelmend.cli.options import only_option, source_options, vendor_options
from wheelmend.cli.output import say_diff
from wheelmend.cli.printer import Printer
from wheelmend.cli.progress import Terminal
from wheelmend.cli.subcommand import HelpSection, subcommand
from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor


@subcommand(
    "diff",
    step=HelpSection.REVIEW,
    examples=["wheelmend diff vllm_kunlun", "wheelmend diff vllm_kunlun --mail > fixes.mbox"],
)
@vendor_options
@only_option
@click.option("--mail", is_flag=True, help="Print a mail for each patch, for `git am`.")
@click.option(
    "--prefix",
    metavar="DIR",
    default="",
    help="With --mail: the package's folder in upstream's repository, such as src/acme, "
    "or the folder above it.",
)
@source_options
def command(vendor: "Vendor", mail: bool, prefix: str, source: Source, printer: Printer) -> None:
    """Print the changes as a unified diff.

    Apply it to upstream's unzipped wheel with `git apply` or `patch -p1`. Only git can apply
    changes of binary files.

    With --mail, each patch's `summary` is a subject, and your git settings give the author.
    The date is fixed, so use `git am --ignore-date`. Changes to `.dist-info` and data folders,
    and `before_build` edits, are left out with a warning.
    """
    from wheelmend.workflows.diff import diff
    from wheelmend.workflows.mail import diff_as_mail

    if mail:
        mailbox = diff_as_mail(vendor, source, prefix=prefix, reporter=Terminal())
        mails = [
            fields_of(sent, but=["content"]) | {"mail": sent.content} for sent in mailbox.mails
        ]
        document = {"diff": mailbox.content, "mails": mails, "left_out": mailbox.left_out}
        printer.show(mailbox.content, say_text=say_diff, document=document)
    elif prefix:
        raise click.UsageError("--prefix needs --mail.")
    else:
        changes = diff(vendor, source, reporter=Terminal())
        printer.show(changes, say_text=say_diff, document={"diff": changes})
