"""Writes the standalone verifier, wheelmend_verify.py, into a folder."""

from contextlib import suppress
from pathlib import Path

from wheelmend.wheels.staging import staging_folder, writing_to

VERIFIER = "wheelmend_verify.py"


def write_verifier(out: Path) -> Path:
    """Write the script into `out` atomically, and return its path."""
    script = Path(__file__).with_name(VERIFIER).read_bytes()
    target = out / VERIFIER
    with suppress(OSError):
        if target.read_bytes() == script:
            return target
    with staging_folder(out) as staging, writing_to(out):
        (staging / VERIFIER).write_bytes(script)
        return (staging / VERIFIER).replace(target)
