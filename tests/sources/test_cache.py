"""The cache: shared, self-healing, and enough to work offline."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_STORED

import pytest

import wheelmend
from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel, sha256_of
from wheelmend.errors import InputError
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target

FETCH = """
import sys
from wheelmend.errors import WheelmendError
from wheelmend.sources.index.releases import Index, Target
try:
    with Index() as index:
        print(index.fetch("acme", "1.0", Target(), {pins}).path)
except WheelmendError as error:
    sys.exit(str(error))
"""


def start_fetch(pins=None, *, before="", after=""):
    code = before + FETCH.format(pins=json.dumps(pins or {})) + after
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", code], stdout=pipe, stderr=pipe, text=True)


def fetch(pins=None, *, offline=False):
    with Index(offline=offline) as index:
        return index.fetch("acme", "1.0", Target(), pins or {})


def rot(path, offset=0):
    """Change one byte, and leave the file's size and times as they were."""
    before = path.stat()
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_is_downloaded_once(server, wheel):
    assert fetch() == fetch()
    assert len(server.file_requests) == 1


def test_a_cached_pinned_wheel_needs_no_network_and_no_heavy_import(server, wheel):
    pins = {wheel.name: sha256_of(wheel)}
    path = fetch(pins).path
    server.requests.clear()
    heavy = {"httpx", "httpx2", "rich", "ssl", "configparser"}
    process = start_fetch(pins, after=f"print(sorted({heavy} & set(sys.modules)))")
    assert process.communicate() == (f"{path}\n[]\n", "")
    assert server.requests == []


def test_an_overwritten_entry_heals_itself(server, wheel):
    fetch().path.write_bytes(b"corrupt")
    assert fetch().path.read_bytes() == wheel.read_bytes()


def test_a_restored_entry_with_new_times_is_kept(server, wheel):
    fetch().path.touch()
    fetch()
    assert len(server.file_requests) == 1


def test_silent_damage_to_a_wheel_heals_itself(index, wheel, reporter):
    rot(fetch().path)
    assert index.fetch("acme", "1.0", Target()).path.read_bytes() == wheel.read_bytes()
    assert reporter.warnings == [f"The cache's copy of {wheel.name} was corrupt, and is not used."]


def test_silent_damage_to_an_sdist_heals_itself(server, tmp_path):
    sdist = make_sdist(tmp_path, {})
    server.add(sdist)
    rot(fetch().path)
    assert fetch().path.read_bytes() == sdist.read_bytes()


def test_a_file_without_a_hash_is_reused_until_it_changes(server, wheel, tmp_path):
    server.hashes = False
    assert fetch() == fetch() == fetch(offline=True)
    newer = make_wheel(tmp_path / "newer", {})
    server.add(newer)
    assert fetch().path.read_bytes() == newer.read_bytes()
    assert [request.status for request in server.file_requests] == [200, 304, 200]


def test_offline_says_what_to_run(server, wheel):
    with pytest.raises(InputError, match="once without --offline"):
        fetch(offline=True)
    with Index() as index:
        index.versions("acme")
    with pytest.raises(InputError, match=r"any\.whl: this is not in the cache"):
        fetch(offline=True)
    online = fetch()
    server.requests.clear()
    assert fetch(offline=True) == online
    assert server.requests == []


def test_offline_uses_local_find_links(server, wheel, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))
    assert fetch(offline=True).path == wheel
    assert fetch({wheel.name: sha256_of(wheel)}, offline=True).sha256 == sha256_of(wheel)
    assert server.requests == []


def test_a_corrupt_listing_is_forgotten(server, wheel, cache):
    online = fetch()
    for record in cache.glob("records/*/*"):
        record.write_bytes(record.read_bytes()[:-3])
    with pytest.raises(InputError, match="once without --offline"):
        fetch(offline=True)
    assert fetch() == fetch(offline=True) == online


def test_threads_share_one_index(index, server, wheel):
    with ThreadPoolExecutor(4) as pool:
        downloads = set(pool.map(lambda _: index.fetch("acme", "1.0", Target()), range(8)))
    assert [each.path.read_bytes() for each in downloads] == [wheel.read_bytes()]
    assert len(server.requests) - len(server.file_requests) == 1


def test_a_second_run_leaves_a_live_download_alone(server, wheel, cache):
    server.fail("/files", times=1, stall_after=100_000)
    with start_fetch() as first:
        assert server.stalled.wait(60)
        second = fetch()
        still_being_written = list(cache.glob("partial/*"))
        server.resume.set()
        assert first.communicate() == (f"{second.path}\n", "")
    assert len(still_being_written) == 1
    assert second.path.read_bytes() == wheel.read_bytes()


def test_the_next_run_clears_up_after_a_kill(server, wheel, cache):
    server.fail("/files", times=1, stall_after=100_000)
    with start_fetch() as process:
        assert server.stalled.wait(60)
        process.kill()
    assert (len(list(cache.glob("partial/*"))), list(cache.glob("files/*/*"))) == (1, [])
    assert fetch().path.read_bytes() == wheel.read_bytes()
    assert list(cache.glob("partial/*")) == []


def test_a_full_disk(server, wheel, cache):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    _, message = start_fetch(before=limit).communicate()
    assert message.startswith(f"{cache}: the cache cannot be written")
    assert "Free some space, or set WHEELMEND_CACHE_DIR" in message
    assert [*cache.glob("files/*/*"), *cache.glob("partial/*")] == []


def test_a_cache_folder_that_cannot_be_made(server, wheel, cache):
    cache.write_text("a file")
    with pytest.raises(InputError, match="WHEELMEND_CACHE_DIR"):
        fetch()


@pytest.mark.parametrize("pinned", [False, True], ids=["listed", "pinned"])
@pytest.mark.parametrize("damaged", ["acme", "host"], ids=["package", "dependency"])
def test_audit_heals_a_cached_wheel_with_one_changed_byte(server, tmp_path, cache, damaged, pinned):
    code = {"acme": "from host import gone\n", "host": "kept = 1\n"}
    wheels = {}
    for name, text in code.items():
        files = {f"{name}/__init__.py": text}
        wheels[name] = make_wheel(tmp_path / name, files, name=name, compression=ZIP_STORED)
        server.add(wheels[name])
        with Index() as index:
            index.fetch(name, "1.0", Target())
    settings = 'format = 2\npackage = "acme"\ndefault_version = "1.0"\n'
    if pinned:
        settings += f'[pins]\n"{wheels["acme"].name}" = "{sha256_of(wheels["acme"])}"\n'
    vendor = wheelmend.Vendor("acme", {"vendor.toml": settings.encode()})
    sound = wheelmend.audit(vendor, against=["host==1.0"]).findings
    assert len(sound) == 1

    [cached] = cache.glob(f"files/*/{damaged}-*.whl")
    rot(cached, cached.read_bytes().index(code[damaged].encode()))
    assert wheelmend.audit(vendor, against=["host==1.0"]).findings == sound
    assert not cached.exists() or sha256_of(cached) == sha256_of(wheels[damaged])
