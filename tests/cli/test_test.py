"""`wheelmend test`, as a user runs it."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.checks import BROKEN, PROOF
from tests.support.specs import edit, patch_toml, write_vendor
from tests.support.wheels import make_wheel
from wheelmend.cli.main import cli

FIX = patch_toml(edit("replace", file="acme/__init__.py", match="41", code="42"))
UNCHECKED = patch_toml(edit("put_file", file="acme/new.py", content="NEW = 1"))


@pytest.fixture
def wheelmend_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(check, *options, second_check=None, typed=None):
        checks = {"fix_1_check.py": check}
        if second_check:
            checks["fix_2_check.py"] = second_check
        specs = write_vendor(tmp_path / "specs", FIX, UNCHECKED, payloads=checks)
        wheel = make_wheel(tmp_path, BROKEN)
        before = sorted(tmp_path.rglob("*"))
        arguments = list(map(str, ["test", "acme", "--specs", specs, "--from", wheel, *options]))
        if typed:  # The debugger reads the real standard input.
            command = [sys.executable, "-m", "wheelmend", *arguments]
            done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)
        else:
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            done = subprocess.CompletedProcess(
                arguments, result.exit_code, result.stdout, result.stderr
            )
        assert sorted(tmp_path.rglob("*")) == before
        return done

    return run


def test_a_proof_is_reported_and_nothing_is_written(wheelmend_test):
    done = wheelmend_test(PROOF)
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "acme 1.0",
        "  applied  fix_1  reproduced, fixed",
        "  applied  fix_2  no check",
        "",
        "How fix_1 failed on upstream:",
        "  test_answer: AssertionError: assert 41 == 42",
    ]


def test_a_missing_package_is_a_failure_also_in_json(wheelmend_test):
    done = wheelmend_test("import no_such", "--json")
    checks = [patch["check"] for patch in json.loads(done.stdout)["patches"]]
    assert done.returncode == 1
    assert [check["verdict"] for check in checks] == ["not_run", "no_check"]
    assert "acme/fix_1_check.py: not run: install no_such" in done.stderr


def test_a_mistyped_interpreter_is_a_wrong_call(wheelmend_test):
    done = wheelmend_test(PROOF, "--python", "pyhton")
    assert done.returncode == 2
    assert "--python pyhton: there is no such program" in done.stderr


def test_python_may_be_the_folder_of_a_virtual_environment(wheelmend_test, python):
    done = wheelmend_test("import libcst", "--python", python.parent.parent, "--json")
    document = json.loads(done.stdout)
    assert document["patches"][0]["check"]["missing"] == ["libcst"]  # only that one lacks it
    assert (done.returncode, document["error"]["kind"]) == (1, "check_failed")
    assert document["error"]["patch"] == "fix_1"


def test_k_passes_over_the_checks_that_it_does_not_select(wheelmend_test):
    other = "def test_other(): assert False"
    done = wheelmend_test(PROOF, "-k", "answer and not other", second_check=other)
    assert done.returncode == 0
    assert "fix_2  not run: -k selects no test of the defect" in done.stdout


def test_a_k_that_selects_nothing_at_all_fails(wheelmend_test):
    done = wheelmend_test(PROOF, "-k", "typo", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["patches"][0]["check"]["verdict"] == "not_run"


def test_v_and_s_show_pytests_output_beside_the_json(wheelmend_test):
    done = wheelmend_test(f"{PROOF}    print('::error::hello')", "-v", "-s", "--json")
    assert "error" not in json.loads(done.stdout)
    upstream, fixed = done.stderr.split("Running fix_1_check.py on the fixed wheel")
    assert "test_answer FAILED" in upstream
    assert "::error::hello" in fixed


def test_pdb_takes_commands(wheelmend_test):
    done = wheelmend_test(PROOF, "--pdb", typed="p acme.ANSWER * 1000\ncontinue\n")
    assert done.returncode == 0
    assert "41000" in done.stderr
