"""Removes credentials from the output of other programs."""

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

_MASK = "****"
_LOGIN = re.compile(r"(?<=://)[^\s/]+(?=@)")
_QUERY = re.compile(r"(https?://[^\s?]{1,2000}\?)[^\s'\"]+")
_SECRET_NAME = re.compile(r"TOKEN|PASSW|SECRET|CREDENTIAL|_KEY\b", re.IGNORECASE)
# Masking short values such as `git` or `1` would ruin the log. Inside URLs they are still masked.
_SHORTEST_SECRET = 6


class Redactor:
    """Masks logins from the given URLs and the environment, and variables named like secrets."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        secrets = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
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
