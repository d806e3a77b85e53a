"""The CI job's make targets, run on a small project."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import commit, git
from tests.support.installs import write_files
from tests.support.projects import replacement, working_project

ROOT = Path(__file__).parents[1]
MAKEFILE = f"""
VENV = {Path(sys.executable).parents[1]}
WHEELMEND = {sys.executable} -m wheelmend
OUT = dist
PYTHON = {sys.executable}
SOURCE_OPTIONS = $(if $(VERSION),--version $(VERSION))
include {ROOT}/.ci/jobs.mk
torch: ; touch torch-installed
"""
CHECK = "def test_limit():\n    from acme.core import LIMIT\n    assert LIMIT == 2\n"


@pytest.fixture
def project(monkeypatch, tmp_path):
    for variable in ("MAKEFLAGS", "VENDOR", "VERSION", "VERSIONS", "SUMMARY", "OUTPUTS"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")
    (tmp_path / "Makefile").write_text(MAKEFILE)
    with working_project(monkeypatch, tmp_path) as project:
        project.release("1", files={"acme/__init__.py": ""})
        yield project


@pytest.fixture
def make(project, monkeypatch):
    def run(target, name="acme", check=CHECK):
        vendor = project.vendor("default_version = '1'", name=name, limit=replacement("<9"))
        vendor.with_name("limit_check.py").write_text(check)
        monkeypatch.setenv("VENDOR", name)
        return subprocess.run(["make", target], capture_output=True, text=True, timeout=120)

    return run


def test_a_name_cannot_add_an_output(make):
    name = "a\nwheels=[]"
    make("ci-matrix", name)
    outputs = [line.split("=", 1) for line in Path("outputs").read_text().splitlines()]
    job = {"vendor": name, "builds": "a_wheels___-1,1,,"}
    assert [(key, json.loads(value)) for key, value in outputs] == [
        ("wheels", [{"name": "a_wheels___-1", **job}]),
        ("vendors", [name]),
        ("audits", []),
    ]


def test_more_wheels_than_github_has_jobs_share_jobs(project, make):
    pins = "".join(f"'acme-1.{n}-py3-none-any.whl' = '{'0' * 64}'\n" for n in range(300))
    project.vendor(f"[pins]\n{pins}", name="many", limit=replacement("<9"))
    make("ci-matrix")
    jobs = json.loads(Path("outputs").read_text().splitlines()[0].removeprefix("wheels="))
    assert len(jobs) == len({job["name"] for job in jobs}) == 151
    builds = [
        (job["vendor"], build.split(",")[1]) for job in jobs for build in job["builds"].split()
    ]
    assert builds == [("acme", "1"), *(("many", f"1.{n}") for n in range(300))]


def test_a_job_makes_all_its_builds_and_fails_if_one_does(project, make, monkeypatch):
    project.release("2", "LIMIT = 3\n")
    monkeypatch.setenv("BUILDS", "second,2,, first,1,,")
    assert make("ci-wheels").returncode != 0
    assert [wheel.parent.name for wheel in Path("dist").rglob("*.whl")] == ["first"]
    assert "## No wheel for acme" in Path("summary.md").read_text()


def test_a_wheel_comes_with_its_diff_and_summary_whatever_the_vendors_name(make):
    name = "-a $(shell touch ran) `touch ran`"
    result = make("ci-wheel", name)
    assert result.returncode == 0, result.stderr
    (wheel,) = Path("dist").glob("*.whl")
    assert "+LIMIT = 2" in Path("dist", f"{name}.diff").read_text()
    summary = Path("summary.md").read_text()
    assert "| limit | applied | reproduced, fixed | Too small. |" in summary
    assert str(wheel) in summary
    assert not Path("ran").exists()


def test_the_summary_says_that_a_patch_is_unproven(project):
    project.release("2", "LIMIT = 1\nSIZE = 4\n")
    project.vendor(
        "default_version = '2'", size=replacement("<9", "3", "4").replace("LIMIT", "SIZE")
    )
    project.vendor("default_version = '2'", limit=replacement("<9"))
    summary = project.run("build", "acme", "--markdown").stdout
    assert summary.startswith("## No wheel for acme")
    assert "size.toml:4, acme/core.py:2: nothing proves that this edit was made" in summary


def test_a_check_that_cannot_run_fails_the_job(make):
    result = make("ci-wheel", check="from wheelmend.testing import needs\nneeds('no_such')\n")
    assert result.returncode != 0
    summary = Path("summary.md").read_text()
    assert summary.startswith("## No wheel for acme")
    assert "install no_such" in summary
    assert list(Path("dist").iterdir()) == []


def test_a_patch_that_does_not_fit_leaves_only_the_reasons(project, make):
    project.vendor(misfit=replacement("<9", "7", "8"))
    assert make("ci-wheel").returncode != 0
    assert "expected `LIMIT = 7`" in Path("summary.md").read_text()
    assert list(Path("dist").iterdir()) == []


def test_a_vendor_with_an_audit_table_is_audited(project, make):
    project.release("1", name="engine", files={"engine/__init__.py": ""})
    project.release("2", "LIMIT = 1\nfrom engine import gone\n")
    settings = "default_version = '2'\n[[audit.against]]\npackages = ['engine==1']"
    project.vendor(settings, name="audited", limit=replacement("<9"))
    assert make("ci-matrix").returncode == 0
    assert 'audits=["audited"]\n' in Path("outputs").read_text()
    audit = ["make", "ci-audit", "VENDOR=audited"]
    assert subprocess.run(audit, capture_output=True).returncode != 0
    summary = Path("summary.md").read_text()
    assert "core.py" in summary
    assert "gone" in summary


def test_a_new_release_that_breaks_a_patch_fails_the_survey(project, make):
    project.release("2", "LIMIT = 3\n")
    assert make("ci-survey").returncode != 0
    assert "| 2 | **failed** |" in Path("summary.md").read_text()


@pytest.mark.parametrize(
    ("check", "needed"),
    [("import torch", True), ("torch = needs('torch')", True), ("import torch_npu", False)],
)
def test_torch_is_installed_only_for_checks_that_need_it(make, check, needed):
    assert make("ci-torch", check=check).returncode == 0
    assert Path("torch-installed").exists() == needed


WORKFLOW = (ROOT / ".github/workflows/wheels.yml").read_text()


def test_every_step_of_the_job_is_a_make_target_without_expressions():
    steps = re.findall(r"run: (.*)", WORKFLOW)
    targets = re.findall(r"(?m)^(ci-[\w-]+):", (ROOT / ".ci/jobs.mk").read_text())
    assert set(steps) == {f"make {target}" for target in targets if target != "ci-wheel"}


def test_only_the_job_that_opens_pull_requests_may_write():
    jobs = re.split(r"(?m)^  [\w-]+:\n(?=    )", WORKFLOW)
    (writer,) = (job for job in jobs if ": write" in job)
    assert re.findall(r"run: (.*)", writer) == ["make ci-pull-request"]
    assert "\npermissions:\n  contents: read\n" in WORKFLOW


GH = f"""#!{sys.executable} -IS
import json, pathlib, sys
path = pathlib.Path(__file__).with_name("pulls.json")
pulls = json.loads(path.read_text())
_, action, *arguments = sys.argv[1:]
options = dict(word[2:].split("=", 1) for word in arguments if word.startswith("--"))
if action == "list":
    print(json.dumps([pull for pull in pulls if pull["head"] == options["head"]]))
