import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.checkouts import PROJECT, PYPROJECT, commit, snapshot, write_files
from tests.support.projects import replacement, working_project
from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel, wheel_files
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source
from wheelmend.workflows.build import build
from wheelmend.workflows.vendors import load_vendor

BROKEN_SETUP = "raise SystemExit('no compiler for this chip')\n"


def source_patch(match, code, *, versions="==1.0", keys=""):
    return (
        f"summary = 'It does not build.'\nversions = '{versions}'\n{keys}\n[[edit]]\n"
        f"op = 'replace'\nbefore_build = true\nfile = 'setup.py'\n"
        f"match = '''{match}'''\ncode = '''{code}'''\n"
    )


@pytest.fixture
def project(monkeypatch, tmp_path):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    with working_project(monkeypatch, tmp_path) as project:
        project.vendor(limit=replacement(">=1"))
        yield project


def built(project, origin, *options):
    arguments = ["build", "acme", "--no-test", "--no-isolation", "--from", origin, *options]
    return Path(project.json(*arguments)["wheel"])


def refused(project, origin, *options, status=2):
    result = project.run("build", "acme", "--no-test", "--from", origin, *options)
    assert result.exit_code == status, result.output
    assert not list(project.root.glob("dist/*"))
    return result.stderr


def test_every_form_gives_the_same_bytes_and_touches_nothing(project, tmp_path):
    folder = commit(tmp_path / "acme", PROJECT, tag="v1.0")
    before = snapshot(folder)
    origins = [make_sdist(tmp_path, PROJECT), folder, f"git+{folder.as_uri()}@v1.0"]
    assert len({built(project, origin).read_bytes() for origin in origins}) == 1
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert wheel_files(wheel)["acme/core.py"] == b"LIMIT = 2\n"
    assert snapshot(folder) == before
    assert not list(tmp_path.glob("tmp/*"))


def test_a_release_with_only_an_sdist_is_built_in_isolation(project, tmp_path):
    project.server.add(make_wheel(tmp_path, {"toolkit.py": "NAME = 'kit'"}, name="toolkit"))
    setup = (
        "import importlib.util, toolkit\n"
        "FILES['acme/seen'] = f\"{toolkit.NAME} {importlib.util.find_spec('libcst')}\""
    )
    files = {"pyproject.toml": PYPROJECT.replace("[]", "['toolkit']"), "setup.py": setup}
    sdist = make_sdist(tmp_path, PROJECT | files)
    project.server.add(sdist)
    message = refused(project, sdist, "--offline")
    assert "cannot be installed offline" in message
    assert "--no-isolation" in message
    wheel = project.json("build", "acme", "--no-test", "--version", "1.0")["wheel"]
    assert wheel_files(wheel)["acme/seen"] == b"kit None"


@pytest.mark.parametrize("setting", ["PIP_FIND_LINKS", "UV_FIND_LINKS"])
def test_offline_requirements_come_from_local_folders(project, tmp_path, monkeypatch, setting):
    make_wheel(tmp_path / "wheels", {"toolkit.py": ""}, name="toolkit")
    monkeypatch.setenv(setting, "wheels")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PATH", str(Path(find_uv_bin()).parent), prepend=":")
    files = {"pyproject.toml": PYPROJECT.replace("[]", "['toolkit']"), "setup.py": "import toolkit"}
    sdist = make_sdist(tmp_path, PROJECT | files)
    wheel = project.json("build", "acme", "--no-test", "--offline", "--from", sdist)["wheel"]
    assert wheel_files(wheel)["acme/core.py"] == b"LIMIT = 2\n"


