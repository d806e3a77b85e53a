"""Runs one check against one side: `python -m wheelmend.testing CHECK JOURNAL MODULES [--hollow]`.

MODULES is a file that lists the package's outermost modules. `--hollow` says that its large shared
libraries are not unpacked, so that the run must stop and ask if it comes to need them.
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


def run(check: Path, events: Path, modules: Path, *, hollow: bool) -> None:
    journal.append(events, Event(Kind.STARTED))
    if find_spec("pytest") is None:
        journal.append(events, Event(Kind.MISSING, package="pytest"))
        journal.append(events, Event(Kind.FINISHED))
        return
    import pytest

    from wheelmend.testing.plugin import EventRecorder

    def ask_for_libraries() -> None:
        journal.append(events, Event(Kind.WANTS_LIBRARIES))
        os._exit(0)

    root = package_root()
    own = OwnModules(root, modules.read_text(encoding="utf-8").splitlines())
    sys.path.insert(0, str(check.parent))  # for the check's helper modules
    own.install()
    if hollow:
        on_native_use(root, ask_for_libraries)
    settings = Path("pytest.ini").resolve()  # an empty one, so that pytest looks for no other
    settings.write_text("[pytest]\n")
    options = [f"-c{settings}", f"--rootdir={check.parent}", f"--confcutdir={check.parent}"]
    options += ["--import-mode=importlib", "-pno:cacheprovider", "--tb=short", "--color=no", "-q"]
    options += [f"--basetemp={settings.with_name('tmp')}", "--capture=no"]
    journalist = EventRecorder(events, root, own)
    status = pytest.main([*options, str(check)], plugins=[journalist])
    broke = status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
    why = "pytest stopped early" if broke or journalist.interrupted else ""
    journal.append(events, Event(Kind.FINISHED, message=why))


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:4]), hollow="--hollow" in sys.argv[4:])
    sys.stdout.flush()
    os._exit(0)  # a thread that the check left running must not hold the verdict up