elif action == "create":
    pulls.append(dict(options, number=len(pulls), isCrossRepository=False, body=sys.stdin.read()))
else:
    pulls[int(arguments[0])].update(options, body=sys.stdin.read())
path.write_text(json.dumps(pulls))
"""
BRANCH = "wheelmend/upgrade-acme"
FORK = {"number": 0, "head": BRANCH, "isCrossRepository": True}


class Nightly:
    """Both jobs, each in a new clone of a local repository, with a stand-in for `gh`."""

    def __init__(self, project, monkeypatch, name="acme"):
        self.root, self.origin = project.root, project.root / "origin"
        self.runs = 0
        project.vendor("default_version = '1'", name=name, limit=replacement("==1"))
        self.origin.mkdir()
        (self.root / "vendor_specs").rename(self.origin / "vendor_specs")
        commit(self.origin, {"Makefile": MAKEFILE, "vendor_specs/acme-two/notes": "mine\n"})
        write_files(self.root / "bin", {"gh": GH, "pulls.json": json.dumps([FORK])})
        (self.root / "bin/gh").chmod(0o755)
        monkeypatch.setenv("PATH", str(self.root / "bin"), prepend=":")
        monkeypatch.setenv("VENDOR", name)

    def clone(self):
        self.runs += 1
        git(self.root, "clone", "--depth=1", self.origin.as_uri(), f"job{self.runs}")
        return self.root / f"job{self.runs}"

    def upgrade(self):
        job = self.clone()
        return job, subprocess.run(["make", "ci-upgrade"], cwd=job, capture_output=True).returncode

    def propose(self, earlier_job):
        command = ["make", "ci-pull-request", f"OUT={earlier_job}/dist", "WHEELMEND=false"]
        return subprocess.run(command, cwd=self.clone(), capture_output=True, text=True)

    def propose_change(self, change):
        """As if the upgrade had made this change, a shell command."""
        job = self.clone()
        subprocess.run(change, shell=True, cwd=job, check=True)
        git(job, "add", "--all")
        patch = git(job, "diff", "--cached") + "\n"
        write_files(job / "dist/upgrade", {"changes.patch": patch, "report.md": change})
        return self.propose(job)

    @property
    def pulls(self):
        fork, *ours = json.loads((self.root / "bin/pulls.json").read_text())
        assert fork == FORK
        return ours


@pytest.fixture
def nightly(project, monkeypatch):
    return Nightly(project, monkeypatch)


def test_a_new_release_becomes_a_pull_request_whatever_the_vendors_name(project, monkeypatch):
    name = "-a $(shell touch ran) `touch ran` *"
    nightly = Nightly(project, monkeypatch, name)
    project.release("2", "LIMIT = 1\nNEW = 0\n")
    job, status = nightly.upgrade()
    assert (status, nightly.propose(job).returncode) == (0, 0)
    (pull,) = nightly.pulls
    assert (pull["title"], pull["base"]) == (f"Upgrade {name}", "main")
    assert pull["body"] == (job / "summary.md").read_text()
    assert "limit" in pull["body"]
    settings = git(nightly.origin, "show", f"{pull['head']}:vendor_specs/{name}/vendor.toml")
    assert re.search("default_version = .2.", settings)
    assert not list(project.root.rglob("ran"))


@pytest.mark.parametrize(
    ("core", "fails", "report"),
    [
        pytest.param(None, False, "Nothing to move", id="no new release"),
        pytest.param("LIMIT = 3\n", True, "conflict", id="conflict"),
        pytest.param("LIMIT = 1\nLIMIT *= 5\n", True, "not fixed", id="failed check"),
    ],
)
def test_without_a_sound_upgrade_there_is_only_the_report(project, nightly, core, fails, report):
    commit(nightly.origin, {"vendor_specs/acme/limit_check.py": CHECK})
    if core:
        project.release("2", core, files={"acme/__init__.py": ""})
    job, status = nightly.upgrade()
    assert bool(status) == fails
    assert report in (job / "summary.md").read_text()
    assert "no upgrade to propose" in nightly.propose(job).stdout
    assert nightly.pulls == []


def test_a_later_night_updates_the_pull_request_until_a_person_commits_to_it(nightly):
    first, second = (f"echo {night} > vendor_specs/acme/new" for night in (1, 2))
    assert [nightly.propose_change(change).returncode for change in (first, second)] == [0, 0]
    assert [pull["body"] for pull in nightly.pulls] == [second]
    assert git(nightly.origin, "show", f"{BRANCH}:vendor_specs/acme/new") == "2"

    git(nightly.origin, "switch", BRANCH)
    commit(nightly.origin, {"vendor_specs/acme/new": "by hand"})
    git(nightly.origin, "switch", "main")
    assert "Somebody has committed" in nightly.propose_change(first).stderr
    assert git(nightly.origin, "show", f"{BRANCH}:vendor_specs/acme/new") == "by hand"


@pytest.mark.parametrize(
    "change",
    [
        pytest.param("echo >> Makefile", id="outside the specs"),
        pytest.param("echo more >> vendor_specs/acme-two/notes", id="another vendor"),
        pytest.param("mv vendor_specs/acme-two/notes vendor_specs/acme", id="moved in"),
        pytest.param("ln -s ../../Makefile vendor_specs/acme/link", id="a link"),
    ],
)
def test_only_the_vendors_own_files_may_change(nightly, change):
    result = nightly.propose_change(change)
    assert result.returncode != 0
    assert "no plain file in 'vendor_specs/acme/'" in result.stderr
    assert (nightly.pulls, git(nightly.origin, "branch", "--list", BRANCH)) == ([], "")