def test_settings_and_another_interpreter_reach_the_backend(project, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "image"], check=True)
    setup = "import sys; FILES['acme/seen'] = f'{sys.prefix} {SETTINGS}'"
    folder = write_files(tmp_path / "acme", PROJECT | {"setup.py": setup, "build.py": "1 / 0"})
    monkeypatch.setenv("WHEELMEND_BUILD_PYTHON", "../image/bin/python")
    monkeypatch.chdir(folder)
    wheel = built(project, ".", "--specs=../vendor_specs", "-Ca=1", "-Cb=x=y", "-Ca=2")
    settings = {"a": ["1", "2"], "b": "x=y"}
    assert wheel_files(wheel)["acme/seen"].decode() == f"{tmp_path / 'image'} {settings}"


def test_a_failed_build_shows_the_end_of_its_log_without_secrets(project, tmp_path, monkeypatch):
    monkeypatch.setenv("MIRROR", "https://builder:hunter2%21@example.org/simple")
    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    setup = (
        "import os\nfor n in range(100): print('line', n)\n"
        "print(os.environ['MIRROR'], os.environ['HF_TOKEN'], 'hunter2!', 'https://h/f?sig=abc')\n"
        "import torch_for_this_chip"
    )
    folder = write_files(tmp_path / "acme", PROJECT | {"setup.py": setup})
    message = refused(project, folder, "--no-isolation")
    log = Path(re.search(r"The whole log is in (\S+)", message)[1]).read_text()
    assert "line 0\n" in log
    assert "line 0\n" not in message
    assert "No module named 'torch_for_this_chip'" in message
    assert "WHEELMEND_BUILD_PYTHON" in message
    for text in (log, message):
        assert "https://****@example.org/simple **** **** https://h/f?****\n" in text


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"pyproject.toml": "[project]\nname = 'other'"}, [], "this is other, and acme fixes acme"),
        ({"pyproject.toml": "[build-system"}, [], "Failed to parse"),
        ({"pyproject.toml": PYPROJECT.replace('"backend"', '"gone"')}, [], "is not available"),
        ({}, ["-C=1"], "a setting has no key"),
        (
            {"setup.py": "TAG = 'cp311-cp311-linux_x86_64'"},
            ["--platform=linux_aarch64"],
            "run wheelmend inside the image",
        ),
    ],
)
def test_refusals(project, tmp_path, files, options, message):
    folder = write_files(tmp_path / "acme", PROJECT | files)
    assert message in refused(project, folder, "--no-isolation", *options)


def test_source_edits_hold_the_version_and_count_in_the_digest(project, tmp_path):
    files = PROJECT | {"setup.py": "FILES['acme/kernel'] = 'slow'\n"}
    folder = commit(tmp_path / "acme", files, tag="v1.0")
    (tmp_path / "vendor_specs/acme/limit.toml").unlink()
    names = set()
    for speed in ("fast", "faster"):
        project.vendor(kernel=source_patch('"slow"', f'"{speed}"'))
        wheel = built(project, folder)
        assert wheel.name.startswith("acme-1.0+mend.1.h")
        assert wheel_files(wheel)["acme/kernel"].decode() == speed
        names.add(wheel.name)
    assert len(names) == 2


def test_source_edits_mend_a_build_that_cannot_tell_its_version(project, tmp_path):
    project.vendor(chip=source_patch("raise SystemExit($_)", "pass"))
    files = PROJECT | {"setup.py": BROKEN_SETUP}
    folder = write_files(tmp_path / "acme", files)
    assert "give the version with --version" in refused(project, folder, "--no-isolation")
    from_folder = built(project, folder, "--version=1.0").read_bytes()
    assert built(project, make_sdist(tmp_path, files)).read_bytes() == from_folder


def test_a_source_edit_that_does_not_fit_stops_before_any_build(project, tmp_path):
    project.vendor(chip=source_patch("missing()", "pass"))
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')"
    sdist = make_sdist(tmp_path, PROJECT | {"setup.py": setup})
    assert "chip.toml:" in refused(project, sdist, "--no-isolation", status=1)
    assert not (tmp_path / "ran").exists()


def test_a_source_edit_may_not_change_the_version(project, tmp_path):
    project.vendor(chip=source_patch('"1.0"', '"2.0"'))
    sdist = make_sdist(tmp_path, PROJECT | {"setup.py": "VERSION = '1.0'"})
    assert "edits made it 2.0" in refused(project, sdist, "--no-isolation", status=1)


