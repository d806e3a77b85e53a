"""`init` and `scaffold`."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import wheelmend
from tests.support.installs import files_below, write_files
from tests.support.projects import replacement
from tests.support.wheels import wheel_files
from wheelmend.workflows.init import BUILD_FILES, installable_url, template_for

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[2]
COMMIT = {"vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}}
ARCHIVE = {"archive_info": {"hashes": {"sha256": "def"}}}


@pytest.fixture
def from_git(monkeypatch):
    """Let wheelmend seem to be installed from a private repository."""
    text = json.dumps({"url": "https://me:secret@example.org/wheelmend.git", **COMMIT})
    installed = SimpleNamespace(read_text=lambda _name: text)
    monkeypatch.setattr("wheelmend.workflows.init.distributions", lambda name: [installed])


@pytest.mark.parametrize("path", BUILD_FILES)
def test_our_own_files_are_the_templates(path):
    assert (ROOT / path).read_bytes() == template_for(path), "run `make templates`"


def test_a_new_repository(project, from_git):
    report = project.json("init", "team/fixes", "--vendor", "vllm-kunlun")
    repository = Path("team/fixes")
    assert report["requirement"] == "wheelmend @ git+https://example.org/wheelmend.git@abc"
    assert report["requirement"] in (repository / ".ci/requirements.txt").read_text()
    assert not any(b"me:secret" in content for content, _ in files_below(repository).values())
    (vendor,) = wheelmend.load_vendors(repository / "vendor_specs")
    assert dict(vendor.files) == dict(
        wheelmend.load_vendor(vendor.name, ROOT / "vendor_specs").files
    )
    (rule,) = tomllib.loads((repository / ".taplo.toml").read_text())["rule"]
    assert repository / "vendor_specs/vllm_kunlun/vendor.toml" in repository.glob(*rule["include"])
    assert json.loads((repository / rule["schema"]["path"]).read_text()) == project.json("schema")


def test_nothing_is_overwritten(project, from_git):
    mine = {"Makefile": "mine:\n", ".ci/requirements.txt": "", "vendor_specs/vllm/notes": ""}
    before = files_below(write_files(Path("repository"), mine))
    Path("repository/Dockerfile").symlink_to("elsewhere")
    result = project.run("init", "repository", "--vendor", "vllm")
    assert "repository/Makefile exists and differs" in result.stderr
    after = files_below(Path("repository"))
    assert before.items() < after.items()
    assert {"elsewhere", "vendor_specs/vllm/vendor.toml"} & after.keys() == set()
    assert project.json("init", "repository")["written"] == []


@pytest.mark.parametrize("arguments", [["a-file"], ["new", "--vendor", "nobody"]])
def test_bad_input(project, from_git, arguments):
    Path("a-file").touch()
    assert project.json("init", *arguments, status=2)["error"]["hint"]
    assert not Path("new").exists()


def test_an_empty_repository_says_how_to_get_a_shipped_vendor(project, from_git):
    project.json("init")
    assert "init --vendor vllm`" in project.json("build", "vllm", status=2)["error"]["hint"]


@pytest.mark.parametrize(
    ("url", "facts", "expected"),
    [
        ("https://token@example.org/w.git", COMMIT, "git+https://example.org/w.git@abc"),
        ("ssh://git@example.org/w.git", COMMIT, "git+ssh://git@example.org/w.git@abc"),
        ("ssh://me:secret@example.org/w.git", COMMIT, "git+ssh://example.org/w.git@abc"),
        ("file:///w", COMMIT | {"subdirectory": "a/b"}, "git+file:///w@abc#subdirectory=a/b"),
        ("https://me:secret@example.org/w.whl", ARCHIVE, "https://example.org/w.whl#sha256=def"),
        ("https://example.org/w.whl?token=secret", ARCHIVE, None),
        ("https://example.org/w.whl", {"archive_info": {}}, None),
        ("file:///w.whl", ARCHIVE, None),
        ("file:///w", {"dir_info": {}}, None),
    ],
)
def test_the_url_that_is_recorded(url, facts, expected):
    assert installable_url({"url": url, **facts}) == expected


def test_without_a_url_the_repository_gets_a_wheel_of_this_wheelmend(tmp_path):
    repository = wheelmend.init(tmp_path)
    files = wheel_files(tmp_path / repository.requirement)
    assert files["wheelmend/__init__.py"] == Path(wheelmend.__file__).read_bytes()
    assert (tmp_path / ".ci/requirements.txt").read_text().endswith(f"{repository.requirement}\n")


@pytest.mark.parametrize("core", ["LIMIT = 1\n", "LIMIT = 2\n"], ids=["broken", "looks fixed"])
def test_a_scaffold_proves_nothing(project, core):
    project.release("1.0", core)
    settings = project.vendor("default_version = '1.0'", limit=replacement("==1.0"))
    settings.write_text(settings.read_text().replace("format = 1", "format = 2"))
    project.json("scaffold", "acme", "limit")
    assert "fill in this check" in project.json("build", "acme", status=1)["error"]["details"]


def test_a_scaffold_that_is_filled_in_is_a_check_and_is_kept(project):
    project.release("1.0")
    patch = replacement("==1.0", summary='Too """small""",\nby far.')
    project.vendor("default_version = '1.0'", **{"the-limit": patch})
    check = Path(project.json("scaffold", "acme", "the-limit")["check"])
    check.write_text(check.read_text().partition("raise ")[0] + "assert module.LIMIT == 2\n")
    assert "exists" in project.json("scaffold", "acme", "the-limit", status=2)["error"]["what"]
    assert "`the-limit`" in project.json("scaffold", "acme", "limit", status=2)["error"]["hint"]
    assert project.json("build", "acme")["patches"][0]["check"]["verdict"] == "proven"
