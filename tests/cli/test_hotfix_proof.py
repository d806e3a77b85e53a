"""For `hotfix` too, a patch that changes nothing needs proof."""

import shutil

import pytest

from tests.support.installs import FILES, SITE, files_below, unzip_into
from tests.support.projects import replacement
from tests.support.wheels import make_wheel

HOTFIX = ("hotfix", "acme", "--container", "app", "--site-dir", f"/{SITE}")
CHECK = "from acme.core import LIMIT\ndef test_limit():\n    assert LIMIT == 2\n"


@pytest.fixture
def specs(project):
    return project.vendor(limit=replacement("==1.0")).parent


@pytest.fixture
def site(engine):
    return engine.add("container", "app") / SITE


def state_of(document):
    return [(patch["outcome"], patch["proven"]) for patch in document["patches"]]


def test_an_earlier_hotfix_is_proof(project, specs, site):
    unzip_into(site)
    assert state_of(project.json(*HOTFIX)) == [("applied", None)]
    assert state_of(project.json(*HOTFIX)) == [("already_applied", True)]


def test_an_installed_mended_wheel_is_proof(project, specs, site):
    built = project.json("build", "acme", "--from", make_wheel(project.root, FILES))
    shutil.unpack_archive(built["wheel"], site, "zip")
    assert state_of(project.json(*HOTFIX)) == [("already_applied", True)]


def test_files_that_only_look_fixed_need_a_check_that_runs(project, specs, site):
    unzip_into(site, {**FILES, "acme/core.py": "LIMIT = 2\n"})
    before = files_below(site)
    (specs / "limit_check.py").write_text(CHECK)
    assert state_of(project.json(*HOTFIX, "--no-test", status=1)) == [("failed", False)]
    assert state_of(project.json(*HOTFIX)) == [("already_applied", True)]
    (specs / "limit_check.py").write_text(CHECK.replace("2", "3"))
    assert project.json(*HOTFIX, status=1)["error"]["kind"] == "check_failed"
    assert files_below(site) == before


@pytest.mark.parametrize(
    "command",
    [HOTFIX, ("build", "acme", "--version", "1.0"), ("rebase", "acme", "--version", "2.0")],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize(("options", "status"), [((), 1), (("--no-require-checks",), 0)])
def test_a_check_must_run_unless_the_user_waives_that(
    project, specs, site, command, options, status
):
    unzip_into(site)
    project.release("1.0")
    project.release("2.0")
    (specs / "limit_check.py").write_text(f"import no_such\n{CHECK}")
    result = project.run(*command, *options)
    assert (result.exit_code, "install no_such" in result.stderr) == (status, True)


def test_no_test_excludes_require_checks(project, specs):
    error = project.json("build", "acme", "--no-test", "--require-checks", status=2)["error"]
    assert "exclude each other" in error["what"]
