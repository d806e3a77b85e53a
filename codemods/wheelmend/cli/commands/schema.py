"""`wheelmend schema`: prints the JSON Schema of spec files."""

from wheelmend.cli.help import HelpSection
from wheelmend.cli.printer import Printer, say_json
from wheelmend.cli.subcommand import subcommand


@subcommand("schema", step=HelpSection.OTHER, examples=["wheelmend schema > schema.json"])
def command(printer: Printer) -> None:
    """Print the JSON Schema of spec files, for editors."""
    from wheelmend.spec.schema import json_schema

    printer.show(json_schema(), say_text=say_json, as_json=dict)
