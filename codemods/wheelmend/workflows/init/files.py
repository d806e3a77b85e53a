"""Reads the templates, and writes new files without ever replacing one."""

import os
from pathlib import Path, PurePosixPath

# wheelmend's own repository has the same copies of these.
BUILD_FILES = (
    "Makefile",
    "Dockerfile",
    ".ci/jobs.mk",
    ".ci/outputs.py",
    ".github/workflows/wheels.yml",
)
SETTINGS_FILES = (".dockerignore", ".gitignore", ".taplo.toml")


def template_for(path: str) -> bytes:
    """Return the contents of one of BUILD_FILES or SETTINGS_FILES."""
    name = PurePosixPath(path).name.removeprefix(".")
    return (Path(__file__).with_name("templates") / f"{name}.in").read_bytes()


def write_new(path: Path, content: bytes, *, executable: bool = False) -> bool:
    """Write a file unless something has that name, and return whether it was written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        mode = 0o777 if executable else 0o666
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        return False
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
    except BaseException:
        path.unlink()  # A second run would keep half a file.
        raise
    return True
