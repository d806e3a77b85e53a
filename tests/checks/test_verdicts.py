"""What each way of ending proves, with real processes."""

import sys

import pytest

from tests.support.checks import BROKEN, FIXED, PROOF, result_of
from wheelmend.checks.approval import approve
from wheelmend.checks.options import TIMEOUT_VARIABLE
from wheelmend.checks.result import Verdict
from wheelmend.errors import CheckError, InputError
from wheelmend.progress import Reporter


def approved(vendor, plan, upstream, policy, reporter, mended):
    return approve(vendor, plan, upstream, mended, policy, reporter)[1]


PYTEST = "import os, pytest, acme\nupstream = acme.ANSWER == 41\n"

ENDINGS = {
    "passes on both": ("def test(): pass", "not_reproduced", "passes on upstream"),
    "fails on both": ("def test(): typo", "not_fixed", "test failed on the fixed wheel"),
    "no tests": ("", "broken", "it has no tests"),
    "all skipped": ("def test(): pytest.skip('no GPU')", "broken", "skipped (Skipped: no GPU)"),
    "syntax error": ("def test(:", "broken", "cannot be collected: SyntaxError"),
    "collection error": ("assert not upstream\ndef test(): pass", "broken", "cannot be collected"),
    "fixture error": (
        "@pytest.fixture\ndef thing(): assert not upstream\ndef test(thing): pass",
        "broken",
        "on upstream: a fixture of test failed",
    ),
    "crash": (
        "def test():\n if upstream: os.kill(os.getpid(), 9)",
        "broken",
        "crashed (Killed) in test",
    ),
    "quiet exit": (
        "def test():\n assert not upstream\n os._exit(0)",
        "broken",
        "on the fixed wheel: it exited with status 0",
    ),
    "pytest.exit": (
        "def test_a(): assert not upstream\ndef test_b(): pytest.exit('bye', returncode=0)",
        "broken",
        "stopped early",
    ),
    "skipped once fixed": (
        "def test():\n assert not upstream\n pytest.skip()",
        "broken",
        "test did not run",
    ),
    "guard fails": (
        "@pytest.mark.both_sides\ndef test(): assert not upstream",
        "broken",
        "though marked `both_sides`",
    ),
    "one test skipped": (
        f"{PROOF}def test_gpu(): pytest.skip('no GPU')",
        "not_run",
        "test_gpu gave no result (Skipped: no GPU)",
    ),
    "expected to fail": (
        f"{PROOF}@pytest.mark.xfail\ndef test_x(): assert False",
        "not_run",
        "expected to fail",
    ),
    "returns its verdict": (f"{PROOF}def test_x(): return False", "not_run", "test_x gave no"),
    "a class that pytest passes over": (
        f"{PROOF}class TestX:\n def __init__(self): pass\n def test_x(self): assert False",
        "not_run",
        "a test gave no result (cannot collect test class",
    ),
    "fails in a thread": (
        f"{PROOF}def test_x():\n import threading\n"
        " thread = threading.Thread(target=lambda: 1 / 0)\n thread.start()\n thread.join()",
        "not_run",
        "Exception in thread",
    ),
    "the check's own import after the defect": (
        "def test():\n assert not upstream\n import no_such",
        "not_run",
        "install no_such",
    ),
    "a hidden submodule": (
        "def test(): raise ModuleNotFoundError('hidden', name='no_such.part')",
        "not_run",
        "install no_such.part",
    ),
    "missing at the top": ("import no_such.thing", "not_run", "install no_such"),
    "missing in a test": ("def test():\n if upstream: import no_such", "not_run", "no_such"),
    "mistyped module": (
        "from wheelmend.testing import load\ndef test(): load('acmee')",
        "not_fixed",
        "test failed",
    ),
    "importorskip": ("pytest.importorskip('no_such')", "not_run", "install no_such"),
    "needs": (
        "from wheelmend.testing import needs\nneeds('no_such', install='No-Such>=2')",
        "not_run",
        "not run: install No-Such>=2",
    ),
}


class Warnings(Reporter, list):
    def warn(self, message):
        self.append(message)


@pytest.mark.parametrize(("check", "verdict", "words"), ENDINGS.values(), ids=ENDINGS)
def test_an_ending_that_proves_nothing(tmp_path, check, verdict, words):
    result = result_of(tmp_path, PYTEST + check)
    assert result.verdict == verdict
    assert words in result.summary
    assert result.hint


def test_a_proof_with_a_guard_and_an_idle_test(tmp_path):
    more = "from wheelmend.testing import both_sides\n@both_sides\ndef test_guard(): pass\n"
    warnings = Warnings()
    result = result_of(tmp_path, f"{PROOF}{more}def test_idle(): pass", reporter=warnings)
    assert result.summary == "reproduced, fixed"
    assert dict(result.reproduced) == {"test_answer": "AssertionError: assert 41 == 42"}
    assert warnings == [
        "acme/fix_check.py: test_idle passed on upstream too: mark that `both_sides`."
    ]


@pytest.mark.parametrize(
    ("fixed", "verdict"),
    [
        ("", "proven"),
        ("import no_such", "not_run"),
        ("import json.no_such", "not_fixed"),
        ("import no_other", "not_fixed"),
    ],
)
def test_the_packages_own_import_is_the_defect_only_if_the_fix_ends_it(tmp_path, fixed, verdict):
    sides = {"acme.py": "import no_such"}, {"acme.py": fixed}
    assert result_of(tmp_path, "def test(): import acme", *sides).verdict == verdict


