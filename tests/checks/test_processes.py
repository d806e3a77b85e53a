"""Checks run side by side, under any interpreter, and never outlive wheelmend."""

import os
import pty
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from tests.support.checks import BROKEN, PROOF, result_of
from tests.support.index import RecordingReporter, isolate
from tests.support.specs import edit, patch_toml, write_vendor
from tests.support.wheels import make_wheel
from wheelmend import InputError, PytestOptions, Source, check, load_vendor
from wheelmend.checks import lending
from wheelmend.checks.options import JOBS_VARIABLE

USES_PYTEST = """
import acme, pytest

@pytest.fixture
def answer():
    return acme.ANSWER

@pytest.mark.parametrize("wrong", [41])
def test_answer(answer, wrong, tmp_path):
    with pytest.raises(AssertionError):
        assert answer == wrong
"""
STARTS_A_DAEMON = """
import os, subprocess, sys, time

def test():
    sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
    children = [subprocess.Popen(sleep, start_new_session=new).pid for new in (False, True)]
    with open({ids!r}, "a") as file:
        print(os.getpid(), *children, file=file)
    time.sleep({seconds})
"""


def vendor_with(folder, *checks):
    """Write a vendor whose first patch fixes the answer. Return its specs and its upstream."""
    fix = patch_toml(edit("replace", file="acme/__init__.py", match="41", code="42"))
    other = patch_toml(edit("put_file", file="acme/new.py", content="NEW = 1"))
    files = {f"fix_{number}_check.py": text for number, text in enumerate(checks, 1)}
    return write_vendor(folder / "specs", fix, other, payloads=files), make_wheel(folder, BROKEN)


def results_of(folder, *checks):
    specs, wheel = vendor_with(folder, *checks)
    return check(load_vendor("acme", specs), Source(origin=str(wheel))).checks


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(ids):
    return [one for one in ids.read_text().split() if Path("/proc", one).exists()]


def test_an_interpreter_without_pytest_borrows_ours_and_is_not_changed(tmp_path, python):
    before = sorted(python.parent.parent.rglob("*"))
    assert result_of(tmp_path, USES_PYTEST, python=str(python)).verdict == "proven"
    assert sorted(python.parent.parent.rglob("*")) == before


def test_the_package_sees_the_interpreters_own_libraries(tmp_path, python):
    (site,) = python.parent.parent.glob("lib/*/site-packages")
    (site / "pygments.py").write_text("OWNER = 'image'")
    (site / "pluggy.py").write_text("raise ImportError('too old for pytest')")
    text = f"{PROOF}\nimport pygments\nassert pygments.OWNER == 'image'"
    assert result_of(tmp_path, text, python=str(python)).verdict == "proven"


@pytest.mark.releases
def test_an_old_interpreter_borrows_an_old_pytest(tmp_path, python, monkeypatch):
    assert lending._installed_pytest("3.8.18") is None
    monkeypatch.setattr(lending, "_installed_pytest", lambda _version: None)
    text = f"{USES_PYTEST}\nassert pytest.__version__ == '8.3.5'"
    assert result_of(tmp_path, text, python=str(python)).verdict == "proven"


def test_a_pytest_that_cannot_be_had_leaves_the_check_not_run(tmp_path, python, monkeypatch):
    monkeypatch.setattr(lending, "_installed_pytest", lambda _version: None)
    isolate(monkeypatch, tmp_path)
    reporter = RecordingReporter()
    result = result_of(tmp_path, PROOF, python=str(python), offline=True, reporter=reporter)
    assert (result.verdict, result.missing) == ("not_run", ("pytest",))
    [warning] = reporter.warnings
    assert warning.startswith("cannot get a pytest for Python 3.")


@pytest.mark.parametrize(
    ("keyword", "verdict"), [("answer", "proven"), ("guard", "not_run"), ("typo", "not_run")]
)
def test_k_proves_only_with_a_test_of_the_defect(tmp_path, keyword, verdict):
    text = f"{PROOF}\nimport pytest\n@pytest.mark.both_sides\ndef test_guard(): pass"
    result = result_of(tmp_path, text, pytest=PytestOptions(keyword=keyword))
    assert result.verdict == verdict
    assert result.warnings == (("-k left out test_guard.",) if verdict == "proven" else ())


def test_checks_run_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setenv(JOBS_VARIABLE, "2")
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    text = f"""{PROOF}
import os, time
open(os.path.join({str(meeting)!r}, os.path.basename(__file__)), "w").close()
deadline = time.monotonic() + 30
while len(os.listdir({str(meeting)!r})) < 2:
    assert time.monotonic() < deadline
    time.sleep(0.02)
"""
    results = results_of(tmp_path, text, text)
    assert [(one.verdict, one.warnings) for one in results] == [("proven", ())] * 2


def test_a_check_that_another_disturbs_is_run_again_alone(tmp_path, monkeypatch):
    monkeypatch.setenv(JOBS_VARIABLE, "2")
    # The file stands for a port that is taken at the first try.
    taken = tmp_path / "taken"
    taken.touch()
    disturbed = f"""{PROOF}
import os
if os.path.exists({str(taken)!r}):
    os.remove({str(taken)!r})
    raise OSError("address in use")
"""
    first, second = results_of(tmp_path, PROOF, disturbed)
    assert (first.verdict, second.verdict) == ("proven", "proven")
    assert "it passed alone" in second.warnings[0]


@pytest.mark.parametrize("jobs", ["0", "-1", "many"])
def test_a_bad_number_of_jobs_is_refused(tmp_path, monkeypatch, jobs):
    monkeypatch.setenv(JOBS_VARIABLE, jobs)
    with pytest.raises(InputError, match="not a number of checks"):
        result_of(tmp_path, PROOF)


def test_what_a_finished_check_started_is_ended(tmp_path):
    ids = tmp_path / "ids"
    result_of(tmp_path, STARTS_A_DAEMON.format(ids=str(ids), seconds=0))
    assert survivors(ids) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda one: one.name)
def test_no_check_outlives_a_killed_wheelmend(tmp_path, number):
    ids = tmp_path / "ids"
    specs, wheel = vendor_with(tmp_path, STARTS_A_DAEMON.format(ids=str(ids), seconds=60))
    command = [sys.executable, "-m", "wheelmend", "test", "acme", "--specs", specs, "--from", wheel]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as wheelmend:
        wait_until(lambda: ids.exists() and len(survivors(ids)) == 3)
        os.killpg(wheelmend.pid, number)
        wait_until(lambda: not survivors(ids))


def test_an_interrupted_debugger_leaves_the_terminal_usable(tmp_path):
    specs, wheel = vendor_with(tmp_path, PROOF)
    command = [sys.executable, "-m", "wheelmend", "test", "acme", "--specs", specs, "--from", wheel]
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    with subprocess.Popen([*command, "--pdb"], stdin=terminal, stderr=terminal) as wheelmend:
        try:
            wait_until(lambda: termios.tcgetattr(terminal) != before)
        finally:
            wheelmend.terminate()
    assert termios.tcgetattr(terminal) == before
    os.close(keyboard)
    os.close(terminal)
