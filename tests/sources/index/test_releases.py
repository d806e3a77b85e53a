"""Finding releases, and choosing among their files."""

import pytest
from packaging.version import Version

from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel, sha256_of
from wheelmend.errors import InputError
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target

HOST = Target()
ARM = Target("3.10", "manylinux_2_28_aarch64")
ARM_TAG = "cp310-cp310-manylinux_2_24_aarch64"


@pytest.fixture
def publish(server, tmp_path):
    def publish(version="1.0", tag="py3-none-any", *, to=server, text="", **how):
        path = make_wheel(tmp_path / "upstream", {"acme.py": text}, version=version, tag=tag)
        return {path.name: to.add(path, **how)}

    return publish


@pytest.mark.parametrize("as_json", [False, True])
def test_fetches_the_listed_file(index, server, wheel, reporter, as_json):
    server.json = as_json
    download = index.fetch("ACME", "1.0.0", HOST)
    assert (download.path.name, download.sha256) == (wheel.name, sha256_of(wheel))
    assert download.path.read_bytes() == wheel.read_bytes()
    [(label, total, sizes)] = reporter.transfers
    assert (label, total, sum(sizes)) == (f"Downloading {wheel.name}", wheel.stat().st_size, total)


def test_versions_are_sorted_and_match_exactly(index, publish):
    for version in ("1.10", "1.9", "1.10rc1", "1.10.post1"):
        publish(version)
    assert list(map(str, index.versions("acme"))) == ["1.9", "1.10rc1", "1.10", "1.10.post1"]
    for version in index.versions("acme"):
        assert index.choose("acme", version, HOST).version == version


def test_local_versions(index, publish):
    for version in ("1.0", "1.0+mend.1.h00000000", "2.0+cpu", "3.0+cpu", "3.0+cu118"):
        publish(version)
    assert index.choose("acme", "1.0", HOST).version == Version("1.0")
    assert index.choose("acme", "2.0", HOST).version == Version("2.0+cpu")
    assert index.choose("acme", "3.0+cu118", HOST).version == Version("3.0+cu118")
    with pytest.raises(InputError, match=r"several builds of this version: 3.0\+cpu, 3.0\+cu118"):
        index.choose("acme", "3.0", HOST)
    with pytest.raises(InputError, match="not found"):
        index.choose("acme", "1.0+cpu", HOST)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_yanked_file_is_the_last_resort(index, server, publish, reporter, as_json):
    server.json = as_json
    publish("1.0", ARM_TAG, yanked=True)
    publish("1.0")
    publish("2.0", yanked=True)
    assert index.fetch("acme", "1.0", ARM).path.name == "acme-1.0-py3-none-any.whl"
    index.fetch("acme", "2.0", ARM)
    assert reporter.warnings == ["acme-2.0-py3-none-any.whl was yanked by its publisher."]


def test_requires_python_hides_nothing(index, server):
    page = b'<a href="/files/acme-1.0-py3-none-any.whl" data-requires-python="&gt;=4">acme</a>'
    server.fail("/simple", status=200, headers={"Content-Type": "text/html"}, body=page)
    assert index.choose("acme", "1.0", HOST).is_wheel


def test_an_sdist_is_taken_only_when_there_is_no_wheel(index, server, publish, tmp_path):
    server.add(make_sdist(tmp_path, {}, version="1.0"))
    server.add(make_sdist(tmp_path, {}, version="2.0"))
    publish("2.0", "cp38-cp38-linux_s390x")
    assert index.fetch("acme", "1.0", HOST).path.name == "acme-1.0.tar.gz"
    with pytest.raises(
        InputError, match=r"s390x\.whl +--platform linux_s390x --python-version 3.8"
    ):
        index.fetch("acme", "2.0", HOST)


@pytest.mark.parametrize(
    ("package", "version", "message"),
    [
        ("acme", "1.1", "nearest versions are 1.0\nlooked in http://127.0.0.1"),
        ("acne", "1.0", "acne: no release of this package was found"),
        ("acme", "latest", "`latest` is not a version"),
    ],
)
def test_what_is_not_there(index, wheel, package, version, message):
    with pytest.raises(InputError, match=message):
        index.fetch(package, version, HOST)


def test_local_locations_that_lack_the_project_are_quiet(
    index, wheel, monkeypatch, tmp_path, reporter
):
    make_wheel(tmp_path / "links", {}, name="other")
    local = make_wheel(tmp_path / "links", {}, version="2.0")
    make_wheel(tmp_path / "folders/acme", {}, version="3.0")
    (tmp_path / "pages/acme").mkdir(parents=True)
    (tmp_path / "pages/acme/index.html").write_text('<a href="../acme-4.0.tar.gz">acme</a>')
    (tmp_path / "empty").mkdir()
    extras = [(tmp_path / name).as_uri() for name in ("empty", "folders", "pages")]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", " ".join(extras))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "links"))
    assert list(map(str, index.versions("acme"))) == ["1.0", "2.0", "3.0", "4.0"]
    download = index.fetch("acme", "2.0", HOST)
    assert (download.path, download.sha256) == (local, None)
    assert reporter.warnings == []


