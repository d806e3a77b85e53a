"""Chooses the login to send with a request."""

import netrc
import os
from base64 import b64encode
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import SplitResult, unquote, urlsplit

from wheelmend.progress import Reporter
from wheelmend.sources.urls import expand_home


class Credentials:
    """Logins from configured URLs and .netrc. A URL's login goes to that URL's origin only."""

    def __init__(self, urls: Iterable[str], reporter: Reporter) -> None:
        self._urls = [urlsplit(url) for url in urls]
        self._reporter = reporter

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
            self._reporter.warn(f"{path} is unreadable or invalid, so its logins are not used.")
            return None


def _may_share_login(owner: SplitResult, other: SplitResult) -> bool:
    """Return whether the URLs have the same origin, or `other` is `owner` upgraded to https."""
    ours, theirs = _scheme_and_port(owner), _scheme_and_port(other)
    upgraded = (ours, theirs) == (("http", 80), ("https", 443))
    return owner.hostname == other.hostname and (ours == theirs or upgraded)


def _scheme_and_port(url: SplitResult) -> tuple[str, int]:
    return url.scheme, url.port or (443 if url.scheme == "https" else 80)


def _shared_depth(one: SplitResult, other: SplitResult) -> int:
    """Return how many leading path segments the two URLs have in common."""
    depth = 0
    for ours, theirs in zip(one.path.split("/"), other.path.split("/"), strict=False):
        if ours != theirs:
            break
        depth += 1
    return depth
