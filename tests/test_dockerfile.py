"""Both forms of the Dockerfile, built by buildah on a base that holds the broken vllm-kunlun."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest
from uv import find_uv_bin

from wheelmend.workflows.build import build
from wheelmend.workflows.vendors.load import load_vendor

pytestmark = pytest.mark.containers

ROOT = Path(__file__).parents[1]
CONTEXT = ("Dockerfile", ".dockerignore", "pyproject.toml", "README.md", "LICENSE")
VERIFY = "python3 /opt/wheelmend/dist/wheelmend_verify.py"
PYTHON_HOME = Path(sys.base_prefix).resolve()

# The folder of wheels stands in for an index, so that the builds need no network.
BASE = f"""\
FROM scratch
COPY root /
ENV PATH=/opt/venv/bin:/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_CONSTRAINT=/pins.txt
RUN chmod 1777 /tmp && echo 'pip>=1' > /pins.txt \\
 && {PYTHON_HOME}/bin/python3.{sys.version_info.minor} -m venv /opt/venv \\
 && pip install --no-deps vllm-kunlun
WORKDIR /workspace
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

    def extend(self, image, instructions, tag="extended"):
        context = self.store / "extension"
        context.mkdir(exist_ok=True)
        (context / "Dockerfile").write_text(f"FROM {image}\n{instructions}\n")
        return self.build(context, tag)


def succeeded(result):
    assert result.returncode == 0, result.stdout
    return result.stdout


def copy_system(root):
    """This Python, a shell and a few programs, with the libraries that they load."""
    library = Path(sysconfig.get_path("stdlib")).resolve()
    unneeded = shutil.ignore_patterns("site-packages", "test", "config-*", "__pycache__", "idlelib")
    shutil.copytree(library, f"{root}{library}", ignore=unneeded)
    python = PYTHON_HOME / f"bin/python3.{sys.version_info.minor}"
    files = {
        f"/bin/{name}": shutil.which(name) for name in ("sh", "chmod", "cp", "ls", "mkdir", "rm")
    }
    files |= {str(python): python, "/bin/uv": find_uv_bin()}
    programs = [*files.values(), *library.glob("lib-dynload/*.so")]
    loaded = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    files |= {path: path for path in re.findall(r"(/\S+) \(0x", loaded)}
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
        libc = next(Path(path) for path in files if path.endswith("/libc.so.6"))
        files[str(libc.with_name(name))] = libc.with_name(name)  # What manylinux wheels expect.
    for target, source in files.items():
        Path(root + target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root + target)
    Path(root, "tmp").mkdir(exist_ok=True)


def copy_context(folder):
    folder.mkdir()
    for name in CONTEXT:
        shutil.copy(ROOT / name, folder)
    for name in ("codemods", "vendor_specs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
    return folder


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    copy_system(str(folder / "base/root"))
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "-d",
        folder / "base/root/wheels",
    ]
    subprocess.run([*download, copy_context(folder / "project"), "setuptools"], check=True)
    subprocess.run([*download, "--no-deps", "vllm-kunlun==0.11.1"], check=True)
    (folder / "base/Dockerfile").write_text(BASE)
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
    settings = json.loads(succeeded(buildah("inspect", "--type=image", "fixed")))["OCIv1"]["config"]
    assert "PIP_CONSTRAINT=/pins.txt /opt/wheelmend/dist/constraints.txt" in settings["Env"]
    undo = "install --no-deps --no-index /wheels/vllm_kunlun-*.whl"
    log = succeeded(buildah.extend("fixed", f"RUN ! pip {undo} && ! uv pip {undo} && {VERIFY}"))
    assert "The user requested (constraint)" in log
    assert "No solution found" in log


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
    log = succeeded(buildah.build(context, "fixed", BASE_IMAGE="base", VENDOR="vllm_kunlun"))
    version = build(load_vendor("vllm_kunlun"), out=tmp_path / "dist", test=False).version
    assert f"vllm-kunlun {version} verified" in log
    log = succeeded(buildah.extend("fixed", "RUN pip list --format=freeze && ls -1 / /tmp"))
    assert set(re.findall(r"(?m)^(\S+)==", log)) - {"setuptools"} == {"pip", "vllm-kunlun"}
    assert {"context", "mend", "workspace"} & set(log.splitlines()) == {"workspace"}
