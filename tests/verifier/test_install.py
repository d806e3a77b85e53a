"""`wheelmend_verify.py --install`, the Dockerfile's install step, in virtual environments."""

import shlex
import subprocess
from pathlib import Path

import pip
import pytest
from uv import find_uv_bin

from tests.support.installs import unzip_into, write_files
from tests.support.wheels import make_wheel
from tests.wheels.mending import FILES, mend
from wheelmend.verifier.driver import write_verifier

UV_FOLDER = str(Path(find_uv_bin()).parent)


class Image:
    """An environment without an installer, and a folder with the fixed wheel."""

    def __init__(self, root, python):
        self.root, self.python = root, python
        (self.site,) = python.parents[1].glob("lib/*/site-packages")
        self.upstream = make_wheel(root / "upstream", FILES, version="1.0+vendor")
        self.wheel = mend(self.upstream, root / "dist").path
        self.script = write_verifier(root / "dist")
        self.variables = {"HOME": str(root), "PATH": str(root / "nothing")}

    def add_pip(self):
        (self.site / "pip").symlink_to(Path(pip.__file__).parent)

    def run(self, *command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, env=self.variables, cwd=self.root, **options)

    def verifier(self, *arguments):
        result = self.run(self.python, self.script, *arguments)
        assert result.returncode == 0, result.stdout
        return result.stdout

    @property
    def constraints(self):
        return (self.root / "dist/constraints.txt").read_text().splitlines()[1:]


@pytest.fixture
def image(tmp_path, python):
    return Image(tmp_path, python)


@pytest.mark.parametrize("installer", ["uv", "the one that Python bundles"])
def test_an_environment_without_pip(image, installer):
    unzip_into(image.site, FILES, version="1.0+vendor")
    if installer == "uv":
        write_files(image.root, {"pins.txt": "acme==1.0+vendor\n"})
        image.variables |= {"PATH": UV_FOLDER, "UV_CONSTRAINT": "pins.txt"}
    image.verifier("--install")
    assert "verified" in image.verifier()
    assert not (image.site / "pip").exists()


def test_the_constraints_of_pip_conf_are_kept_except_for_the_broken_package(image):
    image.add_pip()
    unzip_into(image.site, FILES, version="1.0+vendor")
    settings = f"[global]\nconstraint = no.txt\n[install]\nconstraint = {image.root}/etc/pins.txt\n"
    write_files(image.python.parents[1], {"pip.conf": f"{settings}user = true\n"})
    pins = "\ufeffACME==1.0+vendor\r\n# why\r\n-c more.txt\r\nacme-tools==1\r\n"
    write_files(image.root / "etc", {"pins.txt": pins, "more.txt": "torch==2.5+xpu\n-c pins.txt"})
    image.verifier("--keep-constraints")
    image.verifier("--install")
    assert image.constraints == ["torch==2.5+xpu", "acme-tools==1"]
    assert "verified" in image.verifier()


def test_a_variable_already_hides_pip_conf_and_its_old_pin_is_released(image):
    image.add_pip()
    write_files(image.python.parents[1], {"pip.conf": "[global]\nconstraint = hidden.txt\n"})
    earlier = "acme==1.0+vendor.mend.1.h00000000  # wheelmend\nother==2+mend.1  # wheelmend\n"
    files = {"hidden.txt": "numpy<2\n", "pins.txt": "acme==1.0+vendor\ntorch==2\n", "old": earlier}
    write_files(image.root, files)
    image.variables["PIP_CONSTRAINT"] = "pins.txt old"
    image.verifier("--install")
    assert image.constraints == ["other==2+mend.1  # wheelmend"]
    released = (image.root / "pins.txt").read_text()
    assert released == "# Replaced by the fix: acme==1.0+vendor\ntorch==2\n"


def test_the_remedy_for_an_edited_file_works_when_uvs_cache_shares_it(image):
    image.variables |= {"PATH": UV_FOLDER, "UV_CACHE_DIR": "cache", "UV_LINK_MODE": "hardlink"}
    image.run("uv", "pip", "install", "--no-index", "--python", image.python, image.wheel)
    core = image.site / "acme/core.py"
    assert core.stat().st_nlink == 2
    with core.open("r+") as file:
        file.write("#")
    remedy = image.run(image.python, image.script).stdout.partition("Run: ")[2]
    assert image.run(*shlex.split(remedy)).returncode == 0
    assert "verified" in image.verifier()


def test_a_wheel_for_another_platform_is_reported(image):
    image.wheel.unlink()
    mend(make_wheel(image.root, FILES, tag="cp39-cp39-linux_s390x"), image.root / "dist")
    image.variables["PATH"] = UV_FOLDER
    result = image.run(image.python, image.script, "--install")
    assert result.returncode == 1
    assert "the installer failed" in result.stdout
