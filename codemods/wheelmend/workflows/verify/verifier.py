"""Writes the standalone verifier, wheelmend_verify.py, into a folder."""

import re
from contextlib import suppress
from pathlib import Path

from wheelmend.wheels.staging import staging_folder, writing_to

VERIFIER = "wheelmend_verify.py"

# The modules of `script`, each after those that it imports.
_PARTS = (
    *("expected", "report", "lookup", "imports", "after"),
    *("versions", "current", "before", "constraints", "install", "main"),
)
_NEEDLESS_IMPORT = re.compile(r"(?m)^from (__future__|wheelmend\S+) import (\([^)]*\)|.*)\n")
_START = '''\
"""Checks that this Python would import the files of a wheel that wheelmend built.

Run it with the Python, the variables and the working directory of the service. It needs only the
standard library of Python 3.8 or later, and imports nothing from the wheel. Only --install and
--keep-constraints change anything.
Exit status: 0 verified, 1 not verified, 2 a wheel cannot be read.
"""

from __future__ import annotations
'''
_END = """\
if __name__ == "__main__":
    sys.exit(main())
"""


def write_verifier(out: Path) -> Path:
    """Write the script into `out` atomically, and return its path."""
    script = _join_parts().encode()
    target = out / VERIFIER
    with suppress(OSError):
        if target.read_bytes() == script:
            return target
    with staging_folder(out) as staging, writing_to(out):
        (staging / VERIFIER).write_bytes(script)
        return (staging / VERIFIER).replace(target)


def _join_parts() -> str:
    """Return the script's source. It is one file, so that it is easy to copy into an image."""
    folder = Path(__file__).with_name("script")
    parts = [(folder / f"{name}.py").read_text(encoding="utf-8") for name in _PARTS]
    return "\n\n".join([_START, *(_NEEDLESS_IMPORT.sub("", part) for part in parts), _END])
