import ast
import json
import os
import py_compile
import shutil
import subprocess
import sys
import venv
import zipfile
from dataclasses import dataclass
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from click.testing import CliRunner
from uv import find_uv_bin

from tests.support.checkouts import write_files
from tests.support.wheels import make_wheel
from tests.wheels.mending import mend
from wheelmend.cli.main import cli
from wheelmend.verifier.driver import write_verifier
from wheelmend.workflows.verify import NotWhatRunsError, verify

BROKEN, FIXED = "state = 'wrong'\n", "state = 'fixed'\n"  # Of one size, as timestamps need.
FILES = {
    "acme/__init__.py": "import os\nif 'TRAP' in os.environ: raise SystemExit('imported')\n",
    "acme/space/inner/core.py": BROKEN,
    "acme/old.py": "",
    "acme/table.json": "1",
    "acme-1.0.data/scripts/serve": "#!python\nport = 1\n",
}
FIX = {
    "acme/space/inner/core.py": FIXED.encode(),
    "acme/old.py": None,
    "acme-1.0.data/scripts/serve": b"#!python\nport = 2\n",
}
COPY = {"acme/__init__.py": "", "acme/space/inner/core.py": BROKEN}
Mode = py_compile.PycInvalidationMode


@dataclass
class Image:
    """An environment with the mended wheel installed."""

    root: Path
    upstream: Path
    wheel: Path

    @property
    def python(self):
        return str(self.root / "venv/bin/python")

    @property
    def site(self):
        return next(self.root.glob("venv/lib/*/site-packages"))

    @property
    def core(self):
        return self.site / "acme/space/inner/core.py"

    def uv(self, command, *arguments):
        options = ["--no-config", "--no-cache", "--offline", "--quiet", f"--python={self.python}"]
        subprocess.run([find_uv_bin(), "pip", command, *options, *arguments], check=True)

    def state(self):
        """What a real import finds."""
        code = "from acme.space.inner.core import state; print(state, end='')"
        variables = {name: value for name, value in os.environ.items() if name != "TRAP"}
        return subprocess.check_output([self.python, "-Bc", code], env=variables, text=True)

    def problem(self, wheel=None):
        with pytest.raises(NotWhatRunsError) as raised:
            verify(wheel or self.wheel, python=self.python)
        (problem,) = raised.value.problems
        return problem

    def is_verified(self, wheel=None):
        return verify(wheel or self.wheel, python=self.python).python == self.python


@pytest.fixture
def image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRAP", "1")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    upstream = make_wheel(tmp_path / "upstream", FILES)
    image = Image(tmp_path, upstream, mend(upstream, tmp_path / "dist", FIX).path)
    venv.create("venv", symlinks=True)
    image.uv("install", "--compile-bytecode", image.wheel)
    return image


def test_a_good_install_is_verified_without_an_import(image):
    assert image.state() == "fixed"
    result = CliRunner().invoke(cli, ["verify", str(image.wheel), "--python", "venv"])
    assert (result.exit_code, result.stderr) == (0, "")
    assert f"It is what {image.python} would import." in result.stdout


def test_never_installed_another_version_and_another_build(image):
    image.uv("uninstall", "acme")
    assert image.problem().kind == "not_installed"
    image.uv("install", image.upstream)
    problem = image.problem()
    assert problem.what == "1.0 is installed, not this wheel"
    assert f"uv pip install --force-reinstall --no-deps {image.wheel} --python" in problem.hint
    assert image.is_verified(image.upstream)
    same_version = mend(image.upstream, image.root / "kept", FIX, keep_version=True).path
    assert image.problem(same_version).what.startswith("another build of 1.0")
    image.uv("install", "--reinstall", same_version)
    assert image.is_verified(same_version)


@pytest.mark.parametrize(
    ("path", "content", "kind"),
    [
        ("acme/space/inner/core.py", "state = 'of another size'", "overwritten"),
        ("acme/space/inner/core.py", None, "missing"),
        ("acme/table.json", "2", "overwritten"),
        ("../../../bin/serve", "#!/bin/python\nport = 1\n", "overwritten"),
        ("acme/old.py", "", "not_deleted"),
        ("acme/old.pyc", "", "stale_bytecode"),
        ("acme/space/inner/core/__init__.pyc", "", "stale_bytecode"),
        ("acme/space/inner/core.abi3.so", "", "shadowed"),
        ("acme/space.py", "", "shadowed"),
    ],
)
def test_files_changed_since_the_install(image, path, content, kind):
    if content is None:
        (image.site / path).unlink()
    else:
        write_files(image.site, {path: content})
    problem = image.problem()
    assert (problem.kind, Path(problem.where).resolve()) == (kind, (image.site / path).resolve())


@pytest.mark.parametrize(
    ("mode", "same_time", "state"),
    [
        (Mode.UNCHECKED_HASH, False, "wrong"),
        (Mode.TIMESTAMP, True, "wrong"),
        (Mode.TIMESTAMP, False, "fixed"),
        (Mode.CHECKED_HASH, True, "fixed"),
    ],
)
def test_old_bytecode_fails_exactly_when_python_would_run_it(image, mode, same_time, state):
    image.core.write_text(BROKEN)
    os.utime(image.core, (1e9, 1e9))
    cached = py_compile.compile(image.core, invalidation_mode=mode)
    image.core.write_text(FIXED)
    if same_time:
        os.utime(image.core, (1e9, 1e9))
    assert image.state() == state
    if state == "wrong":
        assert image.problem()[:2] == ("stale_bytecode", cached)
        Path(cached).unlink()
    assert image.is_verified()


