"""Handles the URLs that users give, and keeps their passwords out of messages and logs."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from wheelmend.errors import InputError

_MASK = "****"
# The name is a project's page on an index, or a file.
_HTTP_URL = re.compile(
    r"(?P<host>https?://[^/]*)(?P<folders>.*?)"
    r"(?P<name>/\+?simple/[^/]+/?|/[^/]+\.(?:whl|tar|t?gz|bz2|xz|zip|html?|patch|diff)|)",
    re.IGNORECASE | re.DOTALL,
)
_LIKE_A_TOKEN = re.compile(r"(?<=[^/]/)(?=[\w-]*\d)[\w-]*[^\W_]{16}[\w-]*(?=/)")
_PUBLIC_FOLDERS = {"simple", "+simple", "pypi", "packages", "files", "whl"}
_LOGIN = re.compile(r"(?<=://)[^\s/]+(?=@)")
_QUERY = re.compile(r"(https?://[^\s?]{1,2000}\?)[^\s'\"]+")
_SECRET_NAME = re.compile(r"TOKEN|PASSW|SECRET|CREDENTIAL|_KEY\b", re.IGNORECASE)
# Masking short values such as `git` or `1` would ruin the log. Inside URLs they are still masked.
_SHORTEST_SECRET = 6


def as_url(location: str, *, where: str, base: Path | None = None) -> str:
    """Return a URL or a path as an http, https or file URL. A relative path starts at `base`."""
    if not re.match(r"file:|[a-z][a-z0-9+]*://", location, re.IGNORECASE):
        if re.match(r"[^/]*:[^/]*@", location):
            raise InputError("the URL has no scheme", where=where, hint="Start it with https://.")
        return ((base or Path.cwd()) / expand_home(location)).as_uri()
    try:
        parts = urlsplit(location)
        remote = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        remote = False
    if not remote and not is_local(location):
        raise InputError(
            f"{redact(location)} is not a valid http, https or file URL",
            where=where,
            hint="Correct it. Characters such as / # ? in a password must be percent-encoded.",
        )
    return location


def expand_home(path: str) -> Path:
    # Path.expanduser raises for a user without a home, as containers often have.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_local(url: str) -> bool:
    """Return whether this is a `file:` URL."""
    return url.lower().startswith("file:")


def local_path(url: str) -> Path:
    """Return the path that a `file:` URL names."""
    return Path(unquote(urlsplit(url).path))


def file_name(url: str) -> str:
    """Return the last part of the URL's path, decoded."""
    return unquote(urlsplit(url).path).rpartition("/")[2]


def hashes_in(url: str) -> dict[str, str]:
    """Return the digests in a URL's fragment, such as `#sha256=...`, by algorithm."""
    return dict(parse_qsl(urlsplit(url).fragment, keep_blank_values=True))


def without_userinfo(url: str) -> str:
    """Return the URL without its user, password and fragment."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def without_login(url: str) -> str:
    """Return the URL without its user, password, query and fragment."""
    # An unescaped password can hold a slash, so after `user:` everything up to the last @ goes.
    return re.split("[?#]", re.sub(r"(?<=://)([^/]*:.*|[^/]*)@", "", url, count=1))[0]


def without_token(url: str) -> str:
    """Return the URL `without_login`, and with each folder masked that looks like a token.

    This is for a repository's URL, whose other folders are needed to open it again:
    https://host/team/acme stays, and https://host/Zx81kQ0pLm2Ty7Wd/acme becomes
    https://host/****/acme.
    """
    return _LIKE_A_TOKEN.sub(_MASK, without_login(url))


def redact(url: str) -> str:
    """Return the URL as it may be shown: `without_login`, and with its path masked.

    Some hosts take a token as a folder, and nothing tells a token from a name:
    https://host/t0ken/simple/acme/ is shown as https://host/****/simple/acme/.
    """
    if is_local(url):
        return str(local_path(url))
    if not (parts := _HTTP_URL.fullmatch(without_login(url))):
        return without_token(url)
    return parts["host"] + re.sub(r"[^/]+", _masked_folder, parts["folders"]) + parts["name"]


def _masked_folder(folder: re.Match[str]) -> str:
    return folder[0] if folder[0] in _PUBLIC_FOLDERS else _MASK


def is_masked(url: str) -> bool:
    """Return whether this URL lost a part of its path to `redact`."""
    return f"/{_MASK}" in url


def redact_origin(origin: str) -> str:
    """Return a `--from` value without its secrets. An SSH user, such as `git@`, is none."""
    if "://" in origin and not origin.startswith(("git+ssh:", "git+file:")):
        return redact(origin)
    return origin


def origin_to_store(origin: str) -> str:
    """Return `redact_origin`, with the key under which the cache has a URL's download."""
    if cache_key_in(origin):  # It was stored before.
        return origin
    redacted = redact_origin(origin)
    if redacted == origin or not _HTTP_URL.match(origin):
        return redacted
    return f"{redacted}#cached={fingerprint(origin)}"


def cache_key_in(origin: str) -> str:
    """Return the key that `origin_to_store` added, or "" if there is none."""
    return origin.partition("#cached=")[2]


def fingerprint(url: str) -> str:
    """Return a hash of the URL, which is safe to store even if the URL holds a token."""
    return hashlib.sha256(without_userinfo(url).encode()).hexdigest()


class Redactor:
    """Masks these URLs' logins and folders, and the logins and secrets in the environment."""

    def __init__(self, urls: Sequence[str] = ()) -> None:
        secrets = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
        for url in urls:
            secrets.update(_LIKE_A_TOKEN.findall(url))
            if parts := _HTTP_URL.fullmatch(without_login(url)):
                secrets |= set(parts["folders"].split("/")) - _PUBLIC_FOLDERS
        for text in (*urls, *os.environ.values()):
            for login in _LOGIN.findall(text):
                user, _, password = login.partition(":")
                secrets |= {password or user, unquote(password or user)}
        lines = {line for secret in secrets for line in secret.splitlines()}
        long_enough = (line for line in lines if len(line) >= _SHORTEST_SECRET)
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def clean(self, text: str) -> str:
        """Return the text with known secrets, and each URL's login and query, masked."""
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return _QUERY.sub(rf"\1{_MASK}", _LOGIN.sub(_MASK, text))
