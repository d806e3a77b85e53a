"""Follows a page of the manual as a reader would, and compares what its commands print.

- A `console` block holds commands after `$ `, each followed by what it prints. A backslash
  continues a command on the next line. `...` stands for any text.
- What a command prints is its standard output, and its error if it fails. Progress is left out.
- A block with `title="PATH"` is a file that the reader saves.
"""

import doctest
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r'(?ms)^```(\w*)(?: title="(.*?)")?\n(.*?)^```$')
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)")
ERROR = re.compile(r"(?ims)^error: .*")


def blocks(page, language):
    """Return the text of a page's code blocks in one language."""
    return [body for kind, _, body in BLOCK.findall(page.read_text()) if kind == language]


@dataclass
class Reader:
    """Somebody who types the manual's commands, with wheelmend's environment activated."""

    folder: Path

    def follow(self, page):
        """Save the page's files and run its commands, in order. Return the differences."""
        differences = []
        for language, title, body in BLOCK.findall(page.read_text()):
            if title:
                (self.folder / title).write_text(body)
            elif language == "console":
                assert body.startswith("$ "), f"no command in:\n{body}"
                for command, shown in COMMAND.findall(body):
                    differences += self._compare(command, shown)
        return differences

    def _compare(self, command, shown):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ").strip()
            return []
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        failed = result.returncode != 0
        printed = result.stdout
        if failed:
            printed += "".join(ERROR.findall(result.stderr))
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        is_same = doctest.OutputChecker().check_output(shown, printed, flags)
        if is_same and failed == bool(ERROR.search(shown)):
            return []
        return [
            f"$ {command}--- the page shows\n{shown}"
            f"--- it exits with {result.returncode} and prints\n{result.stdout}"
            f"--- and on standard error\n{result.stderr}"
        ]
