"""`wheelmend schema`."""

import click

from wheelmend.cli.output import say_json


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of spec files, for editors."""
    from wheelmend.spec.schema import json_schema

    say_json(json_schema())
