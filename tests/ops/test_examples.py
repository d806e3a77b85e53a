"""Each example of the reference is a test of its operation."""

import pytest

from tests.support.specs import as_files, run, text, undefined_in
from wheelmend.ops.registry import OPERATIONS

EXAMPLES = [
    pytest.param(name, example, id=f"{name}: {example.title}")
    for name in OPERATIONS
    for example in OPERATIONS[name].examples
]


def run_example(name, example, files):
    edit = f'op = "{name}"\n{text(example.edit)}'
    head = undefined_in(example.before, example.after)
    return run(files, edit, head=head, payloads=example.payloads, releases=example.releases)


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_gives_the_documented_result(name, example):
    result, after = run_example(name, example, example.before)
    assert result.outcome == "applied", "\n".join(map(str, result.problems))
    assert after == as_files(example.after)


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_a_second_run_changes_nothing(name, example):
    result, after = run_example(name, example, example.after)
    assert result.outcome != "applied"  # test_evidence.py says which of the others it is
    assert after == as_files(example.after)


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_keeps_windows_line_endings(name, example):
    def crlf(files):
        return {path: it.replace(b"\n", b"\r\n") for path, it in as_files(files).items()}

    if name == "put_file":  # it writes the bytes that it is given
        crlf = as_files
    assert run_example(name, example, crlf(example.before))[1] == crlf(example.after)


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_unrelated_code_is_never_taken_for_the_result(name, example):
    only_makes_sure = (
        name.startswith(("add_import", "add_req", "set_")) or "missing_ok" in example.edit
    )
    creates = name == "put_file" and not example.before
    unrelated = dict.fromkeys(as_files(example.before), "Name: other\n")
    result, _ = run_example(name, example, unrelated)
    assert result.outcome == "failed" or only_makes_sure or creates


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_is_documented(name):
    operation = OPERATIONS[name]
    assert operation.__module__ == f"wheelmend.ops.{name}"
    assert "examples" in vars(operation)
    assert operation.examples
    assert operation.__doc__
