"""vllm-kunlun 0.11.1 gives the same fixed files, wherever it is installed."""

import subprocess
import sys

import pytest

from tests.support.installs import install, write_files
from tests.support.podman import isolated_podman, make_image, podman
from tests.support.wheels import wheel_files
from wheelmend.progress import SILENT
from wheelmend.sources.index.releases import Index
from wheelmend.sources.inventory import pack_installed
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.workflows.build import build
from wheelmend.workflows.hotfix import hotfix, undo_hotfix
from wheelmend.workflows.vendors import load_vendor

pytestmark = pytest.mark.releases

VENDOR = load_vendor("vllm_kunlun")
SETUP = """from setuptools import setup
setup(name="vllm-kunlun", version="0.11.1", packages=["vllm_kunlun"])
"""


@pytest.fixture(scope="module")
def upstream():
    with Index(False, SILENT) as index:
        return index.fetch(VENDOR.package, "0.11.1", Target(None, None), VENDOR.pins).path


@pytest.fixture(scope="module")
def expected(upstream, tmp_path_factory):
    return built(upstream, tmp_path_factory.mktemp("expected"))


def built(origin, folder):
    return build(VENDOR, Source(origin=str(origin)), out=folder / "dist", test=False).wheel


def package_in(wheel):
    return {path: data for path, data in wheel_files(wheel).items() if "-info/" not in path}


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_an_environment(tool, tmp_path, python, upstream, expected):
    install(tool, "--prefix", python.parents[1], upstream)
    wheel = built(f"env:{python}", tmp_path)
    assert (wheel.name, package_in(wheel)) == (expected.name, package_in(expected))


def test_an_editable_install(tmp_path, python, upstream, expected):
    checkout = write_files(tmp_path / "checkout", package_in(upstream) | {"setup.py": SETUP})
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--use-pep517"]
    subprocess.run([*pip, "--editable", checkout], check=True)
    assert package_in(built(f"env:{python}", tmp_path)) == package_in(expected)


@pytest.mark.containers
def test_an_image_a_container_and_a_hotfix(monkeypatch, tmp_path, upstream, expected):
    install("uv", "--prefix", tmp_path / "root/usr/local", upstream)
    isolated_podman(monkeypatch, tmp_path)
    make_image("vendor", tmp_path / "root")
    podman("create", "--name", "service", "vendor", "serve")
    for origin in ("image:vendor", "container:service"):
        wheel = built(origin, tmp_path)
        assert (wheel.name, package_in(wheel)) == (expected.name, package_in(expected))

    def running():
        return package_in(
            pack_installed(VENDOR.package, Source(origin="container:service"), tmp_path).path
        )

    assert [check.summary for check in hotfix(VENDOR, "service").checks] == [
        "reproduced, fixed"
    ] * 7
    assert running() == package_in(expected)
    undo_hotfix(VENDOR, "service")
    assert running() == package_in(upstream)
