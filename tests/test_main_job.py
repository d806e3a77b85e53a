"""The real vllm-kunlun 0.11.1 goes in, and a fixed wheel comes out, however it is installed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from installer.sources import WheelFile
from uv import find_uv_bin

import wheelmend
from tests.support.wheels import wheel_files
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target

pytestmark = pytest.mark.releases
ROOT = Path(__file__).parent.parent
PATCHED = {
    "vllm_kunlun/lora/punica_wrapper/punica_kunlun.py",
    "vllm_kunlun/models/__init__.py",
    "vllm_kunlun/models/interns1.py",
    "vllm_kunlun/models/qwen2_vl.py",
    "vllm_kunlun/models/seed_oss.py",
    "vllm_kunlun/ops/_kunlun_ops.py",
    "vllm_kunlun/ops/activation.py",
    "vllm_kunlun/ops/fused_moe/layer.py",
    "vllm_kunlun/ops/linear.py",
    "vllm_kunlun/ops/quantization/compressed_tensors/compressed_tensors_moe.py",
    "vllm_kunlun/ops/quantization/moe_wna16.py",
    "vllm_kunlun/platforms/kunlun.py",
}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


@pytest.fixture(scope="module")
def vendor():
    return wheelmend.load_vendor("vllm_kunlun", ROOT / "vendor_specs")


@pytest.fixture(scope="module")
def upstream(vendor):
    with Index() as index:
        return index.fetch(vendor.package, "0.11.1", Target(), vendor.pins).path


@pytest.fixture(scope="module")
def built(vendor, tmp_path_factory):
    return wheelmend.build(vendor, out=tmp_path_factory.mktemp("dist"), test=False)


def modules(files):
    return {path: content for path, content in files.items() if ".dist-info/" not in path}


def test_only_the_patched_modules_and_the_metadata_differ(upstream, built):
    old, new = modules(wheel_files(upstream)), modules(wheel_files(built.wheel))
    assert old.keys() == new.keys()
    assert {path for path in old if old[path] != new[path]} == PATCHED
    with WheelFile.open(built.wheel) as wheel:
        wheel.validate_record()


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_replaces_the_installed_release_without_force(upstream, built, tmp_path, tool):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    python = tmp_path / "bin" / "python"
    install = {
        "pip": [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"],
        "uv": [find_uv_bin(), "pip", "install", "--python", python],
    }[tool]
    for wheel in (upstream, built.wheel):
        run(*install, "--no-deps", "--no-index", wheel)
    assert not (tmp_path / "bin" / "vllm-kunlun").exists()
    assert wheelmend.verify(built.wheel, python=str(python))


def test_the_diff_gives_the_same_modules(vendor, upstream, built, tmp_path):
    with ZipFile(upstream) as archive:
        archive.extractall(tmp_path)
    run("patch", "-p1", "--fuzz=0", cwd=tmp_path, input=wheelmend.diff(vendor))
    expected = modules(wheel_files(built.wheel))
    assert {path: (tmp_path / path).read_bytes() for path in expected} == expected


@pytest.mark.builds
@pytest.mark.parametrize("form", ["wheel from the sdist", "git URL"])
def test_installed_elsewhere_it_builds_the_same_bytes_in_an_empty_folder(built, tmp_path, form):
    project, site, empty = tmp_path / "project", tmp_path / "site", tmp_path / "empty"
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("codemods", "vendor_specs"):
        shutil.copytree(ROOT / name, project / name, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    if form == "git URL":
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
            run("git", *arguments, cwd=project)
        source = f"git+{project.as_uri()}"
    else:
        run(sys.executable, "-m", "build", project)
        (source,) = project.glob("dist/*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source)
    shipped = {
        path.relative_to(project / "codemods")
        for path in project.glob("codemods/wheelmend/**/*.py")
    }
    shipped |= {
        "wheelmend" / path.relative_to(project) for path in project.glob("vendor_specs/**/*.*")
    }
    assert [path for path in shipped if not (site / path).exists()] == []

    empty.mkdir()
    # -S keeps the checkout's editable install out of sight, and leaves its dependencies in.
    path = os.pathsep.join([str(site), str(Path(pytest.__file__).parent.parent)])
    command = [sys.executable, "-S", "-m", "wheelmend", "build", "vllm_kunlun", "--json"]
    report = json.loads(
        run(*command, cwd=empty, env=os.environ | {"PYTHONPATH": path, "TZ": "Asia/Tokyo"})
    )
    assert (empty / report["wheel"]).read_bytes() == built.wheel.read_bytes()
    assert sum(patch["check"] is not None for patch in report["patches"]) == 9

    # A repository's `make` installs this requirement, with whatever pip Python came with.
    command[-3:] = ["init", "--json"]
    report = json.loads(run(*command, cwd=empty, env=os.environ | {"PYTHONPATH": path}))
    assert (empty / report["requirement"]).is_file()
    install = ["install", "--no-deps", "--no-index", "--target=again", "-r.ci/requirements.txt"]
    run(sys.executable, "-m", "pip", *install, cwd=empty)
