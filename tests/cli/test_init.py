"""`init` and `scaffold`."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import wheelmend
from scripts.copy_templates import own_copy
from tests.support.installs import files_below, write_files
from tests.support.projects import replacement
from tests.support.wheels import make_wheel, wheel_files
from wheelmend.workflows.init import BUILD_FILES, installable_url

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
    assert (ROOT / path).read_bytes() == own_copy(path), "run `make templates`"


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
    mine = {
        "Makefile": "include .ci/jobs.mk\n",
        ".ci/requirements.txt": "",
        "vendor_specs/vllm/notes": "",
    }
    before = files_below(write_files(Path("repository"), mine))
    Path("repository/Dockerfile").symlink_to("elsewhere")
    result = project.run("init", "repository", "--vendor", "vllm")
    assert "repository/Makefile exists and differs" in result.stderr
    after = files_below(Path("repository"))
    assert before.items() < after.items()
    assert {"elsewhere", "vendor_specs/vllm/vendor.toml"} & after.keys() == set()
    assert project.json("init", "repository")["written"] == []


def make(*arguments):
    return subprocess.run(["make", *arguments], capture_output=True, text=True, check=True).stdout


def test_beside_a_makefile_both_work(project, from_git):
    write_files(Path(), {"Makefile": "clean: ; @echo mine\n", ".gitignore": "/dist/\n"})
    result = project.run("init")
    assert "Add these lines to it: __pycache__/ /.venv*/ /work/" in result.stderr
    assert "make -f wheelmend.mk wheel" in result.stdout
    rule = result.stdout.partition("of your Makefile:\n")[2].splitlines()[0]
    Path("Makefile").write_text(f"clean: ; @echo mine\n{rule}\n")
    assert make("--silent") == "mine\n"
    assert "wheelmend build 'acme'" in make("--dry-run", "wheel", "VENDOR=acme")
    for step in re.findall(r"run: make (.*)", Path(".github/workflows/wheels.yml").read_text()):
        make("--dry-run", *step.split())
    assert project.json("init")["written"] == []


@pytest.mark.parametrize(
    ("mine", "dockerfile"),
    [
        ("Dockerfile", "wheelmend.Dockerfile"),
        ("Containerfile", "wheelmend.Dockerfile"),
        ("docker/Dockerfile.gpu", "Dockerfile"),
        (".dockerignore", "Dockerfile"),
    ],
)
def test_beside_another_image_only_our_own_context_is_narrowed(project, from_git, mine, dockerfile):
    write_files(Path(), {mine: "COPY app.py .\n"})
    report = project.json("init")
    assert {dockerfile, f"{dockerfile}.dockerignore"} < set(report["written"])
    assert ".dockerignore" not in report["written"]
    assert project.json("init")["written"] == []


def test_clean_removes_only_what_wheelmend_made(project, from_git):
    project.json("init")
    project.release("1.0")
    project.vendor("default_version = '1.0'", limit=replacement("==1.0"))
    mine = ["build/app.o", ".venv/pyvenv.cfg", "dist/app-1.0.tar.gz", "dist/notes.diff"]
    write_files(Path(), dict.fromkeys(mine, ""))
    make_wheel("dist", {"app.py": ""}, "app")
    before = {name: files_below(Path(name)) for name in ("build", ".venv", "dist")}
    project.json("build", "acme")
    project.json("build", "acme", "--keep-version", "--out", "dist/kept")
    write_files(Path("dist"), {"acme.diff": "", "summary.md": ""})
    # With `false` for Python, the environment is begun and nothing is installed.
    subprocess.run(["make", "torch", "PYTHON=false"], capture_output=True)
    assert Path(".venv-wheelmend").exists()
    make("clean")
    make("clean", "VENV=.venv")
    assert not Path(".venv-wheelmend").exists()
    assert {name: files_below(Path(name)) for name in before} == before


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
        (
            "https://example.org/w",
            COMMIT | {"subdirectory": "a/b"},
            "git+https://example.org/w@abc#subdirectory=a/b",
        ),
        ("file:///w", COMMIT, None),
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
