"""Runs ty on packages that are held in memory, apart from the user's environment and settings."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ty import find_ty_bin

from wheelmend.analysis.packages import Package
from wheelmend.auditing.comparison import Code, Diagnostic
from wheelmend.disk import scratch_folder, writing_to
from wheelmend.errors import InputError
from wheelmend.formats.paths import installed_path
from wheelmend.formats.text import to_text

_ANY_NAME = b"def __getattr__(name: str): ...\n"  # the stub of a compiled module
_OLDEST_MINOR = 7
_SETTINGS = """\
[environment]
root = ["code"]
python = "environment"
python-version = "3.{minor}"
python-platform = "linux"
[src]
include = {include}
respect-ignore-files = false
[analysis]
respect-type-ignore-comments = false
"""


def type_check(code: Code, python_version: str | None = None) -> list[Diagnostic]:
    """Return what ty says about the checked files, on a Python such as "3.12" or else this one."""
    minor = int(python_version.split(".")[1]) if python_version else sys.version_info.minor
    minor = max(minor, _OLDEST_MINOR)
    paths = {installed_path(module.path): module.path for module in code.checked}
    if not paths:
        return []
    with scratch_folder() as scratch, writing_to(scratch):
        folder = scratch.resolve()
        _write_modules([code.package], folder / "code")
        _write_modules(code.dependencies, folder / f"environment/lib/python3.{minor}/site-packages")
        include = json.dumps([f"code/{path}" for path in paths], ensure_ascii=False)
        (folder / "ty.toml").write_text(_SETTINGS.format(minor=minor, include=include), "utf-8")
        results = _run_ty(folder)
    diagnostics = []
    for result in results:
        place = result["locations"][0]["physicalLocation"]
        file = Path(unquote(urlsplit(place["artifactLocation"]["uri"]).path))
        path, region = paths[file.relative_to(folder / "code").as_posix()], place["region"]
        start, end = ((region[f"{at}Line"], region[f"{at}Column"]) for at in ("start", "end"))
        diagnostics.append(
            Diagnostic(result["ruleId"], path, start, end, result["message"]["text"])
        )
    return diagnostics


def _write_modules(packages: Iterable[Package], folder: Path) -> None:
    """Write each module under its own name, so that nothing lands outside the folder."""
    folder.mkdir(parents=True)
    for package in packages:
        for module in package.modules.values():
            stem = folder.joinpath(*module.name.split("."), "__init__" if module.is_folder else "")
            stem.parent.mkdir(parents=True, exist_ok=True)
            if module.path.endswith(".py"):
                stem.with_suffix(".py").write_bytes(module.source)
            elif module.path:
                is_stub = module.path.endswith(".pyi")
                stub = package.files[module.path] if is_stub else _ANY_NAME
                stem.with_suffix(".pyi").write_bytes(stub)


def _run_ty(folder: Path) -> list[dict[str, Any]]:
    options = ["--config-file=ty.toml", "--output-format=sarif", "--exit-zero", "--no-progress"]
    hint = "Install wheelmend again, with its dependencies."
    try:
        ty = subprocess.run(
            [find_ty_bin(), "check", *options], cwd=folder, env={}, capture_output=True
        )
    except OSError as error:
        raise InputError("ty cannot be run", details=str(error), hint=hint) from None
    if ty.returncode:
        hint = "Check --python-version, or upgrade ty."
        raise InputError("ty failed", details=to_text(ty.stderr).strip(), hint=hint)
    results: list[dict[str, Any]] = json.loads(ty.stdout)["runs"][0]["results"]
    return results
