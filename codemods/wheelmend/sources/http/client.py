"""HTTP with the user's logins, proxy and certificates, and with retries.

This module is slow to import: import it only where the network is needed.
"""

import netrc
import os
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from ipaddress import ip_address, ip_network
from pathlib import Path
from time import sleep
from typing import TypeVar
from urllib.parse import SplitResult, unquote, urljoin, urlsplit
from urllib.request import getproxies

import httpx2

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.settings.model import IndexSettings, NetworkSettings
from wheelmend.sources.urls import expand_home, redact, without_userinfo

_T = TypeVar("_T")

# At its short index URL, devpi lists files only for a client that names pip.
_USER_AGENT = "wheelmend (like pip/25.0)"
_DEFAULT_TIMEOUT = 15.0
_DEFAULT_RETRIES = 5
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60.0
_MOST_REDIRECTS = 20
_TRANSIENT_STATUSES = {408, 425, 429, *range(500, 600)} - {501}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

_LOGIN_HINT = (
    "Give a login that has access: in the URL, in ~/.netrc, "
    "or in UV_INDEX_<NAME>_USERNAME and UV_INDEX_<NAME>_PASSWORD."
)
_PROXY_HINT = "Check the proxy and its login: pip's `proxy` setting, HTTPS_PROXY and NO_PROXY."
_STATUS_HINTS = {401: _LOGIN_HINT, 403: _LOGIN_HINT, 407: _PROXY_HINT}


class TransientError(Exception):
    """A failure that may go away on another attempt. `Client.retry` catches it."""

    def __init__(self, what: str, *, retry_after: float = 0) -> None:
        super().__init__(what)
        self.retry_after = retry_after


