"""`env:`: what installers left on disk, turned back into a wheel."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile
from contextlib import nullcontext
from hashlib import sha256

import pytest

from tests.support.installs import FILES, code_in, contents, install, unzip_into, write_files
from tests.support.wheels import make_wheel, wheel_files
from tests.wheels.mending import mend
from wheelmend.disk import scratch_folder
from wheelmend.errors import InputError
from wheelmend.formats.protected import stand_in_for
from wheelmend.sources.inventory import pack_installed
from wheelmend.sources.request import Source
from wheelmend.wheels.reader import open_wheel
from wheelmend.wheels.undo import restore_upstream

INFO = "acme-1.0.dist-info"
SCRIPT = "acme-1.0.data/scripts/acme-tool"
EVERY_PART = FILES | {
    "acme/a,b é.txt": "x",
    "acme_helper.py": "",
    SCRIPT: "#!python\nprint(1)\n",
    "acme-1.0.data/scripts/acme-env": "#!/usr/bin/env python\n",
    "acme-1.0.data/headers/acme.h": "int f();\n",
    "acme-1.0.data/data/share/acme/note": "hi",
    f"{INFO}/licenses/LICENSE": "free",
}
COMMAND = "[console_scripts]\nacme = acme.core:main\n"
PKG_INFO = "Metadata-Version: 1.1\nName: acme\nVersion: 1.0\n\nAbout acme.\n"
ARM_LIBRARY = "\x7fELF\x02\x01".ljust(18, "\0").encode() + (183).to_bytes(2, "little")
EXTENSION = "acme/_C.cpython-310-aarch64-linux-gnu.so"
LITTER = ["__pycache__/core.cpython-310.pyc", "core.py.orig", ".core.py.swp", "core.pyc", ".git/x"]


@pytest.fixture
def site(tmp_path):
    return tmp_path / "env/lib/python3.10/site-packages"


@pytest.fixture
def reverse(tmp_path, reporter):
    return lambda where: (
        pack_installed("acme", Source(origin=f"env:{where}"), tmp_path, reporter).path
    )


@pytest.fixture
def upstream(tmp_path):
    scripts = [path for path in EVERY_PART if "/scripts/" in path]
    return make_wheel(tmp_path / "upstream", EVERY_PART, entry_points=COMMAND, executable=scripts)


def site_of(python):
    return next(python.parents[1].glob("lib/python*/site-packages"))


@pytest.mark.parametrize(
    ("tool", "option", "folder"),
    [("pip", "--prefix", "env"), ("uv", "--prefix", "env"), ("pip", "--target", "vendored")],
)
def test_an_install_gives_back_the_wheel(tool, option, folder, upstream, reverse, reporter):
    install(tool, option, upstream.parent / folder, upstream)
    wheel = reverse(upstream.parent / folder)
    assert (wheel.name, contents(wheel)) == (upstream.name, contents(upstream))
    assert zipfile.ZipFile(wheel).getinfo(SCRIPT).external_attr >> 16 & 0o100
    assert reporter.warnings == []


def test_a_uv_target_keeps_its_scripts_apart(tmp_path, reverse):
    files = FILES | {SCRIPT: "#!python\n"}
    install("uv", "--target", tmp_path / "t", make_wheel(tmp_path, files, entry_points=COMMAND))
    assert code_in(reverse(tmp_path / "t")) == files


def test_a_script_that_uv_starts_through_the_shell_is_restored(tmp_path, upstream, reverse):
    environment = tmp_path / "with space"
    venv.create(environment, symlinks=True)
    uv = [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-config", "--no-cache"]
    subprocess.run([*uv, "--no-index", "-p", environment, upstream], check=True)
    assert (environment / "bin/acme-tool").read_text().startswith("#!/bin/sh")
    assert contents(reverse(environment / "bin/python")) == contents(upstream)


def test_an_installed_mended_wheel_is_undone(tmp_path, upstream, reverse, reporter):
    changes = {"acme/core.py": b"LIMIT = 2\n", SCRIPT: b"#!python\n", "acme_helper.py": None}
    install("uv", "--prefix", tmp_path / "env", mend(upstream, tmp_path / "dist", changes).path)
    with open_wheel(reverse(tmp_path / "env")) as wheel:
        restored = dict(restore_upstream(wheel, reporter=reporter))
    del restored[f"{INFO}/RECORD"]
    expected = contents(upstream)
    expected["acme_helper.py"] = stand_in_for(sha256(expected["acme_helper.py"]).hexdigest())
    assert (restored, reporter.warnings) == (expected, [])


def test_a_locked_scratch_folder_will_do(site):
    with scratch_folder() as scratch:
        source = Source(origin=f"env:{unzip_into(site)}")
        assert code_in(pack_installed("Acme", source, scratch).path) == FILES


def test_nothing_of_the_environment_is_run(tmp_path, python, reverse):
    trap = f"import pathlib; pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
    files = {"acme/__init__.py": trap, "acme.pth": "import acme\n", "sitecustomize.py": trap}
    unzip_into(site_of(python), files)
    assert code_in(reverse(python)) == files
    assert not (tmp_path / "ran").exists()


def test_drift_is_taken_as_found_and_reported(site, reverse, reporter):
    unzip_into(site, FILES | {"acme/gone.py": ""})
    unzip_into(site, {"acme/plugin.py": ""}, name="acme-plugin")
    (site / "acme/gone.py").unlink()
    edits = {"acme/core.py": "LIMIT = 5\n", "acme/lib/kernel.o": "new"}
    write_files(site, edits | {f"acme/{name}": "" for name in LITTER})
    assert code_in(reverse(site)) == FILES | edits
    assert [warning.split(": ", 1)[1] for warning in reporter.warnings] == [
        "modified since the install, and taken as found: acme/core.py",
        "in RECORD but missing, and left out: acme/gone.py",
        "absent from RECORD, and included: acme/lib/kernel.o",
    ]


def test_conda_is_only_held_to_its_modules(site, reverse, reporter):
    unzip_into(site, FILES | {"acme/lib.so": "built", "acme/pruned.a": ""})
    (site / "acme/pruned.a").unlink()
    write_files(site, {f"{INFO}/INSTALLER": "conda\n", "acme/lib.so": "moved", "acme/core.py": ""})
    assert code_in(reverse(site))["acme/lib.so"] == "moved"
    assert [warning.rpartition(": ")[2] for warning in reporter.warnings] == ["acme/core.py"]


def test_record_cannot_pull_in_files_from_outside(tmp_path, site, reverse, reporter):
    write_files(tmp_path, {"private": "mine"})
    outside = [["../../../../private", "", ""], [str(tmp_path / "private"), "", ""]]
    unzip_into(site, record=lambda rows: rows + outside)
    with pytest.raises(InputError, match="outside the environment"):
        reverse(site)
    (tmp_path / "private").unlink()
    assert code_in(reverse(site)) == FILES
    assert "outside the environment" in reporter.warnings[0]


def test_links_are_followed_but_not_in_circles(tmp_path, site, reverse):
    unzip_into(site)
    (site / "acme/kernels").symlink_to(write_files(tmp_path / "kernels", {"k.cu": "k"}))
    (site / "acme/loop").symlink_to(".")
    (site / "acme/dangling").symlink_to("nowhere")
    assert code_in(reverse(site)) == FILES | {"acme/kernels/k.cu": "k"}


@pytest.mark.parametrize(
    ("version", "requirement", "breaks"),
    [
        ("1.0+cu118", "Acme==1.0+cu118", True),
        ("1.0+cu118.mend.1.h0123abcd", "acme==1.0+cu118", True),
        ("1.0", "acme (===1.0)", True),
        ("1.0", "acme==1.0", False),
        ("1.0+cu118", "acme==1.0", False),
        ("1.0+cu118", "acme-extras==1.0+cu118", False),
    ],
)
def test_pins_that_a_longer_version_breaks(version, requirement, breaks, site, tmp_path):
    unzip_into(site, version=version)
    unzip_into(site, {}, name="app", requires=[requirement, "acme not a requirement"])
    packed = pack_installed("acme", Source(origin=f"env:{site}"), tmp_path)
    assert packed.pinned_by == (f"app requires {requirement}",) * breaks


@pytest.mark.parametrize(
    ("header", "requires_txt", "pin"),
    [
        ("", "acme==1.0+cu118\n", "acme==1.0+cu118"),
        ("", "[gpu]\nacme==1.0+cu118\n", 'acme==1.0+cu118; extra == "gpu"'),
        ("Requires-Dist: acme==1.0+cu118\n", "", "acme==1.0+cu118"),
    ],
)
def test_pins_in_an_egg_info(header, requires_txt, pin, site, tmp_path):
    unzip_into(site, version="1.0+cu118")
    pkg_info = f"Metadata-Version: 2.1\nName: app\nVersion: 2.0\n{header}"
    write_files(site / "app-2.0.egg-info", {"PKG-INFO": pkg_info, "requires.txt": requires_txt})
    packed = pack_installed("acme", Source(origin=f"env:{site}"), tmp_path)
    assert packed.pinned_by == (f"app requires {pin}",)


def test_an_egg_info_becomes_metadata(site, reverse):
    info = "acme-1.0-py3.10.egg-info"
    metadata = {
        "PKG-INFO": PKG_INFO,
        "top_level.txt": "acme\nacme_helper\n",
        "requires.txt": "numpy>=1\n\n[gpu:python_version > '3']\ntorch\n",
        "entry_points.txt": COMMAND,
    }
    write_files(site / info, metadata)
    write_files(site, FILES | {EXTENSION: ARM_LIBRARY, "acme_helper.py": "", "other.py": ""})
    wheel = reverse(site)
    files = contents(wheel)
    assert wheel.name == "acme-1.0-cp310-cp310-linux_aarch64.whl"
    assert {path for path in files if INFO not in path} == {*FILES, EXTENSION, "acme_helper.py"}
    assert files[f"{INFO}/entry_points.txt"].decode() == COMMAND
    assert files[f"{INFO}/METADATA"].decode() == (
        "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\nProvides-Extra: gpu\n"
        "Requires-Dist: numpy>=1\n"
        "Requires-Dist: torch; (python_version > '3') and extra == \"gpu\"\n\nAbout acme.\n"
    )


def test_old_pip_lists_an_egg_infos_files(site, reverse):
    listed = "../acme/__init__.py\n../acme/core.py\n../../../../bin/acme-tool\nPKG-INFO\n./\n"
    write_files(site / "acme-1.0.egg-info", {"PKG-INFO": PKG_INFO, "installed-files.txt": listed})
    write_files(site, FILES | {"../../../bin/acme-tool": "#!/opt/env/bin/python3.10 -u\nrun()\n"})
    assert code_in(reverse(site)) == FILES | {SCRIPT: "#!python -u\nrun()\n"}


def test_distutils_leaves_a_single_file(site, reverse):
    assert code_in(reverse(write_files(site, FILES | {"acme-1.0.egg-info": PKG_INFO}))) == FILES


@pytest.mark.parametrize("zipped", [False, True])
def test_the_egg_that_is_active(zipped, tmp_path, site, reverse):
    egg = site / "acme-1.0-py3.10.egg"
    extension = {"acme/_C.so": "", "acme/_C.py": "def __bootstrap__():\n"}
    write_files(tmp_path / "egg", FILES | extension | {"EGG-INFO/PKG-INFO": PKG_INFO})
    write_files(site, {"easy-install.pth": f"./{egg.name}\n", "acme-0.9-py3.10.egg/old": ""})
    shutil.move(
        shutil.make_archive(egg, "zip", tmp_path / "egg") if zipped else tmp_path / "egg", egg
    )
    assert code_in(reverse(site)) == FILES | {"acme/_C.so": ""}


HOOKS = {
    "setuptools path": {"__editable__.acme-1.0.pth": "{0}\n", f"{INFO}/top_level.txt": "acme\n"},
    "setuptools finder": {
        "__editable__.acme-1.0.pth": "import __editable___acme_1_0_finder; install()",
        "__editable___acme_1_0_finder.py": "MAPPING: dict[str, str] = {{'acme': '{0}/acme'}}",
    },
    "hatchling path": {"_acme.pth": "{0}"},
    "pdm-backend": {"acme.pth": "{0}", ".gitignore": "*"},
    "editables": {
        "_acme.pth": "import _editable_impl_acme",
        "_editable_impl_acme.py": "F.map_module('acme', '{0}/acme/__init__.py')",
    },
}


@pytest.fixture
def checkout(tmp_path):
    others = {"setup.py": "", "tests/__init__.py": "", "build/lib/acme/stale.py": ""}
    egg_info = {"acme.egg-info/PKG-INFO": PKG_INFO, "acme.egg-info/top_level.txt": "acme\n"}
    litter = {f"acme/{name}": "" for name in LITTER}
    files = FILES | others | egg_info | litter | {EXTENSION: ARM_LIBRARY}
    return write_files(tmp_path / "checkout", files)


def install_editable(site, checkout, form):
    hooks = {path: text.format(checkout) for path, text in HOOKS[form].items()}
    origin = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    return unzip_into(site, hooks | {f"{INFO}/direct_url.json": json.dumps(origin)})


@pytest.mark.parametrize(
    ("path", "is_doubtful"),
    [
        ("acme/.env", True),
        ("acme/run.log", True),
        ("acme/cache/tokens.json", True),
        ("acme/local.ini", True),
        ("acme/kept.log", False),
        ("acme/_version.py", False),
        ("acme/data.json", False),
    ],
)
def test_a_hidden_or_ignored_file_of_a_checkout_needs_a_decision(
    path, is_doubtful, site, checkout, tmp_path
):
    rules = {
        ".gitignore": "*.log\ncache/\n_version.py\n*.so\n",
        "acme/.gitignore": "!kept.log\n",
        ".git/HEAD": "",
        ".git/info/exclude": "local.ini\n",
    }
    write_files(checkout, rules | {path: "x"})
    install_editable(site, checkout, next(iter(HOOKS)))

    def packed(**globs):
        wheel = pack_installed("acme", Source(origin=f"env:{site}", **globs), tmp_path)
        return wheel_files(wheel.path)

    with pytest.raises(InputError, match=path) if is_doubtful else nullcontext():
        assert path in packed()
    assert path in packed(include=[path])
    assert path not in packed(exclude=[path])


def test_a_loose_file_in_a_checkouts_src_needs_a_decision(site, tmp_path, reverse):
    checkout = write_files(tmp_path / "checkout", {"src/acme.py": "", "src/try_it.py": ""})
    origin = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    hooks = {"_acme.pth": f"{checkout}/src\n", f"{INFO}/direct_url.json": json.dumps(origin)}
    with pytest.raises(InputError, match="1 file") as raised:
        reverse(unzip_into(site, hooks))
    assert raised.value.details == "try_it.py: it lies beside the package"


@pytest.mark.parametrize("form", [*HOOKS, "egg-link"])
def test_an_editable_install_brings_its_sources_and_binaries(form, site, checkout, reverse):
    if form == "egg-link":
        write_files(site, {"acme.egg-link": f"{checkout}\n.", "easy-install.pth": f"{checkout}\n"})
    else:
        install_editable(site, checkout, form)
    wheel = reverse(site)
    assert wheel.name == "acme-1.0-cp310-cp310-linux_aarch64.whl"
    assert {path for path in contents(wheel) if INFO not in path} == {*FILES, EXTENSION}


def test_an_editables_own_checkout_is_no_second_install(
    monkeypatch, python, checkout, reverse, reporter
):
    install_editable(site_of(python), checkout, "setuptools finder")
    monkeypatch.setenv("PYTHONPATH", str(checkout))
    assert EXTENSION in contents(reverse(python))
    assert reporter.warnings == []


def test_an_editable_without_its_checkout(site, checkout, reverse):
    shutil.rmtree(checkout)
    with pytest.raises(InputError, match=f"sources cannot be found\nlooked in {checkout}"):
        reverse(install_editable(site, checkout, "setuptools path"))


def test_a_copy_on_pythonpath_is_reported(monkeypatch, tmp_path, python, reverse, reporter):
    unzip_into(site_of(python))
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "vendor", FILES)))
    reverse(python)
    assert f"{tmp_path}/vendor/acme comes first" in reporter.warnings[0]


def test_installed_twice(monkeypatch, tmp_path, python, reverse):
    unzip_into(site_of(python))
    monkeypatch.setenv("PYTHONPATH", str(unzip_into(tmp_path / "vendor", version="2.0")))
    with pytest.raises(InputError, match="installed twice") as error:
        reverse(python)
    assert len(error.value.details.splitlines()) == 2
    assert "env:SITE_DIR" in error.value.hint


def test_stale_metadata_counts_as_twice_unless_it_is_empty(site, reverse):
    (unzip_into(site) / "acme-0.8.dist-info").mkdir()
    assert code_in(reverse(site)) == FILES
    with pytest.raises(InputError, match=r"(?s)installed twice.*Remove the stale one"):
        reverse(unzip_into(site, version="0.9"))


def test_not_installed(site, reverse):
    with pytest.raises(InputError, match=rf"(?s)not installed\nlooked in {site}.*`acmee`"):
        reverse(unzip_into(site, name="acmee"))


@pytest.mark.parametrize(
    ("where", "message"),
    [("/no/such/python", "neither an interpreter nor a folder"), ("true", "did not answer")],
)
def test_not_an_environment(where, message, reverse):
    with pytest.raises(InputError, match=message):
        reverse(where)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({f"{INFO}/METADATA": "Name: acme\nVersion: new\n"}, "invalid version"),
        ({f"{INFO}/METADATA": PKG_INFO}, "lists no files"),
        ({"acme-1.0.egg-info/top_level.txt": ""}, "has no PKG-INFO"),
        ({"acme-1.0-py3.10.egg": "no zip"}, "cannot be unpacked"),
    ],
)
def test_a_broken_install(files, message, site, reverse):
    with pytest.raises(InputError, match=message):
        reverse(write_files(site, files))
