"""`--only` keeps one patch, and those that it depends on."""

import pytest

from tests.support.projects import replacement


@pytest.fixture(autouse=True)
def _series(project):
    project.release("1")
    project.vendor(
        "default_version = '1'",
        limit=replacement("==1"),
        again=replacement("==1", "2", "3", keys="depends_on = ['limit']"),
        stale=replacement("==1", "7", "8"),
    )


def test_diff_leaves_out_a_patch_that_fails(project):
    assert project.run("diff", "acme").exit_code == 1
    assert "+LIMIT = 2" in project.json("diff", "acme", "--only", "limit")["diff"]
    assert "+LIMIT = 3" in project.json("diff", "acme", "--only", "again")["diff"]


@pytest.mark.parametrize("command", ["test", "survey"])
def test_dependencies_come_along(project, command):
    patches = project.json(command, "acme", "--only", "again")["patches"]
    assert [patch["id"] for patch in patches] == ["limit", "again"]


def test_it_may_be_repeated(project):
    patches = project.json("diff", "acme", "--only", "stale", "--only", "limit", status=1)[
        "patches"
    ]
    assert [patch["id"] for patch in patches] == ["limit", "stale"]


def test_an_unknown_id_gets_a_suggestion(project):
    error = project.json("diff", "acme", "--only", "limits", status=2)["error"]
    assert "`limit`" in error["hint"]
