"""Logins, proxies and certificates."""

import logging
import shutil
import ssl
import subprocess
import traceback
from pathlib import Path

import pytest

from tests.support.index import LoopbackIndex, basic
from wheelmend.errors import InputError
from wheelmend.sources.http.client import Credentials
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import peek
from wheelmend.sources.target import Target
from wheelmend.sources.urls import redact

LOGIN = ("deploy-bot", "s3cret/@:word")
SECRETS = ("deploy-bot", "s3cret", basic(*LOGIN).split()[1])


def fetch(index):
    return index.fetch("acme", "1.0", Target()).path.read_bytes()


@pytest.fixture(params=["url", "netrc", "user in url", "uv"])
def logged_in(request, server, monkeypatch, tmp_path):
    server.login = LOGIN
    if request.param == "url":
        monkeypatch.setenv("PIP_INDEX_URL", server.url_with(*LOGIN))
    elif request.param == "uv":
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"my-corp={server.url}")
        monkeypatch.setenv("UV_INDEX_MY_CORP_USERNAME", LOGIN[0])
        monkeypatch.setenv("UV_INDEX_MY_CORP_PASSWORD", LOGIN[1])
    else:
        Path(tmp_path, "netrc").write_text("machine 127.0.0.1 login {} password {}".format(*LOGIN))
        if request.param == "user in url":
            monkeypatch.setenv("PIP_INDEX_URL", server.url.replace("://", f"://{LOGIN[0]}@"))


def test_a_login_works_and_is_never_shown_or_stored(
    logged_in, index, server, wheel, reporter, cache, caplog
):
    caplog.set_level(logging.DEBUG)
    server.fail("/files", times=1, status=500)
    with peek(index, "acme", "1.0", Target()) as release:
        assert release["acme/__init__.py"] == b"x = 1\n"
    assert fetch(index) == wheel.read_bytes()

    shown = [*reporter.notes, *reporter.warnings, repr(index.artifacts("acme", "1.0"))]
    for fault in ({"status": 401}, {"status": 404}, {"status": 500}, {"cut_after": 1}):
        server.fail("/", **fault)
        with Index(reporter=reporter) as fresh, pytest.raises(InputError) as caught:
            fetch(fresh)
        shown += traceback.format_exception(caught.value)
        server.heal()
    stored = [path.read_text("latin-1") for path in cache.rglob("*") if path.is_file()]
    everything = "".join([*shown, *reporter.notes, caplog.text, *stored])
    assert [secret for secret in SECRETS if secret in everything] == []


@pytest.mark.parametrize("userinfo", ["token@", "me:p@ss@", "me:12/p#s?s@", "me:p@s/s@", ""])
def test_redaction(userinfo):
    assert redact(f"https://{userinfo}a.test:8/x.whl?key=1#sha256=0") == "https://a.test:8/x.whl"


def test_a_token_in_a_urls_query_is_never_shown_or_stored(index, server, wheel, cache):
    index.fetch_url(f"{server.file_url(wheel.name)}?token=s3cret")
    assert not any(b"s3cret" in path.read_bytes() for path in cache.glob("records/*/*"))
    with pytest.raises(InputError, match="404") as caught:
        index.fetch_url(f"{server.file_url('gone.whl')}?token=s3cret")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("source", ["url", "netrc default"])
def test_a_login_does_not_follow_a_redirect_elsewhere(
    index, server, other_server, wheel, monkeypatch, tmp_path, source
):
    if source == "url":
        monkeypatch.setenv("PIP_INDEX_URL", server.url_with(*LOGIN))
    else:
        Path(tmp_path, "netrc").write_text("default login {} password {}".format(*LOGIN))
    server.login = LOGIN
    other_server.add(wheel)
    server.fail("/files", status=302, headers={"Location": other_server.file_url(wheel.name)})
    assert fetch(index) == wheel.read_bytes()
    assert "authorization" not in other_server.requests[0].headers


