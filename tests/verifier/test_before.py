"""`wheelmend_verify.py --before`: may the wheel replace what is installed?"""

import ast
import json
import os
import shutil
import subprocess
import zipfile
from collections import Counter
from itertools import pairwise, product
from pathlib import Path

import pytest
from packaging.version import Version

from tests.compatibility.stored import released, zip_wheel
from tests.support.installs import install, unzip_into, write_files
from tests.support.wheels import make_wheel, record_row
from tests.wheels.mending import FILES, FIX, mend
from wheelmend import Outcome, PatchResult, Plan
from wheelmend.verifier.driver import write_verifier
from wheelmend.verifier.script import parse_version
from wheelmend.wheels.reader import open_wheel
from wheelmend.wheels.writer import write_mended

EXTENSION = "acme/_C.cpython-311-x86_64-linux-gnu.so"


class Image:
    """An empty environment, and a folder with the verifier."""

    def __init__(self, root, python):
        self.root, self.python = root, python
        (self.site,) = python.parents[1].glob("lib/*/site-packages")
        self.script = write_verifier(root / "dist")

    def mend(self, files=FILES, changes=FIX, out="dist", **options):
        upstream = make_wheel(self.root / "upstream", files, **options)
        return mend(upstream, self.root / out, changes).path

    def extract(self, wheel):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.site)

    def run(self, *arguments, **variables):
        command = [self.python, self.script, *arguments]
        environment = os.environ | variables
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.stderr == ""
        return result

    def found(self):
        """The kind and the file name of each problem."""
        result = self.run("--before", "--json")
        report = json.loads(result.stdout)
        (problems,) = report["problems"].values()
        assert result.returncode == bool(problems)
        return [(each["kind"], Path(each["where"]).name) for each in problems]


