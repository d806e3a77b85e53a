import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel
from wheelmend.errors import InputError
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import ReleaseReader, peek
from wheelmend.sources.target import Target

BLOB = random.Random(0).randbytes(2_000_000)


@pytest.fixture
def publish(server, tmp_path):
    def publish(version="1.0", text="first", **options):
        files = {"acme/a.py": text, "acme/b.py": BLOB[:100_000], "acme/blob": BLOB}
        server.add(make_wheel(tmp_path, files, version=version, compression=0, **options))

    return publish


def read(path="acme/a.py", *, version="1.0", offline=False):
    with Index(offline=offline) as index, peek(index, "acme", version, Target()) as release:
        return release[path]


def test_only_what_is_asked_for_is_fetched_and_only_once(server, publish):
    publish()
    assert read() == b"first"
    assert sum(request.size for request in server.file_requests) < len(BLOB) / 10
    server.requests.clear()
    assert read() == read(offline=True) == b"first"
    assert [request.size for request in server.file_requests] == [1]
    with pytest.raises(InputError, match="once without --offline"):
        read("acme/blob", offline=True)
    assert read("acme/blob") == BLOB


@pytest.mark.parametrize("switches", [["ranges"], ["hashes", "etags"]])
def test_a_whole_download_when_parts_cannot_be_had_or_told_apart(server, publish, cache, switches):
    for switch in switches:
        setattr(server, switch, False)
    publish()
    assert read() == read(offline=True) == b"first"
    assert len(list(cache.glob("files/*/*.whl"))) == 1


def test_a_cached_wheel_is_used(index, server, publish):
    publish()
    index.fetch("acme", "1.0", Target())
    assert read("acme/blob") == BLOB
    assert len(server.file_requests) == 1


def test_a_local_wheel_is_used(server, monkeypatch, tmp_path):
    make_wheel(tmp_path / "links", {"acme/a.py": "local"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "links"))
    assert read() == b"local"


@pytest.mark.parametrize("hashes", [True, False])
def test_a_replaced_wheel_is_read_anew(server, publish, hashes):
    server.hashes = hashes
    publish(text="first")
    assert read() == b"first"
    publish(text="other")
    assert read() == read(offline=True) == b"other"


def test_a_wheel_replaced_while_it_is_read(index, publish):
    publish()
    with peek(index, "acme", "1.0", Target()) as release:
        publish(text="something longer")
        with pytest.raises(InputError, match="the file changed on the server"):
            release["acme/blob"]


def test_a_server_that_stops_serving_ranges(server, publish):
    publish()
    read()
    server.ranges = False
    assert read("acme/blob") == BLOB


def test_corrupt_blocks_are_fetched_again(publish, cache):
    publish()
    read()
    for record in cache.glob("records/*/*"):
        record.write_bytes(record.read_bytes()[::-1])
    assert read() == b"first"


def test_parts_are_retried(index, server, publish):
    publish()
    with peek(index, "acme", "1.0", Target()) as release:
        server.fail("/files", times=1, status=503)
        server.fail("/files", times=1, cut_after=10)
        assert release["acme/blob"] == BLOB


def test_any_wheel_will_do_and_then_the_sdist(server, publish, tmp_path):
    publish(text="windows", tag="cp38-cp38-win32")
    publish(text="linux", tag="cp38-cp38-linux_s390x")
    for version in ("1.0", "2.0"):
        server.add(make_sdist(tmp_path, {"src/acme/a.py": "sdist"}, version=version))
    assert (read(version="1.0"), read(version="2.0")) == (b"linux", b"sdist")


def test_releases_are_read_side_by_side_and_fail_alone(index, server, publish):
    for version in "1234":
        publish(version, text=version)
    server.fail("/files/acme-3", status=500)

    def read_or_status(version):
        try:
            with peek(index, "acme", version, Target()) as release:
                return release["acme/a.py"]
        except InputError as error:
            return error.exit_status

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_or_status, "1234")) == [b"1", b"2", 2, b"4"]


@pytest.mark.releases
def test_a_huge_real_wheel_costs_under_a_megabyte(monkeypatch, cache):
    monkeypatch.setenv("WHEELMEND_CACHE_DIR", str(cache))
    with Index() as index, peek(index, "vllm", "0.25.1", Target()) as release:
        assert b"VLLM_" in release["vllm/envs.py"]
    assert sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) < 1_000_000


@pytest.mark.releases
def test_a_real_release_without_a_wheel():
    with Index() as index, peek(index, "basicsr", "1.4.2", Target()) as release:
        assert b"functional_tensor" in release["basicsr/data/degradations.py"]
        assert b"\nRequires-Dist: torchvision\n" in release["basicsr-1.4.2.dist-info/METADATA"]


def test_two_releases_are_open_at_once_and_each_is_opened_once(index, publish):
    publish("1.0", "old")
    publish("2.0", "new")
    with ReleaseReader(index, "acme") as reader:
        old, new = reader.files("1.0"), reader.files("2.0")
        assert (old["acme/a.py"], new["acme/a.py"]) == (b"old", b"new")
        assert reader.files("1.0") is old


def test_only_a_pinned_release_is_checked_against_its_pin(index, publish):
    publish("1.0")
    publish("2.0", "new")
    with ReleaseReader(index, "acme", pins={"acme-1.0-py3-none-any.whl": "0" * 64}) as reader:
        assert reader.files("2.0")["acme/a.py"] == b"new"
        with pytest.raises(InputError, match="not the file that was pinned"):
            reader.files("1.0")


def test_a_release_without_an_sdist_has_no_source_tree(index, publish):
    publish()
    with ReleaseReader(index, "acme") as reader, reader.open_sdist("1.0") as tree:
        assert tree is None
