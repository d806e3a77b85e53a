"""Runs one check against one side.

    python -m wheelmend.testing CHECK JOURNAL MODULES [--empty-libraries]

MODULES is a file that lists the package's outermost modules. `--empty-libraries` says that its
large shared libraries are not unpacked. If the check needs them, the run reports that and stops.
"""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from wheelmend.testing import journal
from wheelmend.testing.isolation import OwnModules, on_native_use
from wheelmend.testing.journal import Event, Kind
from wheelmend.testing.package import package_root


def run(check: Path, journal_file: Path, modules: Path, *, empty_libraries: bool) -> None:
    """Run a check file with pytest, and write what happens to the journal."""
    journal.append(journal_file, Event(Kind.STARTED))
    if find_spec("pytest") is None:
        journal.append(journal_file, Event(Kind.MISSING, package="pytest"))
        journal.append(journal_file, Event(Kind.FINISHED))
        return
    import pytest

    from wheelmend.testing.plugin import EventRecorder

    def ask_for_libraries() -> None:
        journal.append(journal_file, Event(Kind.WANTS_LIBRARIES))
        os._exit(0)

    root = package_root()
    own_modules = OwnModules(root, modules.read_text(encoding="utf-8").splitlines())
    sys.path.insert(0, str(check.parent))  # for the check's helper modules
    own_modules.install()
    if empty_libraries:
        on_native_use(root, ask_for_libraries)
    settings = Path("pytest.ini").resolve()  # an empty one, so that pytest looks for no other
    settings.write_text("[pytest]\n")
    options = [f"-c{settings}", f"--rootdir={check.parent}", f"--confcutdir={check.parent}"]
    options += ["--import-mode=importlib", "-pno:cacheprovider", "--tb=short", "--color=no", "-q"]
    options += [f"--basetemp={settings.with_name('tmp')}", "--capture=no"]
    recorder = EventRecorder(journal_file, root, own_modules)
    status = pytest.main([*options, str(check)], plugins=[recorder])
    pytest_failed = status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
    why = "pytest stopped early" if pytest_failed or recorder.interrupted else ""
    journal.append(journal_file, Event(Kind.FINISHED, message=why))


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:4]), empty_libraries="--empty-libraries" in sys.argv[4:])
    sys.stdout.flush()
    os._exit(0)  # a thread that the check left running must not delay the exit