def test_optimised_bytecode_counts_and_harmless_bytecode_does_not(image):
    old = write_files(image.root, {"old.py": BROKEN}) / "old.py"
    py_compile.compile(old, image.core.with_suffix(".pyc"))
    py_compile.compile(image.core, invalidation_mode=Mode.UNCHECKED_HASH, optimize=2)
    assert image.is_verified()
    optimised = cache_from_source(image.core, optimization=1)
    py_compile.compile(old, optimised, invalidation_mode=Mode.UNCHECKED_HASH)
    assert image.problem().where == optimised


HOOK = """\
import sys
from importlib.machinery import PathFinder

class Finder:
    def find_spec(self, name, path=None, target=None):
        return PathFinder.find_spec(name, [{!r}]) if name == "acme" else None

sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize("way", ["PYTHONPATH", "working directory", "first.pth", "hook.pth", "zip"])
def test_a_copy_that_shadows_it(image, monkeypatch, way):
    checkout = write_files(image.root / "checkout", COPY)
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", "checkout")
    elif way == "zip":
        checkout, way = shutil.make_archive("app", "zip", checkout), "PYTHONPATH"
        monkeypatch.setenv("PYTHONPATH", checkout)
    elif way == "working directory":
        monkeypatch.chdir(checkout)
    elif way == "first.pth":
        write_files(image.site, {way: f"import sys; sys.path.insert(0, {str(checkout)!r})"})
    else:
        write_files(image.site, {way: "import editable", "editable.py": HOOK.format(str(checkout))})
    assert image.state() == "wrong"
    problem = image.problem()
    assert problem[:2] == ("shadowed", f"{checkout}/acme/__init__.py")
    assert way in problem.hint


def test_copies_that_lose_and_a_talkative_start_do_no_harm(image):
    checkout = write_files(image.root / "checkout", COPY)
    write_files(image.site, {"later.pth": str(checkout), "noise.pth": "import sys; print('{}')"})
    write_files(image.root, {"acme/README.md": "", "json.py": "1 / 0"})
    assert image.state().endswith("fixed")
    assert image.is_verified()


def test_older_metadata_beside_the_wheels(image):
    write_files(image.site, {"Acme-0.9-py3.8.egg-info/PKG-INFO": "Name: Acme\nVersion: 0.9\n"})
    write_files(image.site, {"acme_tools-1.dist-info/METADATA": "Name: acme-tools\nVersion: 1\n"})
    assert "metadata of acme 0.9" in image.problem().what


def test_the_wheels_own_extension_hides_the_fix(image):
    compiled = make_wheel(image.root, FILES | {"acme/space/inner/core.abi3.so": ""})
    wheel = mend(compiled, image.root / "other", FIX).path
    image.uv("install", "--reinstall", wheel)
    assert "delete_file" in image.problem(wheel).hint


def test_an_install_into_a_target_folder(image, monkeypatch):
    image.uv("uninstall", "acme")
    image.uv("install", "--target=corex", image.wheel)
    monkeypatch.setenv("PYTHONPATH", "corex")
    assert image.is_verified()


def test_the_script_stands_alone_beside_the_wheels(image):
    script = write_verifier(image.root / "dist")
    mend(make_wheel(image.root, FILES, tag="cp39-cp39-linux_s390x"), script.parent, FIX)
    make_wheel(script.parent, {"other.py": ""}, name="other")

    def run(*arguments):
        result = subprocess.run([image.python, script, *arguments], capture_output=True, text=True)
        assert "Traceback" not in result.stderr
        return result.returncode, result.stdout + result.stderr

    assert run()[0] == 0
    write_files(image.site, {"acme/space/inner/core.py": "", "acme/old.py": ""})
    status, output = run()
    assert status == 1
    assert f"{image.core}: was changed after the install, so the fix may be gone" in output
    assert run(script)[0] == run("missing.whl")[0] == 2


def test_the_script_is_replaced_only_when_it_differs(tmp_path):
    script = write_verifier(tmp_path)
    content, inode = script.read_bytes(), script.stat().st_ino
    assert write_verifier(tmp_path).stat().st_ino == inode
    script.write_text("older")
    assert write_verifier(tmp_path).read_bytes() == content
    assert list(tmp_path.iterdir()) == [script]


def test_the_script_has_the_syntax_of_python_3_8_and_no_dependency(tmp_path):
    tree = ast.parse(write_verifier(tmp_path).read_bytes(), feature_version=(3, 8))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert {module.partition(".")[0] for module in modules} < sys.stdlib_module_names


def test_statuses_and_json(image):
    def run(*arguments):
        result = CliRunner().invoke(cli, ["verify", "--json", *map(str, arguments)])
        return result.exit_code, json.loads(result.stdout)

    status, report = run(image.wheel)
    assert (status, report["patches"]) == (0, [{"id": "fix", "outcome": "applied"}])
    status, report = run(image.wheel, "--python", sys.executable)
    assert (status, report["problems"][0]["kind"]) == (1, "not_installed")
    assert run(image.wheel, "--python", "no-such-python")[0] == 2
    assert run(image.wheel, "--python", "false")[0] == 2
    assert run("missing.whl")[0] == 2
    with zipfile.ZipFile(image.wheel, "a") as archive:
        archive.writestr("acme/smuggled.py", "")
    status, report = run(image.wheel)
    assert (status, report["error"]["details"]) == (1, "acme/smuggled.py: is not in RECORD")
