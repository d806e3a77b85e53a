"""`wheelmend schema`: prints the JSON Schema of spec files."""

from wheelmend.cli.documents import say_json
from wheelmend.cli.printer import Printer
from wheelmend.cli.subcommand import HelpSection, subcommand


@subcommand("schema", step=HelpSection.OTHER, examples=["wheelmend schema > schema.json"])
def command(printer: Printer) -> None:
    """Print the JSON Schema of spec files, for editors."""
    from wheelmend.spec.schema import json_schema

    schema = json_schema()
    printer.show(schema, say_text=say_json, document=schema)
