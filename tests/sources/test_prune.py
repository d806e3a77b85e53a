"""`wheelmend cache`."""

import json
import os
import time

import pytest
from click.testing import CliRunner

from tests.support.installs import files_below, write_files
from wheelmend import InputError, cache_info, prune_cache
from wheelmend.cli.main import cli
from wheelmend.sources.cache import Cache
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target


def fetch(*, offline=False):
    with Index(offline=offline) as index:
        return index.fetch("acme", "1.0", Target()).path


def test_info_and_prune(wheel, cache):
    def run(*arguments):
        return CliRunner().invoke(cli, ["cache", *arguments]).stdout

    assert "Removed 0 files" in run("prune")
    assert not cache.exists()
    fetch()
    write_files(cache, {f"partial/{'0' * 24}": "left by a killed run"})
    info = json.loads(run("info", "--json"))
    assert info["downloads"] == {"count": 1, "size": wheel.stat().st_size}
    assert (info["folder"], info["records"]["count"], info["partial"]["count"]) == (
        str(cache),
        2,
        1,
    )
    assert "1 file (0.3 MB)" in run("info")
    assert json.loads(run("prune", "--json"))["removed"]["count"] == 4
    assert files_below(cache) == {}


@pytest.mark.parametrize("cached_before", [False, True])
def test_what_is_in_use_stays(cached_before, wheel):
    if cached_before:
        fetch()
    with Index() as index, Cache().partial_file():
        path = index.fetch("acme", "1.0", Target()).path
        assert prune_cache().kept.count == 2
        assert path.read_bytes() == wheel.read_bytes()
    assert prune_cache().removed.count == 1


def test_only_the_caches_own_files_go(wheel, cache, tmp_path):
    download = fetch()
    elsewhere = download.parent.rename(tmp_path / download.parent.name)
    download.parent.symlink_to(elsewhere)
    names = [
        "notes",
        "files/notes",
        f"files/{'a' * 64}/b.whl",
        f"records/aa/{'a' * 64}",
        "partial/a",
    ]
    write_files(cache, dict.fromkeys(names, "mine"))
    assert (prune_cache().removed.count, cache_info().downloads.count) == (2, 0)
    assert all(path.exists() for path in [download, *(cache / name for name in names)])


def test_age_counts_from_the_last_use(wheel, cache):
    def age_everything():
        for path in [*cache.glob("files/*"), *cache.glob("records/*/*")]:
            os.utime(path, (0, time.time() - 10 * 86400))

    fetch()
    age_everything()
    fetch(offline=True)
    prune_cache(older_than=7)
    assert fetch(offline=True).exists()
    age_everything()
    assert prune_cache(older_than=7).kept.count == 0
    with pytest.raises(InputError, match="0 or more"):
        prune_cache(older_than=-1)