def test_source_edits_for_a_local_version_that_the_build_adds(project, tmp_path):
    project.vendor(chip=source_patch("FAST = 0", "FAST = 1", keys="local = 'corex*'"))
    sdist = make_sdist(tmp_path, PROJECT | {"setup.py": "VERSION = '1.0+corex'\nFAST = 0\n"})
    assert "--version 1.0+corex" in refused(project, sdist, "--no-isolation")
    assert built(project, sdist, "--version=1.0+corex").name.startswith("acme-1.0+corex.mend.1.")


@pytest.mark.releases
@pytest.mark.builds
def test_setuptools_with_scm_and_a_compiler(tmp_path):
    setup = (
        "from setuptools import Extension, setup\n"
        "setup(name='acme', packages=['acme'], use_scm_version=True,\n"
        "      ext_modules=[Extension('acme.kernel', ['kernel.c'])])\n"
    )
    files = {
        "pyproject.toml": "[build-system]\nrequires = ['setuptools', 'setuptools-scm']\n",
        "setup.py": setup,
        "kernel.c": 'const char *speed = "slow kernel";\n',
        "acme/__init__.py": "",
    }
    folder = commit(tmp_path / "acme", files, tag="v1.0")
    write_files(folder, {"build/lib/acme/deleted.py": ""})
    patch = (
        "summary = 'Slow.'\nversions = '==1.0'\n[[edit]]\nop = 'replace_text'\n"
        "before_build = true\nfile = 'kernel.c'\nmatch = 'slow'\ncode = 'fast'\ncount = 1\n"
    )
    specs = {"acme/vendor.toml": "format = 1\npackage = 'acme'", "acme/kernel.toml": patch}
    vendor = load_vendor("acme", write_files(tmp_path / "specs", specs))
    first, second = (
        build(vendor, Source(origin=str(folder), version="1.0"), out=tmp_path / out, test=False)
        for out in ("first", "second")
    )
    assert str(first.upstream_version) == "1.0"
    assert first.wheel.read_bytes() == second.wheel.read_bytes()
    package = {path: it for path, it in wheel_files(first.wheel).items() if path[4] == "/"}
    assert package.pop("acme/__init__.py") == b""
    (kernel,) = package.values()
    assert b"fast kernel" in kernel


@pytest.mark.releases
@pytest.mark.builds
def test_kunlun_is_the_same_from_its_wheel_its_sdist_a_folder_and_git(tmp_path):
    with Index() as index:
        files = index.release("vllm-kunlun", "0.11.1")
        (sdist,) = (index.download(it).path for it in files if it.filename.endswith(".tar.gz"))
    subprocess.run(["tar", "-xf", sdist, "-C", tmp_path], check=True)
    folder = commit(tmp_path / "vllm_kunlun-0.11.1", {}, tag="v0.11.1")
    origins = [None, str(sdist), str(folder), f"git+{folder.as_uri()}@v0.11.1"]
    builds = [
        build(load_vendor("vllm_kunlun"), Source(origin=origin), out=tmp_path / str(n), test=False)
        for n, origin in enumerate(origins)
    ]
    packages = [
        {path: it for path, it in wheel_files(each.wheel).items() if ".dist-info/" not in path}
        for each in builds
    ]
    assert packages == [packages[0]] * 4
    # The published wheel's version may differ: another setuptools wrote its metadata.
    assert len({each.wheel.read_bytes() for each in builds[1:]}) == 1


def test_a_build_ignores_uvs_settings_if_it_is_told_to(project, monkeypatch):
    write_files(project.root / "checkout", PROJECT)
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "never")
    assert "UV_HTTP_TIMEOUT" in refused(project, "checkout")
    monkeypatch.setenv("WHEELMEND_INDEX_SETTINGS", "pip")
    assert built(project, "checkout").exists()
