"""An index that misbehaves."""

import pytest

from tests.support.wheels import make_wheel, sha256_of
from wheelmend.errors import InputError
from wheelmend.sources.target import Target


def fetch(index):
    return index.fetch("acme", "1.0", Target()).path.read_bytes()


@pytest.mark.parametrize("path", ["/simple", "/files"])
@pytest.mark.parametrize(("status", "tries"), [(401, 1), (403, 1), (429, 6), (500, 6)])
def test_a_lasting_failure_is_named(index, server, wheel, pauses, path, status, tries):
    server.fail(path, status=status)
    with pytest.raises(InputError, match=f"{server.root}{path}.*the server answered {status}"):
        fetch(index)
    assert [request.status for request in server.requests].count(status) == tries
    assert pauses == [0.25, 0.5, 1, 2, 4][: tries - 1]


@pytest.mark.parametrize("variable", ["PIP_EXTRA_INDEX_URL", "UV_INDEX"])
@pytest.mark.parametrize("status", [401, 403, 500])
def test_a_failing_index_never_yields_to_another(
    index, wheel, other_server, monkeypatch, variable, status
):
    other_server.fail("/", status=status)
    monkeypatch.setenv(variable, other_server.url)
    with pytest.raises(InputError, match=f"{other_server.url}/acme/: the server answered {status}"):
        fetch(index)


def test_only_a_public_bucket_says_403_for_what_it_lacks(index, wheel, other_server, monkeypatch):
    bucket = {"status": 403, "headers": {"Server": "AmazonS3"}}
    other_server.fail("/simple/acme", **bucket)
    other_server.fail("/simple/", times=1, **bucket)
    other_server.fail("/simple/", status=200)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", other_server.url)
    with pytest.raises(InputError, match="answered 403"):
        fetch(index)
    assert fetch(index) == wheel.read_bytes()


def test_a_listed_file_that_is_gone(index, server, wheel):
    server.fail("/files", status=404)
    with pytest.raises(InputError, match=r"any\.whl: the server answered 404"):
        fetch(index)


@pytest.mark.parametrize(
    ("retry_after", "pause"),
    [("7", 7), ("99999", 60), ("Fri, 01 Jan 2100 00:00:00 GMT", 60), ("soon", 0.25)],
)
def test_retry_after(index, server, wheel, pauses, retry_after, pause):
    server.fail("/", times=1, status=429, headers={"Retry-After": retry_after})
    assert fetch(index) == wheel.read_bytes()
    assert pauses == [pause]


@pytest.mark.parametrize("path", ["/simple", "/files"])
def test_a_stall_times_out(index, server, wheel, monkeypatch, path):
    monkeypatch.setenv("PIP_TIMEOUT", "0.3")
    monkeypatch.setenv("PIP_RETRIES", "1")
    server.fail(path, stall_after=10)
    with pytest.raises(InputError, match=r"silent for 0.3 s \(tried 2 times\)"):
        fetch(index)


@pytest.mark.parametrize(
    ("ranges", "hashes", "etags", "second_status"),
    [
        (True, True, False, 206),
        (True, False, True, 206),
        (True, False, False, 200),
        (False, True, True, 200),
    ],
)
def test_a_cut_download_resumes_or_restarts(
    index, server, wheel, ranges, hashes, etags, second_status
):
    server.ranges, server.hashes, server.etags = ranges, hashes, etags
    server.fail("/files", times=1, cut_after=100_000)
    assert fetch(index) == wheel.read_bytes()
    assert [request.status for request in server.file_requests] == [200, second_status]


def test_a_resumption_at_the_wrong_place_starts_over(index, server, wheel):
    server.fail("/files", times=1, cut_after=100_000)
    server.fail("/files", times=1, status=206, headers={"Content-Range": "bytes 5-5/9"}, body=b"x")
    assert fetch(index) == wheel.read_bytes()


def test_a_download_that_is_always_cut_leaves_nothing(index, server, wheel, cache):
    server.ranges = False
    server.fail("/files", cut_after=100)
    with pytest.raises(InputError, match="the transfer broke off"):
        fetch(index)
    assert [*cache.glob("files/*/*"), *cache.glob("partial/*")] == []


def test_a_file_that_is_not_what_the_index_says(index, server, tmp_path, cache):
    wheel = make_wheel(tmp_path, {})
    server.add(wheel, sha256="0" * 64)
    with pytest.raises(InputError, match=f"expected {'0' * 64}\nfound +{sha256_of(wheel)}"):
        fetch(index)
    assert [*cache.glob("files/*/*"), *cache.glob("partial/*")] == []


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b"{}"),
        ("application/vnd.pypi.simple.v1+json", b"{"),
        ("application/vnd.pypi.simple.v1+json", b'{"files": [1]}'),
        ("text/html", b"\xff\xfe"),
        ("text/html", b'<a href="http://[">'),
    ],
)
def test_a_page_that_is_no_listing(index, server, content_type, body):
    server.fail("/", status=200, headers={"Content-Type": content_type}, body=body)
    with pytest.raises(InputError, match="not a page of a package index"):
        fetch(index)


def test_a_server_cannot_point_at_local_files(index, server, wheel):
    page = f'<a href="{wheel.as_uri()}">acme</a>'.encode()
    server.fail("/simple", status=200, headers={"Content-Type": "text/html"}, body=page)
    server.fail("/files", status=302, headers={"Location": wheel.as_uri()})
    with pytest.raises(InputError, match="no release of this package"):
        fetch(index)
    with pytest.raises(InputError, match="no valid http or https address"):
        index.fetch_url(server.file_url(wheel.name))


def test_endless_redirects(index, server):
    server.fail("/", status=302, headers={"Location": "/again"})
    with pytest.raises(InputError, match="the redirects never end"):
        fetch(index)