@pytest.fixture
def image(tmp_path, python, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return Image(tmp_path, python)


@pytest.mark.parametrize(
    ("installed", "mended", "kind"),
    [
        ("1.0", "1.0", None),
        ("1.0.0", "1.0", None),
        ("1.0+corex.4", "1.0+corex.4", None),
        ("1.1", "1.0", "downgrade"),
        ("1.10", "1.9", "downgrade"),
        ("1.0", "1.0rc1", "downgrade"),
        ("1.1.dev0", "1.0", "downgrade"),
        ("1.0.post1", "1.0", "downgrade"),
        ("1.0+corex.4", "1.0", "other_build"),
        ("1.0+corex.4", "1.0+corex.3", "other_build"),
        ("0.9+corex.4", "1.0", "other_build"),
        ("nightly", "1.0", "other_build"),
        ("0.9", "1.0", "older"),
        ("1.0rc1", "1.0", "older"),
        ("0.9+corex.3", "1.0+corex.4", "older"),
    ],
)
def test_versions(image, installed, mended, kind):
    image.mend(version=mended)
    unzip_into(image.site, FILES, version=installed)
    assert image.found() == ([(kind, f"acme-{installed}.dist-info")] if kind else [])


def test_versions_sort_as_in_packaging():
    parts = (["", "1!"], ["1", "1.0.0", "1.10", "1.9"], ["", "a", "-beta.2", "c1", "rc2"])
    texts = map("".join, product(*parts, ["", "-1", ".post", "r2"], ["", ".dev", "dev3"]))
    versions = sorted((Version(text), parse_version(text).order) for text in texts)
    for (lower, its_key), (higher, next_key) in pairwise(versions):
        assert its_key < next_key if lower < higher else its_key == next_key


@pytest.mark.parametrize(
    ("requirement", "keep_version", "is_broken"),
    [
        pytest.param("acme==1.0+xpu", False, True, id="the exact build"),
        pytest.param("Acme[fast] (>=1,==1.0.0+XPU) ; os_name == 'posix'", False, True, id="spelt"),
        pytest.param("acme===1.0+xpu", False, True, id="arbitrary equality"),
        pytest.param("acme==1.0+xpu", True, False, id="the version is kept"),
        pytest.param("acme==1.0", False, False, id="any build"),
        pytest.param("acme==1.0+cpu", False, False, id="broken before"),
        pytest.param("acme==1.0+xpu ; extra == 'x'", False, False, id="an extra"),
        pytest.param("acme-tools==1.0+xpu", False, False, id="another package"),
    ],
)
def test_a_requirement_that_held_must_hold(image, requirement, keep_version, is_broken):
    upstream = make_wheel(image.root / "upstream", FILES, version="1.0+xpu")
    wheel = mend(upstream, image.root / "dist", keep_version=keep_version).path
    unzip_into(image.site, {"plugin.py": ""}, name="plugin", requires=[requirement])
    image.extract(upstream)
    assert image.found() == [("broken_requirement", "plugin-1.0.dist-info")] * is_broken
    shutil.rmtree(image.site / "acme-1.0+xpu.dist-info")
    image.extract(wheel)
    after = image.run()
    assert (after.returncode, "which rejects" in after.stdout) == (is_broken, is_broken)


def test_an_absent_package_is_refused(image):
    image.mend()
    assert image.found() == [("absent", image.python.name)]


def mend_with(image, out, *patches):
    """A wheel with these patches, each given as its id, summary, outcome and changes."""
    results = [PatchResult(*about, paths=tuple(changes)) for *about, changes in patches]
    changes = {path: content for *_, changed in patches for path, content in changed.items()}
    with open_wheel(make_wheel(image.root / "upstream", FILES)) as upstream:
        return write_mended(upstream, Plan(tuple(results), changes), image.root / out).path


APPLIED, NEW = Outcome.APPLIED, {"acme/new.py": b""}
OURS = ("ours", "Another defect.", APPLIED, NEW)


@pytest.mark.parametrize(
    ("patches", "is_lost"),
    [
        pytest.param([OURS], True, id="lacks it"),
        pytest.param([("ours", "Other.", APPLIED, {"acme/core.py": b""})], True, id="same file"),
        pytest.param([("theirs", "Other.", APPLIED, NEW)], True, id="a namesake"),
        pytest.param(
            [("theirs", "Broken.", Outcome.OUT_OF_RANGE, {}), OURS], True, id="out of range"
        ),
        pytest.param([("theirs", "Broken.", APPLIED, FIX), OURS], False, id="has it"),
        pytest.param([("theirs", "Better.", APPLIED, {"acme/core.py": b""})], False, id="revised"),
        pytest.param([("renamed", "Broken.", APPLIED, FIX)], False, id="renamed"),
        pytest.param([("theirs", "Broken.", Outcome.FIXED_UPSTREAM, {}), OURS], False, id="ended"),
    ],
)
def test_an_earlier_fix_is_never_lost(image, patches, is_lost):
    image.extract(mend_with(image, "earlier", ("theirs", "Broken.", APPLIED, FIX)))
    mend_with(image, "dist", *patches)
    assert [kind for kind, _ in image.found()] == ["lost_fix"] * is_lost


def test_a_hotfix_on_top_of_a_mended_wheel_is_not_lost(image):
    image.extract(image.mend())
    (record,) = image.site.glob("acme-*/RECORD")
    old, new = (",".join(record_row("acme/core.py", code)) for code in (*FIX.values(), b"hot = 1"))
    write_files(image.site, {"acme/core.py": "hot = 1"})
    record.write_text(record.read_text().replace(old, new))
    assert image.found() == [("edited", "core.py")]


@pytest.mark.parametrize(
    "changes", [FIX, {"acme/__init__.py": b"", "acme/new.py": b"", "acme/core.py": None}]
)
def test_a_wheel_mended_from_the_same_upstream_may_be_replaced(image, changes):
    image.mend()
    image.extract(image.mend(changes=changes, out="earlier"))
    assert image.found() == []


def test_a_wheel_mended_from_another_build_may_not(image):
    image.mend()
    other_build = FILES | {"acme/core.py": "state = 'vendor'\n"}
    image.extract(image.mend(other_build, {"acme/core.py": b""}, out="earlier"))
    assert image.found() == [("other_build", "core.py")]


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"acme/core.py": "state = 'vendor'\n"}, ("other_build", "core.py")),
        ({"acme/kernels.py": ""}, ("other_build", "kernels.py")),
        ({"acme/__init__.py": None}, ("other_build", "__init__.py")),
        ({"acme/lib/libops.so.1": ""}, ("compiled_file_lost", "libops.so.1")),
    ],
)
def test_another_build_under_the_same_version(image, files, found):
    image.mend()
    unzip_into(image.site, FILES | files)
    assert image.found() == [found]


