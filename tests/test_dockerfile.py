"""Both forms of the Dockerfile, built by buildah on a base that holds the broken vllm-kunlun."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.images import copy_context, write_base
from tests.support.wheels import make_wheel
from wheelmend.workflows.build import build
from wheelmend.workflows.vendors import load_vendor

pytestmark = pytest.mark.containers

VERIFY = "python3 /opt/wheelmend/dist/wheelmend_verify.py"

# The user has a home, which pip falls back to. pip.conf pins torch, and rejects the fixed wheel.
NON_ROOT = """\
ENV PIP_CONSTRAINT="" HOME=/home/app
RUN mkdir -p /etc /home/app && chmod 777 /home/app \\
 && printf 'root:x:0:0::/root:/bin/sh\\napp:x:1000:1000::/home/app:/bin/sh\\n' > /etc/passwd \\
 && echo 'include-system-site-packages = true' >> /opt/venv/pyvenv.cfg \\
 && printf '[global]\\nconstraint = /pins.txt\\n' > /etc/pip.conf \\
 && printf 'torch==2.5+xpu\\nvllm-kunlun===0.11.1\\n' > /pins.txt
USER app
"""


@dataclass
class Buildah:
    """buildah, with a store of its own."""

    store: Path

    def __call__(self, *arguments):
        store = [f"--root={self.store}/root", f"--runroot={self.store}/run", "--storage-driver=vfs"]
        return subprocess.run(
            ["buildah", *store, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )

    def build(self, context, tag, **arguments):
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        return self("bud", "--isolation=chroot", "--pull-never", "-t", tag, *options, context)

    def settings(self, image):
        return json.loads(succeeded(self("inspect", "--type=image", image)))["OCIv1"]["config"]

    def extend(self, image, instructions, tag="extended"):
        context = self.store / "extension"
        context.mkdir(exist_ok=True)
        (context / "Dockerfile").write_text(f"FROM {image}\n{instructions}\n")
        return self.build(context, tag)


def succeeded(result):
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    write_base(folder)
    others = folder / "base/root/others"
    make_wheel(others, {"vllm_kunlun/_kunlun.so": ""}, name="vllm-kunlun", version="0.15")
    make_wheel(others, {"torch.py": ""}, name="torch", version="9")
    buildah = Buildah(folder)
    succeeded(buildah.build(folder / "base", "base"))
    yield buildah
    buildah("rmi", "--all", "--force")


@pytest.fixture
def context(tmp_path):
    return copy_context(tmp_path / "context")


def test_the_plain_form_installs_verifies_and_holds_the_fix(buildah, context):
    failed = buildah.build(context, "fixed", BASE_IMAGE="base")
    assert failed.returncode
    assert "\nRun 'make wheel" in failed.stdout

    version = build(load_vendor("vllm_kunlun"), out=context / "dist", test=False).version
    log = succeeded(buildah.build(context, "fixed", BASE_IMAGE="base"))
    assert f"vllm-kunlun {version} verified" in log
    settings = buildah.settings("fixed")
    assert "PIP_CONSTRAINT=/pins.txt /opt/wheelmend/dist/constraints.txt" in settings["Env"]
    undo = "install --no-deps --no-index /wheels/vllm_kunlun-*.whl"
    log = succeeded(buildah.extend("fixed", f"RUN ! pip {undo} && ! uv pip {undo} && {VERIFY}"))
    assert "The user requested (constraint)" in log
    assert "conflicts with `--no-binary`" in log
    assert ".whl\n" not in succeeded(buildah.extend("fixed", "RUN ls -1R /opt/wheelmend"))


def test_a_wheel_that_keeps_the_version_and_a_copy_that_shadows_it(buildah, context):
    build(load_vendor("vllm_kunlun"), out=context / "dist", test=False, keep_version=True)
    log = succeeded(buildah.build(context, "fixed", BASE_IMAGE="base"))
    assert "vllm-kunlun 0.11.1 verified" in log

    checkout = "RUN cp -R /opt/venv/lib/*/site-packages/vllm_kunlun /workspace"
    succeeded(buildah.extend("base", checkout, "shadowed"))
    failed = buildah.build(context, "unfixed", BASE_IMAGE="shadowed")
    assert failed.returncode
    assert "It is in the working directory" in failed.stdout


def test_the_multi_stage_form_mends_what_is_installed(buildah, context, tmp_path):
    succeeded(buildah.extend("base", "ENV PYTHON=/no/python VENDOR=maker", "with-names"))
    log = succeeded(buildah.build(context, "fixed", BASE_IMAGE="with-names", VENDOR="vllm_kunlun"))
    version = build(load_vendor("vllm_kunlun"), out=tmp_path / "dist", test=False).version
    assert f"vllm-kunlun {version} verified" in log
    log = succeeded(buildah.extend("fixed", "RUN pip list --format=freeze && ls -1 / /tmp"))
    assert set(re.findall(r"(?m)^(\S+)==", log)) - {"setuptools"} == {"pip", "vllm-kunlun"}
    assert {"context", "mend", "workspace"} & set(log.splitlines()) == {"workspace"}


def test_a_newer_package_with_an_extension_is_replaced_only_by_force(buildah, context):
    version = build(load_vendor("vllm_kunlun"), out=context / "dist", test=False).version
    succeeded(buildah.extend("base", "RUN pip install /others/vllm_kunlun-*.whl", "newer"))
    failed = buildah.build(context, "unfixed", BASE_IMAGE="newer")
    assert failed.returncode
    assert "0.15 is installed, and the wheel mends 0.11.1, which is older" in failed.stdout
    assert "_kunlun.so: is compiled" in failed.stdout
    log = succeeded(buildah.build(context, "fixed", BASE_IMAGE="newer", FORCE_REPLACE=1))
    assert f"vllm-kunlun {version} verified" in log


def test_a_non_root_base_whose_pip_conf_has_constraints(buildah, context):
    build(load_vendor("vllm_kunlun"), out=context / "dist", test=False)
    succeeded(buildah.extend("base", NON_ROOT, "non-root"))
    failed = buildah.build(context, "unfixed", BASE_IMAGE="non-root")
    assert failed.returncode
    assert "`--build-arg BASE_USER=app`" in failed.stdout

    succeeded(buildah.build(context, "fixed", BASE_IMAGE="non-root", BASE_USER="app"))
    assert buildah.settings("fixed")["User"] == "app"
    as_another_user = f"USER 0\nRUN HOME=/root {VERIFY} && ! pip install /others/torch-*.whl"
    log = succeeded(buildah.extend("fixed", as_another_user))
    assert "The user requested (constraint) torch==2.5+xpu" in log


def test_from_an_empty_folder_to_a_verified_image(buildah, tmp_path):
    """A new user's way, on a base whose environment has uv and no pip."""
    tools, repository = tmp_path / "tools", tmp_path / "fixes"
    repository.mkdir()
    variables = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    variables["PATH"] = f"{tools}/bin:{os.environ['PATH']}"

    def run(line):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return succeeded(subprocess.run(line, shell=True, cwd=repository, env=variables, **options))

    python, project = sys.executable, copy_context(tmp_path / "project")
    run(f"{python} -m pip wheel --no-deps --wheel-dir ../wheel {project}")
    run(f"{python} -m venv {tools} && pip install --no-compile ../wheel/*.whl && rm -r ../wheel")
    run("wheelmend init")
    run("wheelmend unpack kunlun --package vllm-kunlun --version 0.11.1 --out work")
    run("echo 'MENDED = True' >> work/vllm_kunlun/__init__.py")
    run("wheelmend capture kunlun mark --edited work --summary 'There is no mark.'")
    shutil.rmtree(tools)
    run(f"make wheel ci-matrix VENDOR=kunlun PYTHON={python}")

    succeeded(buildah.extend("base", "RUN pip uninstall --yes pip", "without-pip"))
    verified = re.compile(r"vllm-kunlun 0.11.1\+mend\S+ verified")
    assert verified.search(succeeded(buildah.build(repository, "fixed", BASE_IMAGE="without-pip")))
    shutil.rmtree(repository / "dist")
    mended_there = buildah.build(repository, "fixed", BASE_IMAGE="without-pip", VENDOR="kunlun")
    assert verified.search(succeeded(mended_there))
