"""`container:` and `image:`, through a stand-in engine."""

import io
import tarfile

import pytest

from tests.support.engine import StandInEngine
from tests.support.installs import FILES, SITE, code_in, unzip_into, write_files
from wheelmend.errors import InputError
from wheelmend.sources.containers.container import likely_needed
from wheelmend.sources.inventory import open_environment, pack_installed
from wheelmend.sources.request import Source


@pytest.fixture
def read(tmp_path, reporter):
    def read(kind="container", name="app", **options):
        source = Source(origin=f"{kind}:{name}", **options)
        return code_in(pack_installed("acme", source, tmp_path, reporter).path)

    return read


@pytest.mark.parametrize(
    ("site", "config"),
    [
        (SITE, {}),
        ("usr/lib/python3/dist-packages", {}),
        ("usr/local/lib64/python3.9/site-packages", {}),
        ("corex/python", {"Env": ["PYTHONPATH=/corex/python/:/:"]}),
        ("py/lib/python3.11/site-packages", {"Env": ["PATH=/py/bin/:/bin"]}),
        ("v/lib/python3.8/site-packages", {"Env": ["VIRTUAL_ENV=/v"]}),
        ("v/lib/python3.13/site-packages", {"Cmd": ["sh", "-c", ". /v/bin/activate && serve"]}),
        ("home/me/.local/lib/python3.12/site-packages", {"User": "me"}),
        ("root/miniconda/envs/gpu/lib/python3.10/site-packages", {}),
    ],
)
def test_the_site_folder_is_found(site, config, engine, read):
    unzip_into(engine.add("container", "app", **config) / site)
    assert read() == FILES


def test_an_image_leaves_no_container_even_on_failure(engine, read):
    unzip_into(engine.add("image", "app") / SITE)
    assert read("image") == FILES
    with pytest.raises(InputError, match="/opt is not a site folder"):
        read("image", site_dir="/opt")
    assert engine.containers == []
    assert {call.split()[0] for call in engine.calls} == {"inspect", "create", "cp", "rm"}


def test_other_packages_are_passed_over_once_and_not_stored(engine, read):
    site = unzip_into(engine.add("container", "app") / SITE)
    unzip_into(site, {"torch/lib.so": bytes(3_000_000)}, name="torch")
    assert read() == FILES
    with open_environment(Source(origin="container:app"), keep=likely_needed("acme")) as opened:
        opened.locate("acme")
        assert 0 < sum(path.stat().st_size for path in opened.scratch.rglob("*")) < 100_000
    assert not [call for call in engine.calls if f"{SITE}/" in call]


def test_an_editable_install_copies_only_the_package(engine, read):
    root = engine.add("image", "app")
    write_files(root / "app", FILES | {"acme/kernel.o": "", "weights/model.bin": ""})
    hook = {"__editable__.acme-1.0.pth": "/app\n", "acme-1.0.dist-info/top_level.txt": "acme\n"}
    unzip_into(root / SITE, hook)
    assert read("image") == FILES | {"acme/kernel.o": ""}
    assert not [call for call in engine.calls if call.endswith(":/app -")]


def test_links_resolve_in_the_container_and_never_on_the_host(tmp_path, engine, read):
    root = engine.add("container", "app")
    site = unzip_into(root / SITE)
    write_files(root, {"opt/sdk/k.cu": "kernel", f"{SITE}/aaa/shared.txt": "shared"})
    write_files(tmp_path, {"private": "of the host"})
    (site / "acme/sdk").symlink_to("/opt/sdk")
    (site / "acme/shared.txt").hardlink_to(site / "aaa/shared.txt")
    (site / "acme/host").symlink_to(tmp_path / "private")
    (site / "acme/up").symlink_to("../" * 30 + str(tmp_path / "private"))
    (site / "acme/loop").symlink_to("loop")
    (site / "acme/here").symlink_to(".")
    assert read() == FILES | {"acme/sdk/k.cu": "kernel", "acme/shared.txt": "shared"}


