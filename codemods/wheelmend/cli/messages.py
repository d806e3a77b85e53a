"""Words an error from its fields, for people and as JSON."""

from wheelmend.cli.lines import escaped
from wheelmend.cli.output import say, say_block, say_labelled, say_verbatim
from wheelmend.errors import WheelmendError

_LONG_PLACE = 100  # After a place with more characters, the problem gets a line of its own.


def say_error(error: WheelmendError, *, label: str = "error") -> None:
    """Print an error on standard error: the place and the problem, details, and the next step."""
    first, *others = _headline(error)
    say_labelled(f"{label}:", first, colour="red", err=True)
    for line in others:
        say(line, err=True)
    say_block(error.details, indent="  ", err=True)
    if error.hint:
        say_labelled("  next:", error.hint, err=True)
    if error.command:
        say_verbatim(f"    {error.command}", err=True)


def error_text(error: WheelmendError) -> str:
    """Return an error as plain text, to quote in a report."""
    parts = [*map(escaped, _headline(error)), error.details, escaped(error.hint)]
    parts.append(escaped(error.command or ""))
    return "\n".join(filter(None, parts))


def error_json(error: WheelmendError) -> dict[str, object]:
    """Return the `error` object of `--json`. A field that is not known is None."""
    return {
        "kind": str(error.kind),
        "where": error.where,
        "what": error.what,
        "details": error.details,
        "hint": error.hint,
        "command": error.command,
        "subject": error.subject or None,
        **error.place,
    }


def _headline(error: WheelmendError) -> list[str]:
    """Return the place and the problem, in one line or two."""
    parts = [error.where_in_spec, error.subject, *_place_in_package(error)]
    place = ", ".join(filter(None, parts))
    if not place:
        return [error.what]
    if len(place) > _LONG_PLACE:
        return [f"{place}:", f"  {error.what}"]
    return [f"{place}: {error.what}"]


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
