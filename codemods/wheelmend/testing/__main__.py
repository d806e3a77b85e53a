"""Runs one check against one side.

    python -m wheelmend.testing CHECK JOURNAL MODULES [OPTIONS] [PYTEST_OPTIONS]

MODULES is a file that lists the package's outermost modules. `--empty-libraries` says that its
large shared libraries are not unpacked. `--lent-pytest DIR` names a folder that holds pytest.
If the check needs those libraries, or there is no pytest, the run reports that and stops.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from wheelmend.testing import journal
from wheelmend.testing.isolation import OwnModules, import_lent_pytest, on_native_use
from wheelmend.testing.journal import Event, Kind
from wheelmend.testing.package import package_root


def run(
    check: Path,
    journal_file: Path,
    modules: Path,
    *,
    empty_libraries: bool,
    lent_pytest: Path | None,
    pytest_options: list[str],
) -> None:
    """Run a check file with pytest, and write what happens to the journal."""
    journal.append(journal_file, Event(Kind.STARTED))
    gc.disable()  # Importing pytest leaves no garbage, and looking for it slows each check down.
    if lent_pytest:
        import_lent_pytest(lent_pytest)
    elif find_spec("pytest") is None:
        version = ".".join(map(str, sys.version_info[:3]))
        journal.append(journal_file, Event(Kind.WANTS_PYTEST, message=version))
        return
    import pytest

    from wheelmend.testing.plugin import EventRecorder

    gc.freeze()
    gc.enable()

    def ask_for_libraries() -> None:
        journal.append(journal_file, Event(Kind.WANTS_LIBRARIES))
        os._exit(0)

    # To describe "No module named a.b", Python 3.15 imports `a`, and lets that error escape.
    vars(traceback)["_find_incompatible_extension_module"] = lambda _name: None
    root = package_root()
    own_modules = OwnModules(root, modules.read_text(encoding="utf-8").splitlines())
    sys.path.insert(0, str(check.parent))  # for the check's helper modules
    own_modules.install()
    if empty_libraries:
        on_native_use(root, ask_for_libraries)
    settings = Path("pytest.ini").resolve()  # an empty one, so that pytest looks for no other
    settings.write_text("[pytest]\n")
    options = [f"-c{settings}", f"--rootdir={check.parent}", f"--confcutdir={check.parent}"]
    options += ["--import-mode=importlib", "-pno:cacheprovider", "--tb=short", "--color=no"]
    options += [f"--basetemp={settings.with_name('tmp')}", "--capture=no", *pytest_options]
    recorder = EventRecorder(journal_file, root, own_modules)
    status = pytest.main([*options, str(check)], plugins=[recorder])
    pytest_failed = status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
    why = "pytest stopped early" if pytest_failed or recorder.interrupted else ""
    journal.append(journal_file, Event(Kind.FINISHED, message=why))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in ("check", "journal_file", "modules", "--lent-pytest"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--empty-libraries", action="store_true")
    ours, others = parser.parse_known_args()
    run(**vars(ours), pytest_options=others)
    sys.stdout.flush()
    os._exit(0)  # a thread that the check left running must not delay the exit