class Client:
    """Sends GET requests with the user's network settings. Safe to share between threads."""

    def __init__(self, settings: IndexSettings, reporter: Reporter) -> None:
        self._network = settings.network
        self._timeout = self._network.timeout or _DEFAULT_TIMEOUT
        self._reporter = reporter
        self._credentials = Credentials(each.url for each in settings.locations)
        self._sessions: dict[tuple[bool, str | None], httpx2.Client] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def retry(self, url: str, attempt: Callable[[], _T]) -> _T:
        """Call `attempt` and return its result. After a TransientError, wait and call it again.

        Raise InputError when the retries are used up.
        """
        retries = _DEFAULT_RETRIES if self._network.retries is None else self._network.retries
        failures = 0
        while True:
            try:
                return attempt()
            except TransientError as error:
                failures += 1
                if failures > retries:
                    raise InputError(
                        f"{error} (tried {failures} times)" if retries else str(error),
                        where=redact(url),
                        hint="Check the address, the network and any proxy, or try again later. "
                        "--offline works from the cache.",
                    ) from None
                backoff = _FIRST_PAUSE * 2 ** min(failures - 1, 10)
                pause = min(max(backoff, error.retry_after), _LONGEST_PAUSE)
                self._reporter.note(f"{redact(url)}: {error}; trying again in {pause:.2g} s")
                sleep(pause)

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str], *, allow: Collection[int] = ()
    ) -> Iterator[httpx2.Response]:
        """Send one GET request, and yield the response with its body unread.

        Raise unless the status is 2xx or in `allow`. Call this inside `retry`.
        """
        try:
            with closing(self._follow_redirects(url, headers)) as response:
                if not response.is_success and response.status_code not in allow:
                    raise status_error(url, response)
                yield response
        except httpx2.TimeoutException:
            raise TransientError(f"the server was silent for {self._timeout:g} s") from None
        except httpx2.ProxyError as error:
            what = f"the proxy refused the connection: {error}"
            raise InputError(what, where=redact(url), hint=_PROXY_HINT) from None
        except httpx2.ConnectError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise TransientError(f"no connection: {error}") from None
            raise InputError(
                "the server's certificate is not trusted",
                where=redact(url),
                details=str(error),
                hint="Name your certificate authority's file in PIP_CERT or SSL_CERT_FILE.",
            ) from None
        except httpx2.RequestError as error:
            raise TransientError(f"the transfer broke off: {error}") from None

    def require_login(self, url: str) -> None:
        """Raise if there is no login for this URL."""
        if not self._credentials.authorization(url, asked_for=url):
            what = "this index is set to always authenticate, and there is no login for it"
            raise InputError(what, where=redact(url), hint=_LOGIN_HINT)

    def is_trusted(self, url: str) -> bool:
        """Return whether the user has turned off certificate checks for this host."""
        parts = urlsplit(without_userinfo(url))
        port = parts.port or (443 if parts.scheme == "https" else 80)
        host = parts.hostname or ""
        if ":" in host:  # IPv6
            host = f"[{host}]"
        for entry in self._network.trusted_hosts:
            trusted = entry.lower().split("://")[-1].rstrip("/")
            if trusted in (host, f"{host}:{port}", "*"):
                return True
        return False

    def _follow_redirects(self, url: str, headers: Mapping[str, str]) -> httpx2.Response:
        """Return the final response. The login and the certificate check are chosen per hop."""
        hop = url
        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._send(hop, headers, asked_for=url)
                if not response.has_redirect_location:
                    return response
                response.close()
                hop = urljoin(hop, response.headers["Location"])
            except (ValueError, httpx2.InvalidURL, httpx2.UnsupportedProtocol):
                what = "this leads to no valid http or https address"
                raise InputError(what, where=redact(url), hint="Check the URL.") from None
        raise InputError("the redirects never end", where=redact(url), hint="Check the URL.")

    def _send(self, url: str, headers: Mapping[str, str], *, asked_for: str) -> httpx2.Response:
        verify = urlsplit(url).scheme == "https" and not self.is_trusted(url)
        session = self._session(verify=verify, proxy=proxy_for(url, self._network))
        request = session.build_request("GET", without_userinfo(url), headers=headers)
        if authorization := self._credentials.authorization(url, asked_for=asked_for):
            request.headers["Authorization"] = authorization
        return session.send(request, stream=True)

    def _session(self, *, verify: bool, proxy: str | None) -> httpx2.Client:
        """Return the shared session for this proxy, with or without certificate checks."""
        key = (verify, proxy)
        with self._lock:
            if key not in self._sessions:
                self._sessions[key] = self._new_session(self._tls_context(verify=verify), proxy)
            return self._sessions[key]

    def _new_session(self, tls: ssl.SSLContext, proxy: str | None) -> httpx2.Client:
        try:
            return httpx2.Client(
                verify=tls,
                proxy=proxy,
                timeout=self._timeout,
                headers={"User-Agent": _USER_AGENT},
                trust_env=False,
            )
        except ImportError:
            raise InputError("a SOCKS proxy needs socksio", hint="pip install socksio") from None
        except (ValueError, httpx2.InvalidURL):
            raise InputError("the proxy's address is invalid", hint=_PROXY_HINT) from None

    def _tls_context(self, *, verify: bool) -> ssl.SSLContext:
        """Return a TLS context with the user's certificate authorities and client certificate."""
        bundles = map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if verify:
            context.load_default_certs()  # The system's, or SSL_CERT_FILE and SSL_CERT_DIR.
            for bundle in dict.fromkeys(filter(None, [self._network.cert, *bundles])):
                with _loading_certificate(bundle):
                    if Path(bundle).is_dir():
                        context.load_verify_locations(capath=bundle)
                    else:
                        context.load_verify_locations(cafile=bundle)
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if client_cert := self._network.client_cert:
            with _loading_certificate(client_cert):
                context.load_cert_chain(client_cert, password="")  # Never prompt.
        return context


def status_error(url: str, response: httpx2.Response) -> TransientError | InputError:
    """Return the error for a response whose status the caller did not expect."""
    status = response.status_code
    what = f"the server answered {status} {_PHRASES.get(status, '')}".rstrip()
    if status in _TRANSIENT_STATUSES:
        return TransientError(
            what, retry_after=_retry_delay(response.headers.get("Retry-After", ""))
        )
    return InputError(what, where=redact(url), hint=_STATUS_HINTS.get(status, "Check the URL."))


def _retry_delay(retry_after: str) -> float:
    """Return the seconds that a Retry-After header asks to wait, or 0 if it is invalid."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(timezone.utc)).total_seconds()
    except (TypeError, ValueError):
        return 0


@contextmanager
def _loading_certificate(path: str) -> Iterator[None]:
    """Turn a failure to load this certificate file into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"this certificate file cannot be used: {error.strerror}",
            where=path,
            hint="Correct the setting that names it. It must be an unencrypted PEM file.",
        ) from None


