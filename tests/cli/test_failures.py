"""Every command reports every kind of failure in the format that was asked for."""

import json
import shlex

import pytest
from click.testing import CliRunner

from tests.support.projects import replacement
from wheelmend.cli.main import COMMANDS, cli
from wheelmend.cli.printer import Terminated
from wheelmend.cli.report import error_text
from wheelmend.errors import ErrorPlace, InputError, PatchError

ERROR_KEYS = {"kind", "where", "what", "details", "hint", "command", "subject"}
ERROR_KEYS |= set(ErrorPlace.__annotations__)
# For each command: valid arguments, and the function that does its work.
CALLS = {
    "apply": ("", "workflows.apply.apply"),
    "audit": ("acme", "workflows.audit.audit"),
    "build": ("acme", "workflows.build.build"),
    "cache": ("info", "workflows.cache.cache_info"),
    "capture": ("acme new --edited edited", "workflows.capture.capture"),
    "diff": ("acme", "workflows.diff.diff"),
    "find": ("acme LIMIT", "workflows.find.find"),
    "hotfix": ("acme --container app", "workflows.hotfix.hotfix"),
    "init": ("", "workflows.init.init"),
    "import": ("acme fix.patch", "workflows.importing.import_diffs"),
    "list": ("", "workflows.vendors.load_vendors"),
    "pin": ("acme", "workflows.pin.pin"),
    "rebase": ("acme --version 2.0", "workflows.rebase.rebase"),
    "scaffold": ("acme limit", "workflows.scaffold.scaffold_check"),
    "schema": ("", "spec.schema.json_schema"),
    "show": ("acme.whl", "workflows.show.show"),
    "survey": ("acme", "workflows.survey.survey"),
    "test": ("acme", "workflows.check.check"),
    "unpack": ("acme --out edited", "workflows.unpack.unpack"),
    "adopt": ("", "workflows.adopt.adopt"),
    "upgrade": ("acme", "workflows.rebase.upgrade"),
    "verify": ("acme.whl", "workflows.verify.verify"),
}
FAILURES = [
    (InputError("unusable"), 2, "bad_input"),
    (PermissionError(13, "Permission denied", "dist"), 2, "bad_input"),
    (MemoryError(), 2, "bad_input"),
    (KeyboardInterrupt(), 130, "interrupted"),
    (Terminated(143), 143, "interrupted"),
    (ZeroDivisionError(), 1, "internal_error"),
    ("--no-such-option", 2, "usage"),
]


@pytest.fixture
def acme(project):
    project.vendor("default_version = '1.0'", limit=replacement("==1.0"))
    project.release("1.0")
    return project


@pytest.mark.parametrize(("failure", "status", "kind"), FAILURES)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_failure_prints_one_json_document(acme, monkeypatch, command, failure, status, kind):
    def fail(*_args, **_kwargs):
        raise failure

    arguments, workflow = CALLS[command]
    words = [command, *shlex.split(arguments), "--json"]
    if kind == "usage":
        words.insert(1, failure)
    else:
        monkeypatch.setattr(f"wheelmend.{workflow}", fail)
    result = CliRunner().invoke(cli, words)
    error = json.loads(result.stdout)["error"]
    assert (result.exit_code, error["kind"], set(error)) == (status, kind, ERROR_KEYS)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("biuld --json", "Did you mean `build`?"),
        ("--json build acme", "No such option"),
        ("build --json", "Missing argument"),
        ("survey acme --json --markdown", "exclude each other"),
    ],
)
def test_a_wrong_call_prints_json_and_the_usage(project, line, message):
    result = project.run(*line.split())
    assert (result.exit_code, json.loads(result.stdout)["error"]["kind"]) == (2, "usage")
    assert "Usage:" in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show acme", "Give the path of a wheel"),
        ("verify acme", "Give the path of a wheel"),
        ("audit acme --against host", "--against host: this does not say"),
    ],
)
def test_a_bare_name_in_the_wrong_place_is_explained(acme, line, message):
    result = acme.run(*line.split())
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("line", ["build acme --version --json", "build -- --json"])
def test_a_value_that_looks_like_the_option_is_not_the_option(project, line):
    result = project.run(*line.split())
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize("line", ["build acme", "diff acme", "test acme", "survey acme", "list"])
def test_an_invalid_spec_is_named(acme, line):
    acme.vendor("default_version = '1.0'", limit="summary = 1")
    error = acme.json(*line.split(), status=2)["error"]
    assert error["kind"] == "invalid_spec"
    assert "limit.toml" in error["where"]


def test_a_result_that_fails_gains_the_error(acme):
    acme.vendor(limit=replacement("==1.0", "7", "8"))
    document = acme.json("survey", "acme", status=1)
    assert document["patches"][0]["fails"] == ["1.0"]
    assert document["error"]["kind"] == "does_not_fit"


def test_diff_unpack_and_schema_print_json(acme):
    assert acme.json("diff", "acme")["diff"] == acme.run("diff", "acme").stdout
    unpacked = acme.json("unpack", "acme", "--out", "edited")
    assert (unpacked["folder"], unpacked["version"]) == ("edited", "1.0")
    assert acme.json("schema") == json.loads(acme.run("schema").stdout)


@pytest.mark.parametrize("command", ["build", "survey"])
@pytest.mark.parametrize(
    ("arguments", "message"), [(["acne"], "there is no vendor"), ([], "Missing argument")]
)
def test_a_failure_prints_markdown(acme, command, arguments, message):
    result = acme.run(command, *arguments, "--markdown")
    assert result.stdout.startswith(f"## wheelmend {command} failed\n\n```text\n")
    assert message in result.stdout


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"spec_file": "x/y.toml", "spec_line": 412}, "x/y.toml:412, a.py:7, f"),
        ({"spec_file": "x/y.toml"}, "x/y.toml, edit 94 (insert), a.py:7, f"),
        ({}, "patch y, edit 94 (insert), a.py:7, f"),
    ],
)
def test_a_message_points_at_the_spec_and_then_at_the_package(fields, place):
    error = PatchError("no", patch="y", edit=94, op="insert", path="a.py", line=7, scope="f")
    assert error_text(error.locate(**fields)) == f"{place}: no"
