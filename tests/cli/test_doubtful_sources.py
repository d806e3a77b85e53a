"""A source that may be the wrong one stops the command, and no token in a URL gets out."""

import shutil
from pathlib import Path

import pytest

from tests.support.index import LoopbackIndex
from tests.support.projects import replacement
from tests.support.wheels import make_wheel, sha256_of
from wheelmend.sources.urls import Redactor, redact

BUILD = ("build", "acme", "--version", "1")


@pytest.fixture
def upstream(project):
    project.vendor(fix=replacement("<9"))
    return project.release("1")


def pin(project, wheel):
    project.vendor(f'[pins]\n"{wheel.name}" = "{sha256_of(wheel)}"')


@pytest.mark.parametrize("listed", [True, False], ids=["with hashes", "without"])
def test_two_indexes_with_different_files_need_a_pin(project, upstream, monkeypatch, listed):
    other = make_wheel(
        project.root / "other", {"acme/core.py": "LIMIT = 1\n# other\n"}, version="1"
    )
    with LoopbackIndex() as second:
        second.hashes = listed
        second.add(other)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", second.url)
        for command in ("build", "pin", "audit"):
            error = project.json(command, "acme", "--version", "1", status=2)["error"]
            assert f'"{other.name}" = "{sha256_of(other)}"' in error["details"]
        pin(project, other)
        project.json("pin", "acme", "--version", "1")
        wheel = project.json(*BUILD)["wheel"]
    assert sha256_of(other) in project.run("show", wheel, "--json").stdout


def test_the_same_file_in_two_places_is_no_doubt(project, upstream, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(upstream.parent))
    project.json(*BUILD)


def test_a_token_in_a_git_url_is_in_no_message(project, upstream):
    token = "Zx81kQ0pLm2Ty7Wd"
    result = project.run("build", "acme", "--from", f"git+{project.server.root}/{token}/team/a@v1")
    assert (result.exit_code, token in result.output) == (2, False)
    assert "/****/team/a@v1" in result.output


def test_a_token_in_a_pull_requests_link_is_not_stored(project, upstream):
    diff = Path("acme-1.patch")
    diff.write_text("--- /dev/null\n+++ b/acme/new.py\n@@ -0,0 +1 @@\n+x = 1\n")
    project.server.add(diff)
    project.server.files["Zx81kQ0pLm2Ty7Wd/a/pull/7.patch"] = project.server.files[diff.name]
    url = f"{project.server.root}/files/Zx81kQ0pLm2Ty7Wd/a/pull/7.patch"
    project.json("import", "acme", url, "--version", "1")
    specs = [path.read_text() for path in Path("vendor_specs/acme").glob("*.toml")]
    assert (len(specs), "Zx81" in "".join(specs)) == (3, False)


def test_a_missing_folder_of_wheels_needs_a_pin(project, upstream, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(project.root / "not-mounted"))
    assert "is missing" in project.json(*BUILD, status=2)["error"]["what"]
    pin(project, upstream)
    project.json(*BUILD)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://h.test/secrettoken/", "https://h.test/****/"),
        ("https://h.test/secrettoken", "https://h.test/****"),
        ("https://u:p@h.test/secrettoken/simple/a/?b", "https://h.test/****/simple/a/"),
        ("http://h.test/t/secrettoken/a-1.tar.gz", "http://h.test/****/****/a-1.tar.gz"),
    ],
)
def test_a_token_in_a_path_is_masked(url, shown):
    assert redact(url) == shown
    assert "secrettoken" not in Redactor([url]).clean(f"Looking in indexes: {url}")


def test_a_token_in_an_index_url_is_in_no_message(project, upstream, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", project.server.url.replace("/simple", "/t0ken/simple"))
    result = project.run("build", "acme", "--version", "7")
    assert (result.exit_code, "t0ken" in result.output) == (2, False)
    assert "/****/simple" in result.output


def test_a_folder_unpacked_from_a_url_holds_no_token(project, upstream):
    project.server.files[f"t0ken/{upstream.name}"] = project.server.files[upstream.name]
    url = project.server.url.replace("/simple", f"/files/t0ken/{upstream.name}")
    result = project.run("unpack", "acme", "--from", url, "--out", "work")
    assert (result.exit_code, "t0ken" in result.output) == (0, False)
    assert "t0ken" not in Path("work/.wheelmend-unpacked.json").read_text()

    Path("work/acme/new.py").write_text("x = 1\n")
    capture = ("capture", "acme", "new", "--edited", "work", "--summary", "Missing.", "--force")
    project.json(*capture)
    shutil.rmtree("wheelmend-cache")
    assert "--from" in project.json(*capture, status=2)["error"]["hint"]
    project.json(*capture, "--from", url)


def test_a_waiting_rebase_holds_no_token_and_can_be_continued(project, upstream):
    project.vendor(fix=replacement("==1"))
    newer = project.release("2", "LIMIT = 7\n")
    project.server.files[f"t0ken/{newer.name}"] = project.server.files[newer.name]
    url = project.server.url.replace("/simple", f"/files/t0ken/{newer.name}")
    result = project.run("rebase", "acme", "--from", url)
    assert (result.exit_code, "t0ken" in result.output) == (1, False)
    assert "t0ken" not in Path("rebase-acme/.wheelmend-rebase/state.json").read_text()
    Path("rebase-acme/acme/core.py").write_text("LIMIT = 8\n")
    project.json("rebase", "acme", "--continue")
