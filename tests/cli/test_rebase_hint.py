"""A release that the patches do not fit leads to a `rebase` command that can be copied."""

import pytest

from tests.support.projects import replacement
from wheelmend import Source, load_vendor
from wheelmend.workflows.rebase_hint import rebase_command


@pytest.mark.parametrize("command", ["build", "test", "diff"])
@pytest.mark.parametrize(("versions", "status"), [("<9", 1), ("==1", 1), ("==3", 3)])
def test_a_failed_or_outdated_patch(project, command, versions, status):
    project.vendor("default_version = '2'", limit=replacement(versions))
    project.release("2", "LIMIT = 1.5\n")
    result = project.run(command, "acme")
    assert result.exit_code == status
    assert result.stderr.endswith("\n    wheelmend rebase acme --version 2\n")


def test_a_release_that_has_the_fix_needs_none(project):
    fixed_when = "[[fixed_when]]\nfile = 'acme/core.py'\nmatch = 'LIMIT = None'"
    project.vendor(limit=replacement("<9", keys=fixed_when))
    project.release("2", "LIMIT = None\n")
    assert project.json("diff", "acme", "--version", "2", status=3)["error"]["command"] is None


def test_a_patch_for_this_very_release_needs_none(project):
    project.vendor(limit=replacement("==2"))
    project.release("2", "LIMIT = 1.5\n")
    assert project.json("build", "acme", "--version", "2", status=1)["error"]["command"] is None


def test_a_patch_that_fits_and_breaks_other_code_needs_none(project):
    deletion = "[[edit]]\nop = 'delete'\nfile = 'acme/core.py'\nmatch = 'LIMIT = 1'"
    project.vendor(limit=f"summary = 'Go.'\nversions = '<9'\n{deletion}")
    files = {"acme/core.py": "LIMIT = 1\n", "acme/__init__.py": "from .core import LIMIT\n"}
    wheel = project.release("2", files=files)
    result = project.run("build", "acme", "--from", wheel)
    assert "breaks other code" in result.stderr
    assert "rebase" not in result.stderr


def test_the_options_are_repeated_as_given(project):
    project.vendor(limit=replacement("<9"))
    (project.root / "vendor_specs").rename("my specs")
    wheel = project.release("2", "LIMIT = 1.5\n").relative_to(project.root)
    error = project.json("build", "acme", "--specs", "my specs", "--from", wheel, status=1)["error"]
    assert error["command"] == f"wheelmend rebase acme --specs 'my specs' --from {wheel}"


def test_a_password_is_not_repeated(project):
    project.vendor()
    source = Source(origin="https://me:secret@example.invalid/acme.whl", platform="any")
    command = rebase_command(load_vendor("acme"), source, "2")
    assert command == "wheelmend rebase acme --from https://example.invalid/acme.whl --platform any"


def test_a_survey_gives_it_for_the_first_break(project):
    project.vendor(limit=replacement("==1"))
    project.release("1")
    project.release("2", "LIMIT = 1.5\n")
    project.release("3", "LIMIT = 1.5\n")
    command = "wheelmend rebase acme --version 2"
    assert project.json("survey", "acme")["patches"][0]["rebase"] == command
    assert f"\n    {command}\n" in project.run("survey", "acme").stdout
    assert f"\n{command}\n" in project.run("survey", "acme", "--markdown").stdout
