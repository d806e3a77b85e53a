"""A build never loses a fix that an earlier build made to its source."""

import hashlib
import zipfile
from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.wheels import wheel_files

SECRET = "a private key"
SHA256 = hashlib.sha256(SECRET.encode()).hexdigest()


def patch(summary, *edit):
    return "\n".join([f"summary = '{summary}'\nversions = '<9'\n[[edit]]", *edit])


def deletion(*keys):
    return patch("Leaks.", "op = 'delete_file'\nfile = 'acme/key.pem'", *keys)


def build(project, vendor, origin, *options, status=0):
    result = project.json("build", vendor, "--from", origin, *options, status=status)
    return result["error"] if status else Path(result["wheel"])


def installed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(f"site-{wheel.stem}")
    return f"env:site-{wheel.stem}"


@pytest.fixture
def upstream(project):
    return project.release("1", "LIMIT = 1\nLIMIT = 3\n", {"acme/key.pem": SECRET})


@pytest.fixture
def first(project, upstream):
    """One team's wheel. Another team has a patch of the same id, for the same file."""
    project.vendor(name="first", fix=replacement("<9"))
    project.vendor(name="second", fix=replacement("<9", "3", "4", summary="Another."))
    return build(project, "first", upstream, "--out", "first")


@pytest.mark.parametrize("form", [str, installed])
def test_a_fix_that_the_specs_lack_is_refused_kept_or_dropped(project, upstream, first, form):
    origin = form(first)
    error = build(project, "second", origin, status=2)
    assert (error["details"], "--earlier keep" in error["hint"]) == ("fix: Too small.", True)

    kept = build(project, "second", origin, "--earlier", "keep")
    assert wheel_files(kept)["acme/core.py"] == b"LIMIT = 2\nLIMIT = 4\n"
    shown = project.json("show", kept)
    assert [patch["summary"] for patch in shown["patches"]] == ["Too small.", "Another."]

    dropped = build(project, "second", origin, "--earlier", "drop")
    assert wheel_files(dropped)["acme/core.py"] == b"LIMIT = 1\nLIMIT = 4\n"
    assert dropped == build(project, "second", upstream)


def test_a_kept_fix_is_guarded_and_kept_again(project, first):
    both = build(project, "second", first, "--earlier", "keep", "--out", "both")
    assert build(project, "second", both, status=2)["details"] == "fix: Too small."
    assert build(project, "second", installed(both), "--earlier", "keep").name == both.name
    assert "in part" in build(project, "first", both, "--earlier", "keep", status=2)["what"]


@pytest.mark.parametrize("options", [[], ["--earlier", "keep"]], ids=["default", "keep"])
def test_a_namesake_with_the_same_summary_for_other_lines_is_no_successor(project, first, options):
    project.vendor(name="namesake", fix=replacement("<9", "3", "4"))
    assert "rename yours" in build(project, "namesake", first, *options, status=2)["hint"]


def test_a_changed_or_renamed_patch_is_no_loss(project, first):
    project.vendor(name="changed", fix=replacement("<9", code="5"))
    project.vendor(name="renamed", other=replacement("<9", summary="Reworded."))
    assert b"LIMIT = 5" in wheel_files(build(project, "changed", first))["acme/core.py"]
    assert build(project, "renamed", first).name == first.name


def test_a_kept_requirement_has_the_new_version_beside_it(project, upstream, first):
    needs = patch("Needs six.", "op = 'add_requirement'\nrequirement = 'six'")
    project.vendor(name="needs", six=needs)
    earlier = build(project, "needs", upstream, "--out", "needs")
    both = build(project, "first", earlier, "--earlier", "keep")
    project.vendor(name="needs", fix=replacement("<9"))
    assert both.name == build(project, "needs", upstream, "--out", "needs").name
    project.json("verify", both)


@pytest.mark.parametrize("keys", ["", f"sha256 = '{SHA256}'"], ids=["any", "by hash"])
def test_a_deleted_file_is_gone_and_the_wheel_can_be_built_again(project, upstream, keys):
    project.vendor(key=deletion(keys))
    wheel = build(project, "acme", upstream, "--out", "first")
    assert SECRET.encode() not in b"".join(wheel_files(wheel).values())
    assert "deleted file" in project.run("show", wheel).stdout
    assert build(project, "acme", wheel).read_bytes() == wheel.read_bytes()
    assert build(project, "acme", installed(wheel)).name == wheel.name


def test_a_deletion_can_be_kept_and_cannot_be_dropped(project, upstream, first):
    project.vendor(key=deletion())
    wheel = build(project, "acme", upstream, "--out", "deleted")
    assert "acme/key.pem" not in wheel_files(build(project, "first", wheel, "--earlier", "keep"))
    assert "only its hash" in build(project, "first", wheel, "--earlier", "drop", status=2)["what"]


def test_a_fix_that_was_edited_by_hand_cannot_be_dropped(project, first):
    origin = installed(first)
    Path(origin.removeprefix("env:"), "acme/core.py").write_text("LIMIT = 2\nLIMIT = 3\n# mine\n")
    error = build(project, "second", origin, "--earlier", "drop", status=2)
    assert "cannot be dropped" in error["what"]


@pytest.mark.parametrize("form", [str, lambda path: path.resolve().as_uri()], ids=["path", "URL"])
def test_the_source_of_a_build_is_not_removed(project, first, form):
    build(project, "second", form(first), "--earlier", "keep", "--out", "first")
    assert first.exists()
