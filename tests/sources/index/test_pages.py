"""Index pages and networks as they are found in the field."""

import hashlib
import json
import re

import pytest

from wheelmend.errors import InputError
from wheelmend.sources.http.client import proxy_for
from wheelmend.sources.http.download import HashMismatchError
from wheelmend.sources.index.pages import local_links
from wheelmend.sources.index.releases import Index
from wheelmend.sources.settings.model import NetworkSettings
from wheelmend.sources.target import Target


def fetch(*, offline=False):
    with Index(offline=offline) as index:
        return index.fetch("acme", "1.0", Target()).path.read_bytes()


def serve_page(server, content_type, body):
    server.heal()
    server.fail("/simple/", status=200, headers={"Content-Type": content_type}, body=body.encode())


def serve_json(server, wheel, **keys):
    file = {"filename": wheel.name, "url": server.file_url(wheel.name), "hashes": {}, **keys}
    serve_page(server, "application/vnd.pypi.simple.v1+json", json.dumps({"files": [file]}))


@pytest.mark.parametrize("form", ["json", "html"])
@pytest.mark.parametrize("algorithm", ["md5", "sha512", "blake2b"])
def test_any_listed_hash_is_checked(algorithm, form, server, wheel):
    def publish(content):
        digest = hashlib.new(algorithm, content).hexdigest()
        if form == "json":
            serve_json(server, wheel, hashes={algorithm: digest})
        else:
            serve_page(server, "text/html", f'<a href="/files/{wheel.name}#{algorithm}={digest}">')

    publish(wheel.read_bytes())
    assert fetch() == fetch(offline=True) == wheel.read_bytes()
    publish(b"another file")
    with pytest.raises(HashMismatchError, match=algorithm):
        fetch()


def test_any_hash_in_a_url_is_checked(index, wheel):
    with pytest.raises(HashMismatchError, match="sha1"):
        index.fetch_url(f"{wheel.as_uri()}#sha1={'0' * 40}")


def test_the_name_comes_from_filename(server, wheel):
    server.files["1234"] = server.files[wheel.name]
    serve_json(server, wheel, url="/files/1234")
    assert fetch() == wheel.read_bytes()


@pytest.mark.parametrize("time", ["2024-01-02T03:04:05.67Z", "yesterday"])
def test_the_upload_time_does_not_matter(time, server, wheel):
    serve_json(server, wheel, **{"upload-time": time})
    assert fetch() == wheel.read_bytes()


def test_devpi_takes_us_for_an_installer(server, wheel):
    fetch()
    assert re.search(r"(^| )pip/\d", server.requests[0].headers["user-agent"])


def test_a_socks_proxy_that_is_not_used_does_not_matter(server, other_server, wheel, monkeypatch):
    other_server.add(wheel)
    monkeypatch.setenv("http_proxy", other_server.root)
    monkeypatch.setenv("all_proxy", f"socks://{other_server.host}")
    assert (fetch(), server.requests) == (wheel.read_bytes(), [])


def test_pip_can_turn_the_proxy_variables_off(other_server, wheel, monkeypatch):
    monkeypatch.setenv("http_proxy", other_server.root)
    monkeypatch.setenv("PIP_NO_PROXY_ENV", "1")
    assert (fetch(), other_server.requests) == (wheel.read_bytes(), [])


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [("b.test", True), ("x, *.b.test", True), ("*", True), ("a.b.test:81", True), ("t", False)],
)
def test_no_proxy(no_proxy, is_direct, server, monkeypatch):
    monkeypatch.setenv("https_proxy", server.host)
    monkeypatch.setenv("no_proxy", no_proxy)
    proxy = proxy_for("https://a.b.test:81/", NetworkSettings())
    assert proxy == (None if is_direct else server.root)


def test_offline_does_not_pass_over_an_index_that_it_never_saw(other_server, wheel, monkeypatch):
    fetch()
    monkeypatch.setenv("UV_INDEX", other_server.url)
    with pytest.raises(InputError, match="sees only the cache"):
        fetch(offline=True)


def test_an_html_page_with_a_base_entities_and_yanked_files(tmp_path):
    page = tmp_path / "index.html"
    page.write_text(
        '<base href="files/"><base href="ignored/"><a name="top"></a>'
        '<A HREF="a%2Bx.whl?b=1&amp;c=2#sha256=ab">a</A>'
        '<a href="b.whl" data-yanked="">b</a><a href="c.whl" data-yanked>c</a>'
    )
    files = (tmp_path / "files").as_uri()
    assert local_links(page) == [
        ("a+x.whl", f"{files}/a%2Bx.whl?b=1&c=2", {"sha256": "ab"}, False),
        ("b.whl", f"{files}/b.whl", {}, True),
        ("c.whl", f"{files}/c.whl", {}, True),
    ]
