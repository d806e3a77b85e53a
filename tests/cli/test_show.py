"""`show` reads the patches and the diff from a mended wheel alone."""

import shutil

import pytest

from tests.support.projects import replacement
from tests.support.specs import edit, patch_toml
from tests.support.wheels import make_wheel, wheel_files

DELETION = "diff --git a/acme/old.py b/acme/old.py\ndeleted file"  # the last of the diff


@pytest.fixture
def acme(project):
    project.release("1", files={"acme/old.py": "", "acme-1.data/purelib/extra.py": "A = 1\n"})
    others = patch_toml(
        edit("add_requirement", requirement="numpy"),
        edit("delete_file", file="acme/old.py"),
        edit("put_file", file="acme/new.py", content="B = 1\n"),
        edit("replace", file="extra.py", match="A = 1", code="A = 2"),
    )
    limit = replacement("==1", keys="upstream = 'https://example.invalid/7'")
    project.vendor("default_version = '1'", limit=limit, others=others, later=replacement(">1"))
    return project


@pytest.mark.parametrize("options", [[], ["--keep-version"]], ids=str)
def test_the_diff_is_that_of_the_specs(acme, options):
    expected = acme.json("diff", "acme")["diff"]
    wheel = acme.json("build", "acme", *options)["wheel"]
    shutil.rmtree("vendor_specs")
    shown = acme.json("show", wheel)
    kept, _, deleted = shown["diff"].partition(DELETION)
    assert kept == expected.partition(DELETION)[0]
    assert "-# wheelmend deleted this file, and kept only its SHA-256" in deleted
    assert shown["upstream_filename"] == "acme-1-py3-none-any.whl"
    assert "acme-1.dist-info/METADATA" in shown["patches"][-1]["files"]
    outcomes = {patch["id"]: patch["outcome"] for patch in shown["patches"]}
    assert outcomes == {"later": "out_of_range", "limit": "applied", "others": "applied"}


def test_the_text_has_the_patches_and_then_the_diff(acme):
    text = acme.run("show", acme.json("build", "acme")["wheel"]).stdout
    assert "limit: applied\n  Too small.\n  upstream: https://example.invalid/7\n" in text
    assert "  file: acme/core.py\n" in text
    assert acme.run("diff", "acme").stdout.partition(DELETION)[0] in text


def test_a_wheel_that_wheelmend_did_not_build(project):
    error = project.json("show", project.release("1"), status=2)["error"]
    assert "wheelmend did not build this wheel" in error["what"]


def test_an_altered_wheel_is_not_shown_as_the_patches_work(acme):
    built = acme.json("build", "acme")
    files = {p: it for p, it in wheel_files(built["wheel"]).items() if not p.endswith("/RECORD")}
    altered = make_wheel(
        "altered", files | {"acme/core.py": "LIMIT = 9\n"}, version=built["version"]
    )
    assert "acme/core.py" in acme.json("show", altered, status=1)["error"]["details"]