def test_an_upgrade_may_rename_a_compiled_file_but_not_lose_it(image):
    image.mend(FILES | {"acme.libs/libgomp-0123abcd.so.2": ""})
    compiled = {"acme.libs/libgomp-89abcdef.so.1": "", EXTENSION: ""}
    unzip_into(image.site, FILES | compiled, version="0.9")
    lost = ("compiled_file_lost", EXTENSION.removeprefix("acme/"))
    assert image.found() == [("older", "acme-0.9.dist-info"), lost]


def test_a_patch_may_delete_a_compiled_file(image):
    image.mend(FILES | {EXTENSION: ""}, {EXTENSION: None})
    unzip_into(image.site, FILES | {EXTENSION: ""})
    assert image.found() == []


@pytest.mark.parametrize(
    ("path", "content", "is_refused"),
    [
        ("acme/core.py", "state = 'by sed'\n", True),
        ("acme/__init__.py", "# by sed\n", True),
        ("acme/__init__.py", None, True),
        ("acme/added_by_the_fix.py", "theirs = 1\n", True),
        ("acme-1.0.dist-info/METADATA", "Name: acme\nVersion: 1.0\n", True),
        ("acme/core.py", FIX["acme/core.py"], False),
        (EXTENSION, "installers leave a file that RECORD does not list", False),
    ],
)
def test_edits_in_the_image(image, path, content, is_refused):
    image.mend(changes=FIX | {"acme/added_by_the_fix.py": b""})
    unzip_into(image.site, FILES)
    if content is None:
        (image.site / path).unlink()
    else:
        write_files(image.site, {path: content})
    assert image.found() == ([("edited", path.rpartition("/")[2])] if is_refused else [])


def test_an_edited_script(image):
    image.mend(FILES | {"acme-1.0.data/scripts/serve": "#!python\nport = 1\n"})
    install("uv", f"--prefix={image.python.parents[1]}", *image.root.glob("upstream/*.whl"))
    assert image.found() == []
    with image.python.with_name("serve").open("a") as script:
        script.write("port = 2\n")
    assert image.found() == [("edited", "serve")]


@pytest.mark.parametrize("layout", ["egg", "egg-info", "develop", "editable"])
def test_installs_whose_files_nothing_lists(image, layout):
    image.mend()
    metadata = "Name: acme\nVersion: 1.0\n"
    sources = {"egg": image.site / "acme-1.0-py3.11.egg", "egg-info": image.site}
    folder = write_files(sources.get(layout, image.root / "checkout"), FILES)
    write_files(image.site, {"paths.pth": str(folder)})
    if layout == "editable":
        origin = {"acme-1.0.dist-info/direct_url.json": '{"dir_info": {"editable": true}}'}
        unzip_into(image.site, origin | {"_acme.pth": ""})
    else:
        info = "EGG-INFO" if layout == "egg" else "acme.egg-info"
        write_files(folder, {f"{info}/PKG-INFO": metadata})
    write_files(folder, {"acme/kernel.cpp": ""})
    assert image.found() == []
    write_files(folder, {"acme/_C.so": "", "acme/core.py": ""})
    assert image.found() == [("compiled_file_lost", "_C.so"), ("other_build", "core.py")]


def test_a_wheel_that_the_last_release_built(image):
    zip_wheel(image.root / "dist", released("a24871e/wheel"))
    write_files(image.site, released("a24871e/upstream")["1.0"]["files"])
    assert image.found() == []
    write_files(image.site, {"acme/core.py": "by hand"})
    assert image.found() == [("edited", "core.py")]


@pytest.mark.parametrize("step", [[], ["--before"]])
def test_odd_names_neither_start_a_line_nor_crash_an_ascii_locale(image, step):
    image.extract(image.mend(FILES | {"acme/données.py": ""}))
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert image.run(*step, **ascii_only).returncode == 0

    odd = unzip_into(image.root / "a\n::error::é", FILES | {"acme/core.py": "theirs"})
    (image.root / "link").symlink_to(odd)
    result = image.run(*step, PYTHONPATH=str(image.root / "link"), **ascii_only)
    assert result.returncode == 1
    assert r"a\n::error::" in result.stdout
    assert not any(line.lstrip().startswith("::") for line in result.stdout.splitlines())


def test_the_scripts_parts_define_no_name_twice(tmp_path):
    names = Counter()
    for node in ast.parse(write_verifier(tmp_path).read_bytes()).body:
        if isinstance(node, ast.Assign):
            names.update(name.id for name in ast.walk(node.targets[0]) if hasattr(name, "id"))
        elif hasattr(node, "name"):
            names[node.name] += 1
    assert names["main"] == max(names.values()) == 1
