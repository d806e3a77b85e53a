import io
import os
import tarfile

import pytest

from tests.support.checkouts import PROJECT, commit, git, snapshot, write_files
from tests.support.sdists import make_sdist
from tests.wheels.mending import names_in
from wheelmend.errors import InputError
from wheelmend.progress import SILENT
from wheelmend.sources.project.copy import copy_project
from wheelmend.sources.project.git import GitLocation


@pytest.fixture
def copy_of(tmp_path):
    def copy(location, offline=False):
        home = tmp_path / "scratch" / os.urandom(4).hex()
        return copy_project(location, home, offline=offline, reporter=SILENT)

    return copy


@pytest.fixture
def repository(tmp_path):
    return commit(tmp_path / "acme", PROJECT, tag="v1.0")


def described(copy):
    return git(copy.folder, "describe", "--tags", "--dirty")


def test_what_tools_left_is_not_copied(copy_of, tmp_path):
    litter = [
        *("build/lib/acme/deleted.py", "build/notes.txt", "acme.egg-info/SOURCES.txt"),
        *("venv/pyvenv.cfg", "out/CMakeCache.txt", "acme/__pycache__/core.pyc", "dist/a.whl"),
    ]
    kept = dict.fromkeys(["dist/app.js", "acme/build/lib/x.py", "acme/x.egg-info/PKG-INFO"], "")
    folder = write_files(tmp_path / "acme", PROJECT | kept | dict.fromkeys(litter, ""))
    os.mkfifo(folder / "pipe")
    assert set(copy_of(folder)) == {*PROJECT, *kept}


def test_a_committed_build_folder_keeps_its_sources_only(copy_of, tmp_path):
    files = PROJECT | {"build/tool.py": "", "build/lib/acme/deleted.py": ""}
    folder = commit(tmp_path / "acme", files, tag="v1.0")
    for location in (folder, f"git+{folder}"):
        copy = copy_of(location)
        assert set(copy) == {*PROJECT, "build/tool.py"}
        assert described(copy) == "v1.0"


def test_edits_leave_a_worktree_and_its_version_alone(copy_of, repository, tmp_path):
    git(repository, "worktree", "add", tmp_path / "tree")
    before = snapshot(repository) | snapshot(tmp_path / "tree")
    copy = copy_of(tmp_path / "tree")
    copy.apply({"setup.py": b"x = 1", "acme/core.py": None, "csrc/new.c": b""}, executables={})
    assert (copy.folder / "setup.py").read_text() == "x = 1"
    assert (described(copy), git(copy.folder, "status", "--porcelain")) == ("v1.0", "")
    assert snapshot(repository) | snapshot(tmp_path / "tree") == before


def test_a_dirty_checkout_stays_dirty(copy_of, repository):
    copy = copy_of(write_files(repository, {"setup.py": "mine = 1"}))
    copy.apply({"setup.py": b"ours = 1"}, executables={})
    assert described(copy) == "v1.0-dirty"


def test_a_project_inside_a_repository_brings_the_tracked_files(copy_of, tmp_path):
    write_files(tmp_path / "mono/python", PROJECT)
    top = commit(tmp_path / "mono", {"README.md": "Hello"}, tag="v2.0")
    write_files(top, {"weights.bin": "", "python/acme/new.py": ""})
    copy = copy_of(top / "python")
    assert set(copy) == {*PROJECT, "acme/new.py"}
    assert names_in(copy.folder.parent) == [".git", "README.md", "python"]
    assert described(copy) == "v2.0"


def test_an_untracked_project_leaves_the_repository_around_it(copy_of, repository):
    copy = copy_of(write_files(repository / "other", PROJECT))
    assert names_in(copy.home) == ["other"]


def test_no_write_goes_through_a_link(copy_of, tmp_path):
    folder = write_files(tmp_path / "acme", PROJECT)
    outside = write_files(tmp_path / "common", {"a.h": "old"})
    (folder / "absolute").symlink_to(folder / "acme")
    (folder / "include").symlink_to("../common")
    (folder / "a.h").symlink_to("../common/a.h")
    copy = copy_of(folder)
    assert (copy.folder / "absolute").resolve() == copy.folder / "acme"
    assert (copy.folder / "include/a.h").read_text() == "old"
    copy.apply({"a.h": b"new"}, executables={})
    with pytest.raises(InputError, match="leads out of the project"):
        copy.apply({"include/a.h": b"new"}, executables={})
    assert ((copy.folder / "a.h").read_text(), (outside / "a.h").read_text()) == ("new", "old")


@pytest.mark.parametrize("suffix", [".tar.gz", ".zip"])
def test_an_sdist_is_unpacked_with_its_modes(copy_of, tmp_path, suffix):
    copy = copy_of(make_sdist(tmp_path, PROJECT, suffix=suffix, executable=["setup.py"]))
    assert copy.folder.name == "acme-1.0"
    assert set(copy) == {*PROJECT, "PKG-INFO"}
    assert [path for path in copy if copy.is_executable(path)] == ["setup.py"]


