"""Follows the manual from an old Dockerfile to a nightly upgrade, and looks into its images."""

import io
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.images import write_base
from tests.support.index import isolate
from tests.support.installs import write_files
from tests.support.manual import Reader
from tests.support.podman import isolated_podman, podman
from tests.support.wheels import make_wheel, wheel_files

pytestmark = pytest.mark.containers

DOCS = Path(__file__).parents[1] / "docs"
SESSION = "migrating.md layers.md nightly.md"
SITE = f"/opt/venv/lib/python3.{sys.version_info.minor}/site-packages"
ROUTING = "def route(scores):\n    return max(scores)\n"


def build_vendor_image(folder, major, news="", timeout=5):
    """Three packages that no index has. The plugin pins accel's exact build."""
    device = f"{news}TIMEOUT = {timeout}\n\n\ndef name():\n    return 'xpu'\n\n\nRETRIES = 0\n"
    packages = {
        "accel": ("device", device, f"{major}.0+xpu", []),
        "plugin": (
            "routing",
            ROUTING.replace("max", "min"),
            f"{major}.0",
            [f"accel=={major}.0+xpu"],
        ),
        "tools": ("launch", f'{news}DEVICE = "cuda"\n', f"{major}.0", []),
    }
    for name, (module, code, version, requires) in packages.items():
        files = {f"{name}/__init__.py": "", f"{name}/{module}.py": code}
        make_wheel(folder, files, name, version, requires=requires)
    install = "pip uninstall --yes vllm-kunlun && pip install /new/*.whl && rm -r /new"
    write_files(folder, {"Dockerfile": f"FROM base\nCOPY *.whl /new/\nRUN {install}\n"})
    podman("build", f"--tag=vendor:{major}", folder)


def package_files(image):
    container = podman("create", image, "sh").decode().strip()
    files = {}
    for package in ("accel", "plugin", "tools"):
        with tarfile.open(
            fileobj=io.BytesIO(podman("cp", f"{container}:{SITE}/{package}", "-"))
        ) as tar:
            members = (
                member for member in tar if member.isfile() and "__pycache__" not in member.name
            )
            files |= {member.name: tar.extractfile(member).read().decode() for member in members}
    podman("rm", container)
    return files


@pytest.fixture
def reader(tmp_path, monkeypatch):
    write_base(tmp_path)
    isolate(monkeypatch, tmp_path)  # The index may have other packages of these names.
    isolated_podman(monkeypatch, tmp_path)
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")
    monkeypatch.setenv("BUILDAH_LAYERS", "false")  # Each layer would be a full copy.
    podman("build", "--tag=base", tmp_path / "base")
    build_vendor_image(tmp_path / "vendor1", 1)
    build_vendor_image(tmp_path / "vendor2", 2, news="NEW = True\n\n")
    yield Reader(write_files(tmp_path / "service", {"routing.py": ROUTING}))
    podman("rmi", "--all", "--force")


def test_from_an_old_dockerfile_to_a_newer_base(reader):
    for name in SESSION.split():
        differences = reader.follow(DOCS / name)
        assert not differences, "\n".join(differences)

    old = package_files("old")
    assert sum(old[path] != text for path, text in package_files("vendor:1").items()) == 3
    assert package_files("fixed") == old
    device = old["accel/device.py"].replace("RETRIES = 0", "RETRIES = 3")
    assert package_files("both") == old | {"accel/device.py": device}
    (joined,) = reader.folder.glob("dist/accel-*.whl")
    assert wheel_files(joined)["accel/device.py"].decode() == device
    newer = {path: f"NEW = True\n\n{old[path]}" for path in ("accel/device.py", "tools/launch.py")}
    assert package_files("upgraded") == old | newer
    for image in ("fixed", "both", "upgraded"):
        steps = f"FROM {image}\nRUN pip check && python3 /opt/wheelmend/dist/wheelmend_verify.py\n"
        podman("build", write_files(reader.folder.parent / "probe", {"Dockerfile": steps}))

    go_on_after_a_conflict(reader.folder)
    assert package_files("upgraded") == old | newer


def go_on_after_a_conflict(folder):
    """Do what nightly.md says, with a third base that changes the line of a patch."""

    def run(command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.call(command, shell=True, cwd=folder, env=os.environ | {"PATH": path})

    podman("rmi", "upgraded")
    build_vendor_image(folder.parent / "vendor3", 3, news="NEW = True\n\n", timeout=7)
    assert run("rm report.md && sh upgrade-base.sh vendor:3") == 1
    device = folder / "rebase-accel/accel/device.py"
    device.write_text(re.sub(r"(?s)<{7} .*>{7} .*?\n", "TIMEOUT = 60\n", device.read_text()))
    assert run("wheelmend rebase accel --continue --markdown >> report.md") == 0
    assert run("sh upgrade-base.sh vendor:3") == 0
    assert (folder / "Dockerfile").read_text().startswith("FROM vendor:3\n")
    report = (folder / "report.md").read_text()
    assert ("1 merged" in report, "Move tools to tools 3.0" in report) == (True, True)
