"""`wheelmend apply`, on a virtual environment that has no pip."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.installs import FILES, files_below, unzip_into
from tests.support.projects import replacement

FIX = replacement("==1.0")


class Environment:
    """acme 1.0 and beta 1.0, each with a vendor. uv installs, through a script with a hook."""

    def __init__(self, project, python, monkeypatch):
        self.project, self.python = project, python
        (self.site,) = python.parents[1].glob("lib/*/site-packages")
        unzip_into(self.site)
        unzip_into(self.site, {"beta/__init__.py": "", "beta/core.py": "LIMIT = 1\n"}, name="beta")
        self.specs = project.vendor(limit=FIX).parent
        self.vendor("beta")
        self.uv = project.root / "bin/uv"
        self.uv.parent.mkdir()
        self.before_install(":")
        monkeypatch.setenv("PATH", f"{self.uv.parent}{os.pathsep}{os.environ['PATH']}")

    def vendor(self, package, patch=FIX):
        settings = self.project.vendor(name=package, limit=patch.replace("acme", package))
        settings.write_text(settings.read_text().replace("acme", package))

    def before_install(self, shell):
        self.uv.write_text(f'#!/bin/sh\n{shell}\nexec "{find_uv_bin()}" "$@"\n')
        self.uv.chmod(0o755)

    def apply(self, *arguments, status=0):
        return self.project.json("apply", "--python", self.python, *arguments, status=status)

    def limits(self):
        code = "import acme.core as a, beta.core as b; print(a.LIMIT, b.LIMIT)"
        return subprocess.check_output([self.python, "-Bc", code], text=True).split()


@pytest.fixture
def env(project, python, monkeypatch):
    return Environment(project, python, monkeypatch)


def packages(builds):
    return [built["package"] for built in builds]


def test_it_fixes_what_is_installed_and_then_changes_nothing(env):
    env.vendor("absent")
    check = "def test():\n    import beta\n    from acme.core import LIMIT\n    assert LIMIT == 2\n"
    (env.specs / "limit_check.py").write_text(check)  # Only this environment has beta.
    first = env.apply()
    assert (packages(first["fixed"]), env.limits()) == (["acme", "beta"], ["2", "2"])
    assert first["fixed"][0]["patches"][0]["check"]["verdict"] == "proven"
    assert first["passed_over"] == {"absent": "absent is not installed"}
    fixed = files_below(env.site)
    said = env.project.run("apply", "beta", "--python", env.python).stderr
    assert "Reading upstream's files out of beta-1.0+mend" in said
    second = env.apply("--no-test")
    assert (second["fixed"], packages(second["unchanged"])) == ([], ["acme", "beta"])
    assert files_below(env.site) == fixed
    assert not list(env.site.glob("wheelmend*"))


@pytest.mark.parametrize(
    ("patch", "kind"),
    [(replacement("==1.0", match="7"), "does_not_fit"), (replacement("<1"), "left_behind")],
    ids=["does not fit", "left behind"],
)
def test_one_failed_build_installs_nothing(env, patch, kind):
    env.vendor("beta", patch)
    before = files_below(env.site)
    assert env.apply(status=1)["error"]["kind"] == kind
    assert files_below(env.site) == before


@pytest.mark.parametrize(
    ("requirement", "status"),
    [("numpy", 1), ("acme>=2", 1), ("acme>=1", 0), ("numpy; python_version < '3'", 0)],
    ids=["missing", "too old", "met", "for another Python"],
)
def test_a_wheel_whose_new_requirement_is_not_met_installs_nothing(env, requirement, status):
    more = f"[[edit]]\nop = 'add_requirement'\nrequirement = \"{requirement}\"\n"
    env.project.vendor(name="beta", more=f"summary = 'More.'\nversions = '==1.0'\n{more}")
    env.vendor("beta")
    document = env.apply(status=status)
    if status:
        assert f"requires {requirement}, and there is" in document["error"]["details"]
    assert env.limits() == ["1" if status else "2"] * 2


def test_a_pinned_build_keeps_its_version(env):
    unzip_into(env.site, {"plugin.py": ""}, name="plugin", requires=["acme===1.0"])
    assert env.apply("acme")["fixed"][0]["version"] == "1.0"
    assert (env.apply("acme")["fixed"], env.limits()) == ([], ["2", "1"])


def test_a_named_vendor_needs_its_package(env):
    env.vendor("absent")
    error = env.apply("acme", "absent", status=2)["error"]
    assert (error["what"], env.limits()) == ("absent is not installed", ["1", "1"])
    assert "--from" not in error["hint"]


def test_an_environment_with_no_vendors_package_may_be_the_wrong_one(env):
    for folder in env.site.glob("*.dist-info"):
        shutil.rmtree(folder)
    assert "--python" in env.apply(status=3)["error"]["hint"]


@pytest.mark.parametrize("names", [[], ["acme", "beta"], ["beta"]], ids=["all", "both", "alone"])
@pytest.mark.parametrize(
    "patch",
    [replacement(">=2"), replacement("==1.0", keys="local = 'xpu*'")],
    ids=["for newer releases", "for another build"],
)
def test_a_package_that_no_patch_is_for_stops_it(env, patch, names):
    env.vendor("beta", patch)
    error = env.apply(*names, status=1)["error"]
    assert (error["kind"], env.limits()) == ("out_of_range", ["1", "1"])
    assert "[[left_out]]" in error["hint"]


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ("[[left_out]]\nversions = '>=1'\nreason = 'Not needed.'", "Not needed."),
        ("[[fixed_when]]\nfile = 'acme/core.py'\nmatch = 'LIMIT = 1'", "fixed_upstream"),
    ],
    ids=["left out", "fixed upstream"],
)
def test_a_package_that_needs_no_fix_is_no_failure_even_if_it_is_the_last(env, keys, why):
    env.vendor("beta", replacement("<9", "0", "1", keys=keys))
    result = env.project.run("apply", "beta", "--python", env.python)
    said = f"Passed over beta: beta 1.0 needs no fix (limit: {why})\n"
    assert (result.exit_code, result.stdout) == (0, said)


@pytest.mark.parametrize("core", ["LIMIT = 2\n", "LIMIT = 7\n"], ids=["the same fix", "another"])
def test_a_hand_edit_that_is_still_there_calls_for_no_rebase(env, core):
    (env.site / "acme/core.py").write_text(core)
    error = env.apply("acme", status=1)["error"]
    assert error["hint"].startswith("acme/core.py changed after the install. If your own `sed`")
    assert error["command"] is None


@pytest.mark.parametrize("option", ["--include", "--exclude"])
def test_it_has_the_options_that_a_doubtful_file_asks_for(env, option):
    (env.site / "acme/.env").write_text("TOKEN=1\n")
    assert option in env.apply("acme", status=2)["error"]["hint"]
    env.apply("acme", option, "acme/.env")
    assert env.limits() == ["2", "1"]


@pytest.mark.parametrize(
    ("damage", "state"),
    [(":", "not changed"), ("rm -r beta beta-*", "partly removed"), ("rm beta/core.py", "partly")],
    ids=["intact", "removed", "half removed"],
)
def test_a_second_run_finishes_a_failed_install(env, damage, state):
    env.before_install(
        f'case "$*" in *beta-*) cd {env.site}; {damage}; echo full >&2; exit 1; esac'
    )
    details = env.apply(status=1)["error"]["details"]
    assert details.startswith("full\n")
    assert f"acme: fixed\nbeta: {state}" in details
    env.before_install(":")
    env.apply()
    assert env.limits() == ["2", "2"]


def test_a_second_run_finishes_an_interrupted_install(env):
    env.before_install(f"cd {env.site}; rm -r acme acme-*; kill -9 $PPID; exit 1")
    assert "acme: partly removed" in env.apply(status=1)["error"]["details"]
    env.before_install(":")
    env.apply()
    assert env.limits() == ["2", "2"]


def test_a_copy_that_hides_the_fix_is_a_failure(env):
    for path, content in FILES.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(content)
    details = env.apply("acme", status=1)["error"]["details"]
    assert "working directory" in details
    assert "acme: installed, but not verified" in details


@pytest.mark.parametrize(("earlier", "limit"), [("keep", "2"), ("drop", "1")])
def test_another_repositorys_fix_on_top(env, earlier, limit):
    env.apply()
    (env.specs / "limit.toml").unlink()
    more = "summary = 'More.'\nversions = '==1.0'\n[[edit]]\nop = 'put_file'\n"
    env.project.vendor(more=more + "file = 'acme/more.py'\ncontent = 'MORE = 1'\n")
    assert "--earlier keep" in env.apply("acme", status=2)["error"]["hint"]
    env.apply("acme", "--earlier", earlier)
    assert env.limits() == [limit, "2"]
    assert (env.site / "acme/more.py").exists()


def test_a_sealed_images_ban_on_uv_does_not_stop_it(env, monkeypatch):
    Path("sealed.toml").write_text('no-binary-package = ["acme"]\n')
    monkeypatch.setenv("UV_CONFIG_FILE", "sealed.toml")
    env.apply("acme")
    assert env.limits() == ["2", "1"]


def test_with_no_installer_at_all_it_lends_its_own_pip(env, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    hide_ensurepip = "import sysconfig\nget = sysconfig.get_path\n"
    hide_ensurepip += (
        "sysconfig.get_path = lambda n, *a, **k: '/' if n == 'stdlib' else get(n, *a, **k)"
    )
    (env.site / "sitecustomize.py").write_text(hide_ensurepip)
    env.apply("acme")
    assert env.limits() == ["2", "1"]
    assert not (env.site / "pip").exists()


@pytest.mark.parametrize("is_sealed_python", [True, False], ids=["this Python", "another"])
def test_the_seal_of_an_image_follows_the_new_fix(env, monkeypatch, is_sealed_python):
    def verifier(folder, *options):
        return subprocess.run([env.python, f"{folder}/wheelmend_verify.py", *options]).returncode

    env.project.json("build", "acme", "--from", f"env:{env.site}")
    assert not is_sealed_python or verifier("dist", "--install") == 0
    monkeypatch.setenv("UV_CONFIG_FILE", "uv.toml")
    assert verifier("dist", "--seal", "sealed") == 0
    monkeypatch.setenv("PIP_CONSTRAINT", "sealed/constraints.txt")
    sealed = files_below(Path("sealed"))

    env.vendor("acme", replacement("==1.0", code="3"))
    [built] = env.apply("acme")["fixed"]
    if is_sealed_python:
        assert verifier("sealed") == 0
        pins = Path("sealed/constraints.txt").read_text()
        assert pins == f"acme=={built['version']}  # wheelmend\n"
    else:
        assert files_below(Path("sealed")) == sealed


def test_a_package_behind_a_pth_file_is_fixed(env):
    shutil.rmtree(env.site / "acme")
    shutil.rmtree(env.site / "acme-1.0.dist-info")
    (env.site / "sdk.pth").write_text(f"{unzip_into(env.project.root / 'sdk')}\n")
    assert (packages(env.apply()["fixed"]), env.limits()) == (["acme", "beta"], ["2", "2"])