@pytest.mark.parametrize(
    ("url", "login"),
    [
        ("https://corp.test/a/files/x.whl", ("a", "1")),
        ("https://corp.test:443/b/files/x.whl", ("b", "2")),
        ("https://old.test/x.whl", ("token", "")),
        ("http://corp.test/a/files/x.whl", None),
        ("https://corp.test:8443/a/files/x.whl", None),
        ("https://cdn.corp.test/a/files/x.whl", None),
    ],
)
def test_which_login_goes_where(server, url, login):
    known = ["https://a:1@corp.test/a/", "https://b:2@corp.test/b/", "http://token@old.test/"]
    header = Credentials(known).authorization(url, asked_for=url)
    assert header == (login and basic(*login))


def test_an_invalid_netrc_is_refused_unquoted(index, wheel, tmp_path, monkeypatch):
    Path(tmp_path, "netrc").write_text("machine a.test login me s3cret x")
    with pytest.raises(InputError, match="NETRC=/dev/null") as caught:
        fetch(index)
    assert "s3cret" not in str(caught.value)
    monkeypatch.setenv("NETRC", "/dev/null")
    assert fetch(index) == wheel.read_bytes()


def test_an_unencrypted_index_is_not_asked_unless_it_is_trusted(server, wheel, monkeypatch):
    monkeypatch.setattr("wheelmend.sources.index.finder._LOOPBACK", ())
    with Index() as index, pytest.raises(InputError, match=r"PIP_TRUSTED_HOST=127\.0\.0\.1"):
        fetch(index)
    assert server.requests == []
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
    with Index() as index:
        assert fetch(index) == wheel.read_bytes()


@pytest.mark.parametrize("variable", ["PIP_PROXY", "HTTP_PROXY"])
def test_a_proxy_carries_everything(index, server, other_server, wheel, monkeypatch, variable):
    other_server.add(wheel)
    monkeypatch.setenv(variable, f"http://me:s3cret@{other_server.host}")
    assert fetch(index) == wheel.read_bytes()
    assert server.requests == []
    logins = [request.headers["proxy-authorization"] for request in other_server.requests]
    assert logins == [basic("me", "s3cret")] * 2


def test_an_invalid_proxy(index, other_server, monkeypatch):
    monkeypatch.setenv("PIP_PROXY", f"gopher://me:s3cret@{other_server.host}")
    with pytest.raises(InputError, match="the proxy's address is invalid") as caught:
        fetch(index)
    assert "s3cret" not in str(caught.value)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1 with its key, for server and client alike."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout - "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    path.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    return str(path)


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.load_verify_locations(certificate)
    return context


@pytest.fixture
def secure_server(tls, wheel, monkeypatch):
    with LoopbackIndex(tls) as server:
        server.add(wheel)
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        yield server


def test_an_unknown_certificate_is_refused_at_once(index, secure_server, pauses, monkeypatch):
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1:1 other.test")
    with pytest.raises(InputError, match="certificate is not trusted"):
        fetch(index)
    assert pauses == []


@pytest.mark.parametrize(
    "variable", ["PIP_CERT", "SSL_CERT_FILE", "PIP_TRUSTED_HOST", "UV_INSECURE_HOST"]
)
def test_trusting_a_server(index, secure_server, wheel, certificate, monkeypatch, variable):
    monkeypatch.setenv(variable, secure_server.host if "HOST" in variable else certificate)
    assert fetch(index) == wheel.read_bytes()


def test_a_client_certificate(index, tls, secure_server, wheel, certificate, monkeypatch):
    tls.verify_mode = ssl.CERT_REQUIRED
    monkeypatch.setenv("PIP_CERT", certificate)
    monkeypatch.setenv("PIP_RETRIES", "0")
    with Index() as anonymous, pytest.raises(InputError):
        fetch(anonymous)
    monkeypatch.setenv("PIP_CLIENT_CERT", certificate)
    assert fetch(index) == wheel.read_bytes()


@pytest.mark.parametrize("variable", ["PIP_CERT", "PIP_CLIENT_CERT"])
def test_a_missing_certificate_file(index, secure_server, monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path / "gone.pem"))
    with pytest.raises(InputError, match=r"gone\.pem: this certificate file cannot be used"):
        fetch(index)