def test_an_sdists_links_become_copies(copy_of, tmp_path):
    sdist = make_sdist(tmp_path, PROJECT, suffix=".tar")
    with tarfile.open(sdist, "a") as archive:
        for name, target in {"alias": "acme", "out": "../.."}.items():
            link = tarfile.TarInfo(f"acme-1.0/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link, io.BytesIO())
    copy = copy_of(sdist)
    assert copy["alias/core.py"] == b"LIMIT = 1\n"
    assert not os.path.lexists(copy.folder / "out")


@pytest.mark.parametrize(
    ("files", "hint"),
    [
        ({"python/setup.py": ""}, "its folder python"),
        ({"acme-1.0.dist-info/METADATA": ""}, "--from env:"),
        ({"acme/core.py": ""}, "the project's top folder"),
    ],
)
def test_a_folder_that_is_no_project(copy_of, tmp_path, files, hint):
    with pytest.raises(InputError, match=f"(?s)no pyproject.toml or setup.py.*{hint}"):
        copy_of(write_files(tmp_path / "folder", files))


@pytest.mark.parametrize(
    ("text", "url", "revision", "subdirectory"),
    [
        ("git+https://example.org/a.git", "https://example.org/a.git", None, ""),
        ("git+https://u:p@example.org/a@fix/x", "https://u:p@example.org/a", "fix/x", ""),
        ("git+ssh://git@example.org/a#subdirectory=py", "ssh://git@example.org/a", None, "py"),
        ("git+git@example.org:a/b.git@v1#egg=a", "git@example.org:a/b.git", "v1", ""),
        ("git+file:///srv/a@v1", "file:///srv/a", "v1", ""),
        ("git+/srv/a@v1", "/srv/a", "v1", ""),
    ],
)
def test_git_urls_are_read_as_pip_reads_them(text, url, revision, subdirectory):
    location = GitLocation.parse(text)
    assert (location.url, location.revision, location.subdirectory) == (url, revision, subdirectory)


def test_every_kind_of_revision(copy_of, repository):
    first = git(repository, "rev-parse", "--short", "HEAD")
    git(repository, "branch", "release/1")
    commit(repository, {"acme/core.py": "proposed"})
    git(repository, "update-ref", "refs/pull/1/head", "HEAD")
    git(repository, "reset", "--hard", first)
    commit(repository, {"acme/core.py": "newest"})
    expected = dict.fromkeys(["@v1.0", "@release/1", f"@{first}"], b"LIMIT = 1\n")
    expected |= {"": b"newest", "@refs/pull/1/head": b"proposed"}
    url = f"git+{repository.as_uri()}"
    assert {at: copy_of(url + at, offline=True)["acme/core.py"] for at in expected} == expected


def test_submodules_come_along(copy_of, repository, tmp_path):
    kernels = commit(tmp_path / "kernels", {"a.c": "old"})
    git(repository, "submodule", "add", kernels, "csrc")
    commit(repository, {}, tag="v1.1")
    before = snapshot(repository)
    for location in (repository, f"git+{repository.as_uri()}"):
        copy = copy_of(location)
        assert copy["csrc/a.c"] == b"old"
        copy.apply({"csrc/a.c": b"new"}, executables={})
        assert described(copy) == "v1.1"
    assert snapshot(repository) == before


def test_a_git_hooks_variables_are_ignored(copy_of, repository, tmp_path, monkeypatch):
    other = commit(tmp_path / "other", {"a": ""})
    before = snapshot(other)
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert set(copy_of(f"git+{repository}@v1.0")) == set(PROJECT)
    assert snapshot(other) == before


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("@v9", "has no `v9`"),
        ("@", "no branch, tag or commit"),
        ("@--help", "no branch, tag or commit"),
        ("#subdirectory=..", "has no folder `..`"),
        ("-gone", "cannot be cloned"),
    ],
)
def test_a_wrong_git_url(copy_of, repository, ending, message):
    with pytest.raises(InputError, match=message):
        copy_of(f"git+{repository.as_uri()}{ending}")


def test_a_remote_repository_offline_and_with_a_login(copy_of, server):
    url = "git+" + server.url.replace("://", "://builder:s3cret-token@") + "acme.git@v1"
    for offline, message in [(True, "cannot be read offline"), (False, "cannot be cloned")]:
        with pytest.raises(InputError, match=message) as raised:
            copy_of(url, offline)
        assert "s3cret" not in str(raised.value)


def test_a_password_with_a_slash_is_not_shown():
    with pytest.raises(InputError, match="percent-encoded") as raised:
        GitLocation.parse("git+https://builder:s3cret/token@example.org/acme.git")
    assert "s3cret" not in str(raised.value)


def test_without_git(copy_of, repository, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert set(copy_of(repository)) == set(PROJECT)
    with pytest.raises(InputError, match="git is not installed"):
        copy_of(f"git+{repository}")
