"""Real podman, with its storage in a temporary folder. No container is ever started."""

import io
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support.installs import FILES, SITE, code_in, unzip_into, write_files
from tests.support.podman import isolated_podman, make_image, podman
from tests.support.projects import replacement, working_project
from wheelmend.errors import InputError
from wheelmend.sources.inventory import pack_installed
from wheelmend.sources.request import Source

pytestmark = pytest.mark.containers


@pytest.fixture
def root(monkeypatch, tmp_path):
    isolated_podman(monkeypatch, tmp_path)
    return tmp_path / "root"


def site_files(container):
    """Bytes, mode and owner by path. Unlike `cp`, `export` tells the true owner."""
    with tarfile.open(fileobj=io.BytesIO(podman("export", container))) as archive:
        return {
            entry.name.removeprefix(f"{SITE}/"): (
                archive.extractfile(entry).read(),
                entry.mode & 0o7777,
                (entry.uid, entry.gid),
            )
            for entry in archive
            if entry.name.startswith(SITE) and (entry.isreg() or entry.islnk())
        }


def test_an_editable_install_in_a_linked_environment(tmp_path, root):
    hook = {"__editable__.acme-1.0.pth": "/work\n"}
    unzip_into(root / "opt/env-3/lib/python3.11/site-packages", hook)
    (root / "opt/env").symlink_to("env-3")
    (root / "opt/env-3/lib64").symlink_to("lib")
    write_files(root / "work", FILES | {"acme/k[1].o": "", "acme/core.py.orig": ""})
    make_image("app", root, "ENV VIRTUAL_ENV=/opt/env-3", "ENV PATH=/opt/env/bin")
    wheel = pack_installed("acme", Source(origin="image:app"), tmp_path / "scratch").path
    assert code_in(wheel) == FILES | {"acme/k[1].o": ""}
    assert podman("ps", "--all", "--quiet") == b""


@pytest.mark.parametrize("kind", ["container", "image"])
def test_podmans_word_for_missing_is_understood(kind, tmp_path, root):
    with pytest.raises(InputError, match=f"there is no such {kind}"):
        pack_installed("acme", Source(origin=f"{kind}:app"), tmp_path)


@pytest.mark.parametrize(
    ("user", "owner"),
    [("0:0", (0, 0)), ("1000:50", (1000, 50)), ("0:0", (1234, 1234)), ("1000:50", (0, 0))],
    ids=["root", "a user", "a user's files", "root's files"],
)
def test_hotfix_and_undo(user, owner, monkeypatch, tmp_path, root):
    site = unzip_into(root / SITE)
    (site / "acme/core.py").chmod(0o640)
    (site / "uv-cache").hardlink_to(site / "acme/core.py")
    make_image("app", root, f"USER {user}", owner=owner)
    podman("create", "--name", "service", "app", "serve")
    before = site_files("service")
    with working_project(monkeypatch, tmp_path) as project:
        project.vendor(limit=replacement("==1.0"))
        command = ("hotfix", "acme", "--container", "service")

        assert project.json(*command)["restart_needed"]
        after = site_files("service")
        assert after["acme/core.py"] == (b"LIMIT = 2\n", 0o640, owner)
        changed = {path for path in after if after[path] != before[path]}
        assert changed == {"acme/core.py", "acme-1.0.dist-info/RECORD"}
        assert project.json(*command)["patches"][0]["outcome"] == "already_applied"
        project.json(*command, "--undo")
    assert site_files("service") == before


def test_a_hotfix_on_a_volume_is_refused(monkeypatch, tmp_path, root):
    unzip_into(root / SITE)
    make_image("app", root)
    podman("create", "--name", "service", "-v", f"{root / SITE}:/{SITE}", "app", "serve")
    with working_project(monkeypatch, tmp_path) as project:
        project.vendor(limit=replacement("==1.0"))
        error = project.json("hotfix", "acme", "--container", "service", status=2)["error"]
    assert "--allow mount" in error["hint"]
    assert (root / SITE / "acme/core.py").read_text() == "LIMIT = 1\n"


@pytest.mark.parametrize("source", ["image:app", "container:service"])
def test_an_old_sed_line_is_captured_as_drift(source, monkeypatch, tmp_path, root):
    with working_project(monkeypatch, tmp_path) as project:
        with zipfile.ZipFile(project.release("1.0")) as wheel:
            wheel.extractall(root / SITE)
        (root / SITE / "acme/core.py").write_text("LIMIT = 2\n")
        make_image("app", root)
        podman("create", "--name", "service", "app", "serve")
        captured = project.json("capture", "acme", "limit", "--drift", "--from", source)
        assert (captured["edits"], captured["structural"]) == (1, 1)
        built = project.json("build", "acme", "--version", "1.0")
        with zipfile.ZipFile(built["wheel"]) as wheel:
            assert wheel.read("acme/core.py") == b"LIMIT = 2\n"


def test_two_hotfixes_at_once(monkeypatch, tmp_path, root):
    unzip_into(root / SITE)
    make_image("app", root)
    podman("create", "--name", "service", "app", "serve")
    before = site_files("service")
    more = "summary = 'A fix.'\nversions = '==1.0'\n[[edit]]\nop = 'insert'\nat = 'end'\n"
    more += "file = 'acme/core.py'\ncode = 'MORE = 1'\n"
    with working_project(monkeypatch, tmp_path) as project:
        project.vendor(limit=replacement("==1.0"), more=more)
        command = ("hotfix", "acme", "--container", "service", "--site-dir", f"/{SITE}")
        runs = [
            subprocess.Popen([sys.executable, "-m", "wheelmend", *command, "--skip", skipped])
            for skipped in ("more", "limit")
        ]
        statuses = [run.wait() for run in runs]
        code = site_files("service")["acme/core.py"][0]
        assert sorted(statuses) in ([0, 0], [0, 2])
        assert [b"LIMIT = 2" in code, b"MORE = 1" in code] == [status == 0 for status in statuses]
        project.json(*command, "--undo")
    assert site_files("service") == before
