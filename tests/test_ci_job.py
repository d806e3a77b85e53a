"""The CI job's make targets, run on a small project."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.projects import replacement, working_project

ROOT = Path(__file__).parents[1]
MAKEFILE = f"""
VENV = {Path(sys.executable).parents[1]}
WHEELMEND = {sys.executable} -m wheelmend
OUT = dist
SOURCE_OPTIONS = --version 1
include {ROOT}/.ci/jobs.mk
torch: ; touch torch-installed
"""
CHECK = "def test_limit():\n    from acme.core import LIMIT\n    assert LIMIT == 2\n"


@pytest.fixture
def project(monkeypatch, tmp_path):
    for variable in ("MAKEFLAGS", "VENDOR", "VERSIONS", "SUMMARY", "OUTPUTS"):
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
    job = {"vendor": name, "version": "1", "platform": "", "python_version": ""}
    assert [(key, json.loads(value)) for key, value in outputs] == [
        ("wheels", [{"name": "a_wheels___-1", **job}]),
        ("surveys", [name]),
        ("audits", []),
    ]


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
    audit = ["make", "ci-audit", "VENDOR=audited", "SOURCE_OPTIONS="]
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


def test_every_step_of_the_job_is_a_make_target_without_expressions():
    steps = re.findall(r"run: (.*)", (ROOT / ".github/workflows/wheels.yml").read_text())
    targets = re.findall(r"(?m)^(ci-\w+):", (ROOT / ".ci/jobs.mk").read_text())
    assert steps == [f"make {target}" for target in targets]