def test_one_folder_under_two_names_is_one_install(engine, read):
    root = engine.add("container", "app", Env=[f"PYTHONPATH=/sdk/{SITE.removeprefix('usr/')}"])
    unzip_into(root / SITE)
    (root / "usr/local/lib64").symlink_to("lib")
    (root / "sdk").symlink_to("usr")
    assert read() == FILES
    assert not [call for call in engine.calls if "lib64/" in call]


def test_installed_twice_until_one_is_chosen(engine, read):
    root = engine.add("container", "app", Env=["PYTHONPATH=/vendor"])
    unzip_into(root / SITE)
    unzip_into(root / "vendor", {"acme/core.py": "vendor's"})
    with pytest.raises(InputError, match=r"(?s)twice\n/vendor/acme-1.0.dist-info.*--site-dir"):
        read()
    assert read(site_dir="/vendor/") == {"acme/core.py": "vendor's"}


def test_a_checkout_in_the_working_directory_is_reported(engine, read, reporter):
    root = engine.add("container", "app", WorkingDir="/app")
    unzip_into(root / SITE)
    write_files(root / "app", FILES)
    read()
    assert "/app/acme lies in the working directory" in reporter.warnings[0]


def archive_of(*entries):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, size in [("site", tarfile.DIRTYPE, 0), *entries]:
            header = tarfile.TarInfo(name)
            header.type, header.size, header.linkname = kind, size, "/tmp"
            stream.write(header.tobuf(archive.format))
    return stream.getvalue()


@pytest.mark.parametrize(
    "stream",
    [
        archive_of(("site/../../escaped", tarfile.REGTYPE, 0)),
        archive_of(("/absolute", tarfile.REGTYPE, 0)),
        archive_of(("site/link", tarfile.SYMTYPE, 0), ("site/link/through", tarfile.REGTYPE, 0)),
        archive_of(("site/hard", tarfile.LNKTYPE, 0)),
        archive_of(("site/cut", tarfile.REGTYPE, 1 << 40)),
        archive_of(("site/name", tarfile.GNUTYPE_LONGNAME, 1 << 32)),
        archive_of()[:512] + b"not a header".ljust(1024),
    ],
    ids=["parent", "absolute", "through a link", "hard link", "cut short", "huge name", "garbage"],
)
def test_a_bad_archive_is_refused(stream, engine, read):
    engine.add("container", "app")
    (engine.home / "stream").write_bytes(stream)
    engine.hook("before-read", "exec cat stream")
    with pytest.raises(InputError, match=r"of /site (is damaged|broke off)"):
        read(site_dir="/site")


def test_a_copy_that_fails_after_a_whole_file_is_not_taken_for_complete(engine, read):
    engine.add("container", "app")
    (engine.home / "stream").write_bytes(archive_of())
    engine.hook("before-read", "cat stream; fail device lost")
    with pytest.raises(InputError, match=r"broke off\n.*device lost"):
        read(site_dir="/site")


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("container", "app", f"acme is not installed\nlooked in /{SITE}"),
        ("container", "ap", "(?s)no such container.*docker ps --all"),
        ("image", "app", "(?s)no such image.*docker pull app"),
        ("image", "--help", "cannot be the name"),
    ],
)
def test_what_is_missing_is_named(kind, name, message, engine, read):
    unzip_into(engine.add("container", "app") / SITE, name="other")
    with pytest.raises(InputError, match=message):
        read(kind, name)


def test_the_engine_that_answers_is_chosen_unless_one_is_forced(monkeypatch, tmp_path, read):
    engine = StandInEngine.install(monkeypatch, tmp_path / "engine", "podman")
    engine.program("docker", "#!/bin/sh\necho Cannot connect to the daemon >&2; exit 1\n")
    unzip_into(engine.add("container", "app") / SITE)
    assert read() == FILES
    monkeypatch.setenv("WHEELMEND_ENGINE", "docker")
    with pytest.raises(InputError, match="no container engine answers\ndocker: Cannot connect"):
        read()
    monkeypatch.setenv("WHEELMEND_ENGINE", "dokker")
    with pytest.raises(InputError, match="`dokker`, which is not found"):
        read()


def test_no_engine(engine, read):
    (engine.home / "bin/docker").unlink()
    with pytest.raises(InputError, match="neither docker nor podman"):
        read()