@pytest.mark.parametrize(
    "check", [PROOF, "def test():\n import acme\n assert acme.ANSWER == 42"], ids=["top", "test"]
)
def test_an_import_that_the_patch_breaks_is_not_fixed(tmp_path, check):
    result = result_of(tmp_path, check, fixed={"acme/__init__.py": "import mathh\nANSWER = 42"})
    assert result.summary == "not fixed: only the fixed wheel fails to import mathh"


@pytest.mark.parametrize(("has_it", "verdict"), [(False, "proven"), (True, "not_fixed")])
def test_a_test_may_be_for_some_releases_only(tmp_path, has_it, verdict):
    mark = f"from wheelmend.testing import only_if\n@only_if({has_it}, 'no kernel')\n"
    assert result_of(tmp_path, f"{PROOF}{mark}def test_x(): assert False").verdict == verdict


def test_a_check_cannot_prove_itself_by_writing_to_the_package(tmp_path):
    check = """
    from wheelmend.testing import package_root

    def test():
        seen = package_root() / "acme/seen.txt"
        before = seen.read_text()
        seen.write_text("yes")
        assert before
    """
    shared = {"acme/seen.txt": ""}
    with pytest.raises(CheckError, match=r"a check changed acme/seen\.txt"):
        result_of(tmp_path, check, BROKEN | shared, FIXED | shared)


def test_a_hang_is_ended(tmp_path, monkeypatch):
    monkeypatch.setenv(TIMEOUT_VARIABLE, "0.5")
    result = result_of(tmp_path, "import time\ndef test(): time.sleep(600)")
    assert result.summary.startswith("broken on upstream: it was still running after 0.5 s")


@pytest.mark.parametrize("seconds", ["soon", "0", "nan", "inf"])
def test_a_bad_time_limit_is_refused(tmp_path, monkeypatch, seconds):
    monkeypatch.setenv(TIMEOUT_VARIABLE, seconds)
    with pytest.raises(InputError, match="not a number of seconds"):
        result_of(tmp_path, PROOF)


def test_a_failure_stops_a_build_and_shows_the_assertion(tmp_path):
    with pytest.raises(CheckError) as caught:
        result_of(tmp_path, PROOF, BROKEN, BROKEN, run=approved)
    assert caught.value.where == "patch fix, acme/fix_check.py"
    assert caught.value.details.startswith("fix_check.py:5: in test_answer")
    assert "assert 41 == 42" in caught.value.details


@pytest.mark.parametrize(("python", "words"), [("no-such", "no such program"), ("true", "start")])
def test_what_is_no_interpreter_is_refused(tmp_path, python, words):
    with pytest.raises(InputError, match=words):
        result_of(tmp_path, PROOF, python=python)


def test_the_users_pytest_settings_do_not_interfere(tmp_path, monkeypatch):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    monkeypatch.setenv("PYTEST_PLUGINS", "no_such")
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    beside = {
        "pytest.ini": "[pytest]\naddopts = --collect-only\n",
        "conftest.py": "import pytest\n@pytest.fixture\ndef answer(): return 42",
        "helper.py": "import acme\ndef expect(answer): assert acme.ANSWER == answer",
    }
    check = "import helper\ndef test(answer): helper.expect(answer)"
    assert result_of(tmp_path, check, beside=beside).verdict is Verdict.PROVEN
    assert not list(tmp_path.glob("*wheelmend-*"))


def test_an_installed_copy_is_never_imported(tmp_path, monkeypatch):
    installed = {
        "acme/__init__.py": "ANSWER = 42",
        "added.py": "",
        "shared/other.py": "",
        "shared/ours/__init__.py": "ANSWER = 42",
        "sitecustomize.py": "import acme",
    }
    for path, text in installed.items():
        (tmp_path / "site" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / path).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "site")
    check = f"""{PROOF}
import subprocess, sys, shared.other, shared.ours

def test_added(): import added
def test_namespace(): assert shared.ours.ANSWER == 42
def test_child():
    subprocess.run([sys.executable, "-c", "import acme; assert acme.ANSWER == 42"], check=True)
"""
    ours = "acme-1.0.data/purelib/shared/ours/__init__.py"
    broken = {**BROKEN, ours: "ANSWER = 41"}
    fixed = {**FIXED, ours: "ANSWER = 42", "added.py": ""}
    result = result_of(tmp_path, check, broken, fixed, python=sys.executable)
    assert (result.verdict, len(result.reproduced)) == (Verdict.PROVEN, 4)


@pytest.mark.parametrize(
    "test",
    ["assert library.stat().st_size == 0", "assert library.read_bytes() == b'x' * 2**20"],
    ids=["left packed", "unpacked when used"],
)
def test_a_large_library(tmp_path, test):
    library = {"acme/_C.abi3.so": b"x" * 2**20}
    check = f"""{PROOF}
from wheelmend.testing import both_sides, package_root

@both_sides
def test_library():
    library = package_root() / "acme/_C.abi3.so"
    {test}
"""
    assert result_of(tmp_path, check, BROKEN | library, FIXED | library).verdict is Verdict.PROVEN
