"""Words an error from its fields, for people and as JSON."""

import click

from wheelmend.cli.output import as_text, say
from wheelmend.errors import WheelmendError

_LONG_PLACE = 100  # After a place with more characters, the problem gets a line of its own.


def say_error(error: WheelmendError, *, label: str = "error") -> None:
    """Print an error on standard error: the place and the problem, details, and the next step."""
    styled_label = click.style(f"{label}:", fg="red", bold=True)
    click.echo(f"{styled_label} {as_text(_headline(error))}", err=True)
    for line in error.details.splitlines():
        say(f"  {line}", err=True)
    if error.hint:
        click.echo(f"  {click.style('next:', bold=True)} {as_text(error.hint)}", err=True)


def error_text(error: WheelmendError) -> str:
    """Return an error as plain text, to quote in a report."""
    return "\n".join(filter(None, [_headline(error), error.details, error.hint]))


def error_json(error: WheelmendError) -> dict[str, object]:
    """Return the `error` object of `--json`. A field that is not known is None."""
    return {
        "kind": str(error.kind),
        "where": error.where,
        "what": error.what,
        "details": error.details,
        "hint": error.hint,
        "subject": error.subject or None,
        **error.place,
    }


def _headline(error: WheelmendError) -> str:
    """Return the place and the problem."""
    parts = [error.where_in_spec, error.subject, *_place_in_package(error)]
    place = ", ".join(filter(None, parts))
    if not place:
        return error.what
    if len(place) > _LONG_PLACE:
        return f"{place}:\n  {error.what}"
    return f"{place}: {error.what}"


def _place_in_package(error: WheelmendError) -> list[str]:
    """Return the file, the line and the scope, as far as they are known."""
    parts = []
    if error.path and error.line:
        parts.append(f"{error.path}:{error.line}")
    elif error.path:
        parts.append(error.path)
    elif error.line:
        parts.append(f"line {error.line}")
    if error.scope:
        parts.append(error.scope)
    return parts
