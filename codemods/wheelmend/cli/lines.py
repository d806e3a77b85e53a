"""Makes text safe to print, and wraps it to the width of a terminal."""

import re

# GitHub's log reads `::name::` as a command at the start of a line, and `##[name]` anywhere.
_LOG_COMMAND = re.compile(r"^\s*(?=::)|##(?:vso)?(?=\[)")
_PROGRAMS = "wheelmend|pip|uv|python3?|make|git|docker|podman|buildah"
# A command stands in backticks, or indented on a line of its own.
_COMMAND = re.compile(rf"(`|\s+)(?:{_PROGRAMS}) ")
_WORD = re.compile(r" *(?:`[^`]*`|[^ ])+")
_SHELL_WORD = re.compile(r""" *(?:#.*|(?:'[^']*'|"[^"]*"|[^ ])+)""")
_PLAIN_WORD = re.compile(r" *[^ ]+")
_CONTINUATION = " \\"


def escaped(text: object) -> str:
    """Return text with its line breaks and other control characters escaped.

    Text from a spec or a package then cannot start a line, or send commands to the terminal.
    """
    return "".join(map(_escape_control_character, str(text)))


def _escape_control_character(char: str) -> str:
    if char.isprintable() or char == "\t":
        return char
    return char.encode("unicode_escape").decode()


def disarmed(line: str) -> str:
    """Return a line with a backslash in whatever a CI log would read as a command."""
    return _LOG_COMMAND.sub(r"\g<0>\\", line)


def wrapped(line: str, width: int, *, indent: int) -> list[str]:
    """Return a line broken at spaces. A word that is wider than `width` stays whole.

    A command is broken with a backslash, so that it can still be copied into a shell.
    `indent` is the indentation of all lines but the first.
    """
    if len(line) <= width:
        return [line]
    if line.startswith(" ") and _COMMAND.match(line):
        return _wrapped_command(line, width, indent)
    words = []
    for word in _WORD.findall(line):
        if len(word) + indent <= width:
            words.append(word)
        elif _COMMAND.match(word.lstrip()):
            words.append("\n".join(_wrapped_command(" " * indent + word.lstrip(), width, indent)))
        else:
            words += _PLAIN_WORD.findall(word)
    return "\n".join(_filled(words, width, indent)).split("\n")


def _wrapped_command(command: str, width: int, indent: int) -> list[str]:
    *lines, last = _filled(_SHELL_WORD.findall(command), width - len(_CONTINUATION), indent)
    return [*(line + _CONTINUATION for line in lines), last]


def _filled(words: list[str], width: int, indent: int) -> list[str]:
    """Return lines that hold as many words as fit. Each word begins with the spaces before it."""
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) <= width:
            lines[-1] += word
            continue
        bare = word.lstrip()
        fits_only_unindented = len(bare) <= width < len(bare) + indent
        lines.append(bare if fits_only_unindented else " " * indent + bare)
    return lines
