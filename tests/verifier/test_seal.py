"""`wheelmend_verify.py --seal`: the fix stays, and can be verified without its wheel."""

import random
import shutil

import pytest
from uv import find_uv_bin

from tests.support.installs import unzip_into, write_files
from tests.support.wheels import make_wheel, sha256_of
from tests.verifier.test_install import UV_FOLDER, Image
from tests.wheels.mending import FILES, mend
from wheelmend.verifier.driver import write_verifier

PROJECT = """[project]
name = "service"
version = "1"
dependencies = ["acme", "other"]
[tool.uv]
no-index = true
find-links = ["upstream"]
"""
SETTINGS = 'no-build-package = [\n  "torch",\n]\n[pip]\nstrict = false\n'


@pytest.fixture
def image(tmp_path, python):
    """acme is fixed and sealed. The image had settings for uv already."""
    image = Image(tmp_path, python)
    write_files(tmp_path, {"xdg/uv/uv.toml": SETTINGS, "pyproject.toml": PROJECT})
    image.variables |= {
        "PATH": UV_FOLDER,
        "XDG_CONFIG_DIRS": str(tmp_path / "xdg"),
        "UV_PROJECT_ENVIRONMENT": str(python.parents[1]),
        "UV_PYTHON": str(python),
        "UV_OFFLINE": "1",
    }
    image.other = make_wheel(tmp_path / "upstream", {"other.py": ""}, name="other")
    unzip_into(image.site, FILES, version="1.0+vendor")
    assert image.run(find_uv_bin(), "lock").returncode == 0
    seal(image)
    return image


def seal(image):
    image.verifier("--install")
    image.verifier("--seal", "sealed")
    shutil.rmtree(image.script.parent)
    image.script = image.root / "sealed" / image.script.name


@pytest.mark.parametrize("command", ["sync", "run python -V", "pip install --reinstall acme"])
def test_uv_fails_and_leaves_the_fix(image, command):
    result = image.run(find_uv_bin(), *command.split())
    assert (bool(result.returncode), "acme" in result.stdout) == (True, True)
    assert "verified" in image.verifier()


@pytest.mark.parametrize(
    "command", ["pip install -r pylock.toml", "sync --frozen --inexact --no-install-package acme"]
)
def test_uv_installs_other_packages(image, command):
    wheel = f'{{ path = "{image.other}", hashes = {{ sha256 = "{sha256_of(image.other)}" }} }}'
    package = f'[[packages]]\nname = "other"\nversion = "1.0"\nwheels = [{wheel}]\n'
    write_files(image.root, {"pylock.toml": f'lock-version = "1.0"\ncreated-by = "a"\n{package}'})
    result = image.run(find_uv_bin(), *command.split())
    assert (image.site / "other.py").exists(), result.stdout
    assert "verified" in image.verifier()


def test_a_second_layer_keeps_no_wheel_and_still_verifies_the_first(image):
    files = {"big/a.py": "", "big/kernel.so": random.Random(0).randbytes(1 << 20)}
    mend(make_wheel(image.root, files, name="big"), image.root / "dist", {"big/a.py": b"x = 1\n"})
    image.script = write_verifier(image.root / "dist")
    seal(image)
    assert image.verifier().count("verified") == 2
    assert sum(path.stat().st_size for path in image.script.parent.iterdir()) < 100_000
    for path in ("acme/core.py", "big/kernel.so"):
        (image.site / path).write_text("changed")
        assert path in image.run(image.python, image.script).stdout


def test_an_image_in_which_uv_reads_no_settings_is_refused(tmp_path, python):
    image = Image(tmp_path, python)
    image.variables["UV_NO_CONFIG"] = "1"
    result = image.run(python, image.script, "--seal", "sealed")
    assert (result.returncode, "set it to 0" in result.stdout) == (2, True)
