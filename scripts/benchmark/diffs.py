"""Write the diffs that the jobs apply and capture."""

from collections.abc import Iterable
from difflib import unified_diff
from pathlib import Path
from zipfile import ZipFile


def write_diff(path: Path, files: Iterable[tuple[str, str, str]]) -> Path:
    """Write the diff of files that are given as (name, old, new), and return its path."""
    with path.open("w", encoding="utf-8") as diff:
        for name, old, new in files:
            lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
            diff.writelines(unified_diff(*lines, f"a/{name}", f"b/{name}"))
    return path


def changed_modules(first: Path, second: Path) -> Iterable[tuple[str, str, str]]:
    """Yield (name, old, new) for each Python file that is in both wheels and differs."""
    with ZipFile(first) as old, ZipFile(second) as new:
        for name in sorted(set(old.namelist()) & set(new.namelist())):
            if name.endswith(".py") and old.getinfo(name).CRC != new.getinfo(name).CRC:
                yield name, old.read(name).decode(), new.read(name).decode()
