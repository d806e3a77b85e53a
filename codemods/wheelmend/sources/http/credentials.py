"""Which login, if any, goes with a request."""

import netrc
import os
from base64 import b64encode
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from urllib.parse import SplitResult, unquote, urlsplit

from wheelmend.progress import Reporter
from wheelmend.sources.urls import expand_home


class Credentials:
    """Logins from configured URLs and .netrc. A URL's login goes to that URL's origin only."""

    def __init__(self, urls: Iterable[str], reporter: Reporter) -> None:
        self._urls = [urlsplit(url) for url in urls]
        self._reporter = reporter

    def authorization(self, url: str, *, asked_for: str) -> str | None:
        """The Authorization header for `url`, reached from `asked_for` by any redirects."""
        wanted = urlsplit(url)
        known = [
            candidate
            for candidate in (wanted, urlsplit(asked_for), *self._urls)
            if candidate.username is not None and _may_share_login(candidate, wanted)
        ]
        # One server can host several indexes, each with a login of its own.
        closest = max(known, key=lambda each: _shared_depth(each, wanted), default=None)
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

    def _netrc_applies(self, wanted: SplitResult, asked_for: SplitResult) -> bool:
        """A `default` entry names no host, so it must not follow a redirect to another one."""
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
    """The same origin, or the same host's step up from http to https."""
    ours, theirs = _scheme_and_port(owner), _scheme_and_port(other)
    upgraded = (ours, theirs) == (("http", 80), ("https", 443))
    return owner.hostname == other.hostname and (ours == theirs or upgraded)


def _scheme_and_port(url: SplitResult) -> tuple[str, int]:
    return url.scheme, url.port or (443 if url.scheme == "https" else 80)


def _shared_depth(one: SplitResult, other: SplitResult) -> int:
    pairs = zip(one.path.split("/"), other.path.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