def test_no_index_leaves_only_find_links(index, server, wheel, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{server.url}/acme/")
    assert index.fetch("acme", "1.0", HOST).sha256 == sha256_of(wheel)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("variable", "versions"), [("PIP_EXTRA_INDEX_URL", ["1.0", "2.0"]), ("UV_INDEX", ["1.0"])]
)
def test_pip_pools_indexes_and_uv_takes_the_first(
    index, other_server, publish, monkeypatch, variable, versions
):
    publish("1.0", to=other_server)
    publish("2.0")
    monkeypatch.setenv(variable, other_server.url)
    assert list(map(str, index.versions("acme"))) == versions


def test_indexes_that_disagree(index, other_server, publish, monkeypatch):
    publish(text="main")
    pins = publish(text="extra", to=other_server)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", other_server.url)
    with pytest.raises(InputError, match="different files"):
        index.fetch("acme", "1.0", HOST)
    assert [index.fetch("acme", "1.0", HOST, pins).sha256] == list(pins.values())


@pytest.mark.parametrize("listed", [True, False])
def test_artifacts_always_have_hashes(index, server, publish, tmp_path, listed):
    server.hashes = listed
    expected = publish() | publish(tag=ARM_TAG)
    expected["acme-1.0.tar.gz"] = server.add(make_sdist(tmp_path, {}))
    publish("2.0")
    assert {each.filename: each.sha256 for each in index.artifacts("acme", "1.0")} == expected
    assert len(server.file_requests) == (0 if listed else 3)


@pytest.mark.parametrize("listed", [True, False])
def test_a_replaced_file_is_refused(index, server, publish, cache, listed):
    server.hashes = listed
    pins = publish(text="reviewed")
    [found] = publish(text="replaced").values()
    with pytest.raises(InputError, match="not the file that was pinned") as caught:
        index.fetch("acme", "1.0", HOST, pins)
    assert all(part in str(caught.value) for part in (*pins.values(), found, "wheelmend pin"))
    assert not list(cache.glob("files/*/*"))


def test_a_replaced_file_in_find_links_is_refused(index, publish, monkeypatch, tmp_path):
    pins = publish(text="reviewed")
    make_wheel(tmp_path / "links", {"acme.py": "replaced"})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "links"))
    with pytest.raises(InputError, match="not the file that was pinned"):
        index.fetch("acme", "1.0", HOST, pins)


def test_a_better_wheel_added_after_pinning_is_ignored(index, publish):
    pins = publish()
    publish(tag=ARM_TAG)
    assert index.fetch("acme", "1.0", ARM, pins).path.name in pins


def test_an_unpinned_file_of_a_pinned_version_is_refused(index, publish):
    pins = publish(tag="cp310-cp310-win32")
    publish(tag=ARM_TAG)
    with pytest.raises(InputError, match=f"{ARM_TAG}.whl: this file suits .* but is not pinned"):
        index.fetch("acme", "1.0", ARM, pins)


def test_pinned_wheels_that_the_index_lacks_do_not_lead_to_the_sdist(index, server, tmp_path):
    pins = {"acme-1.0-py3-none-win32.whl": "0" * 64}
    pins["acme-1.0.tar.gz"] = server.add(make_sdist(tmp_path, {}))
    with pytest.raises(InputError, match="no wheel of this release suits"):
        index.fetch("acme", "1.0", ARM, pins)


def test_pins_say_nothing_about_other_versions(index, publish):
    pins = publish("1.0")
    newer = publish("2.0")
    assert index.fetch("acme", "2.0", HOST, pins).path.name in newer


def test_the_cache_does_not_sway_the_choice(index, publish):
    pins = publish() | publish(tag=ARM_TAG)
    index.fetch("acme", "1.0", Target("3.10", "win32"), pins)
    with Index(offline=True) as offline, pytest.raises(InputError, match=ARM_TAG):
        offline.fetch("acme", "1.0", ARM, pins)
    assert ARM_TAG in index.fetch("acme", "1.0", ARM, pins).path.name


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"acme-1.0-py3-none-any.whl": "../../x"}, "not a SHA-256"),
        ({"acme-1.0-1-py3-none-any.whl": "0" * 64}, "this pinned file was not found"),
    ],
)
def test_unusable_pins(index, wheel, pins, message):
    with pytest.raises(InputError, match=message):
        index.fetch("acme", "1.0", HOST, pins)


def test_a_url_is_held_to_its_fragment_and_its_pin(index, server, wheel):
    url, right, wrong = server.file_url(wheel.name), sha256_of(wheel), "0" * 64
    assert index.fetch_url(url).sha256 is None
    assert index.fetch_url(f"{url}#sha256={right.upper()}").sha256 == right
    assert index.fetch_url(wheel.as_uri(), {wheel.name: right}).sha256 == right
    for fragment, pin in [(wrong, None), (None, wrong), (wrong, right), (right, wrong)]:
        pins = {wheel.name: pin} if pin else {}
        with pytest.raises(InputError, match=wrong):
            index.fetch_url(f"{url}#sha256={fragment}" if fragment else url, pins)


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("/", "does not end in a file's name"),
        ("/files/%2e%2e", "does not end in a file's name"),
        ("/a.whl#sha256=abc", "not 64 hexadecimal digits"),
        ("/files/a.whl", "404 Not Found"),
    ],
)
def test_unusable_urls(index, server, tail, message):
    with pytest.raises(InputError, match=message):
        index.fetch_url(server.root + tail)