class Credentials:
    """Logins from configured URLs and .netrc. A URL's login goes to that URL's origin only."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = [urlsplit(url) for url in urls]

    def authorization(self, url: str, *, asked_for: str) -> str | None:
        """Return the Authorization header for `url`, or None if there is no login for it.

        `asked_for` is the URL that was requested first, before any redirects.
        """
        wanted = urlsplit(url)
        closest = self._closest_with_login(wanted, urlsplit(asked_for))
        stored = self._netrc.authenticators(wanted.hostname or "") if self._netrc else None
        if closest:
            user, password = unquote(closest.username or ""), unquote(closest.password or "")
            if stored and closest.password is None and stored[0] == user:
                password = stored[2] or ""
        elif stored and self._netrc_applies(wanted, urlsplit(asked_for)):
            user, password = stored[0], stored[2] or ""
        else:
            return None
        return "Basic " + b64encode(f"{user}:{password}".encode()).decode()

    def _closest_with_login(
        self, wanted: SplitResult, asked_for: SplitResult
    ) -> SplitResult | None:
        """Return the known URL whose login fits `wanted` best, if any.

        One server can host several indexes, each with its own login. The longest shared path wins.
        """
        with_login = [url for url in (wanted, asked_for, *self._urls) if url.username is not None]
        usable = [url for url in with_login if _may_share_login(url, wanted)]
        return max(usable, key=lambda url: _shared_depth(url, wanted), default=None)

    def _netrc_applies(self, wanted: SplitResult, asked_for: SplitResult) -> bool:
        """Return whether the login from .netrc may be sent to `wanted`.

        A `default` entry names no host, so it must not follow a redirect to another host.
        """
        named = self._netrc is not None and wanted.hostname in self._netrc.hosts
        downgraded = (asked_for.scheme, wanted.scheme) == ("https", "http")
        return (named and not downgraded) or _may_share_login(asked_for, wanted)

    @cached_property
    def _netrc(self) -> netrc.netrc | None:
        path = expand_home(os.environ.get("NETRC") or "~/.netrc")
        try:
            return netrc.netrc(path)
        except FileNotFoundError:
            return None
        except (netrc.NetrcParseError, OSError, UnicodeDecodeError):
            # The parser's own message quotes a word of the file, which may be a password.
            raise InputError(
                "this file is unreadable or invalid, and an index may answer otherwise without it",
                where=str(path),
                hint=f"Correct it, or do without its logins: NETRC={os.devnull}",
            ) from None


def _may_share_login(owner: SplitResult, other: SplitResult) -> bool:
    """Return whether the URLs have the same origin, or `other` is `owner` upgraded to https."""
    ours, theirs = _scheme_and_port(owner), _scheme_and_port(other)
    upgraded = (ours, theirs) == (("http", 80), ("https", 443))
    return owner.hostname == other.hostname and (ours == theirs or upgraded)


def _scheme_and_port(url: SplitResult) -> tuple[str, int]:
    return url.scheme, url.port or (443 if url.scheme == "https" else 80)


def _shared_depth(url: SplitResult, other: SplitResult) -> int:
    """Return how many leading path segments the two URLs have in common."""
    return len(os.path.commonprefix([url.path.split("/"), other.path.split("/")]))  # noqa: RUF071


def proxy_for(url: str, network: NetworkSettings) -> str | None:
    """Return the URL of the proxy to use, or None for a direct connection."""
    parts = urlsplit(url)
    if _is_listed(parts, network.no_proxy):
        return None
    proxy = (
        network.https_proxy if parts.scheme == "https" else network.http_proxy
    ) or network.proxy
    if not proxy and not network.ignore_proxy_variables:
        variables = getproxies()
        if not _is_listed(parts, variables.get("no", "").split(",")):
            proxy = variables.get(parts.scheme) or variables.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy


def _is_listed(url: SplitResult, entries: Iterable[str]) -> bool:
    """Return whether a no-proxy list has the host, a domain above it, or its network."""
    host = url.hostname or ""
    names = (f".{host}", f".{url.netloc.rpartition('@')[2].lower()}")  # without and with the port
    for entry in map(str.strip, entries):
        name = entry.lower().rpartition("://")[2].lstrip("*.")
        if entry == "*" or (name and any(each.endswith(f".{name}") for each in names)):
            return True
        if _is_in_network(host, name.strip("[]")):
            return True
    return False


def _is_in_network(host: str, network: str) -> bool:
    try:
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False
