"""Write the vendor folders that the jobs build."""

import subprocess
import tempfile
from pathlib import Path

from .timing import BIN, Contender

WHEELMEND = BIN / "wheelmend"


def package_of(wheel: Path) -> str:
    """Return the package's name, which is also its vendor's."""
    return wheel.name.partition("-")[0]


def new_specs(work: Path, wheel: Path, settings: str = "") -> Path:
    """Return a new folder with one vendor, which pins the wheel and has no patch yet."""
    name, specs = package_of(wheel), Path(tempfile.mkdtemp(dir=work))
    (specs / name).mkdir()
    (specs / name / "vendor.toml").write_text(f'format = 2\npackage = "{name}"\n{settings}')
    pin = [str(WHEELMEND), "pin", name, "--specs", str(specs), "--from", str(wheel)]
    subprocess.run(pin, check=True, capture_output=True)
    return specs


def specs_with(edits: str, work: Path, wheel: Path) -> Path:
    """Return a new folder with one vendor, which pins the wheel and has these edits."""
    specs = new_specs(work, wheel)
    patch = f'summary = "A fix."\nversions = ">=0"\n{edits}'
    (specs / package_of(wheel) / "fix.toml").write_text(patch)
    return specs


def building(specs: Path, wheel: Path) -> Contender:
    """Return the command that builds the wheel with the patches in `specs`."""
    source = ["--specs", str(specs), "--from", str(wheel)]
    return Contender([[WHEELMEND, "build", package_of(wheel), *source, "--no-test", "--out", "."]])


def capturing(diff: Path, work: Path, wheel: Path, settings: str = "") -> Contender:
    """Return the command that captures a diff, and writes the patch into the output folder."""
    source = ["--specs", ".", "--from", str(wheel)]
    command = [str(WHEELMEND), "capture", package_of(wheel), "fix", *source, "--diff", str(diff)]
    return Contender(
        [[*command, "--summary", "A fix."]], starts_from=new_specs(work, wheel, settings)
    )


def importing(diffs: list[Path], work: Path, wheel: Path) -> Contender:
    """Return the command that imports diffs, and writes the patches into the output folder."""
    source = ["--specs", ".", "--from", str(wheel)]
    command = [str(WHEELMEND), "import", package_of(wheel), *map(str, diffs), *source]
    return Contender([command], starts_from=new_specs(work, wheel))


def rebasing(specs: Path, base: Path, release: Path) -> Contender:
    """Return the command that moves a copy of the patches in `specs` to another release."""
    sources = ["--specs", ".", "--base-from", str(base), "--from", str(release)]
    return Contender([[WHEELMEND, "rebase", package_of(base), *sources]], starts_from=specs)
