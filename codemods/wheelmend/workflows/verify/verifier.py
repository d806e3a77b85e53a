"""Puts the check that needs only the standard library beside the wheels."""

from contextlib import suppress
from pathlib import Path

from wheelmend.wheels.staging import staging_folder, writing_to

VERIFIER = "wheelmend_verify.py"


def write_verifier(out: Path) -> Path:
    """Write the script into `out`, whole or not at all, and return its path."""
    script, target = Path(__file__).with_name(VERIFIER).read_bytes(), out / VERIFIER
    with suppress(OSError):
        if target.read_bytes() == script:
            return target
    with staging_folder(out) as staging, writing_to(out):
        (staging / VERIFIER).write_bytes(script)
        return (staging / VERIFIER).replace(target)
