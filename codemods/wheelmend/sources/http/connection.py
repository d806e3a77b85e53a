"""Holds what finding and downloading share: the settings, the cache and the HTTP client."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.cache import Cache

if TYPE_CHECKING:
    from wheelmend.sources.http.client import Client
    from wheelmend.sources.settings.model import IndexSettings


class Connection:
    """The index settings, the cache and the HTTP client of one run.

    The settings are read, and the HTTP library is imported, only when they are first needed.
    """

    def __init__(self, *, offline: bool, reporter: Reporter) -> None:
        self._offline_option = offline
        self.reporter = reporter
        self.cache = Cache(reporter)
        self._client: Client | None = None
        self._lock = threading.Lock()

    @cached_property
    def settings(self) -> "IndexSettings":
        from wheelmend.sources.settings.tools import read_settings

        return read_settings()

    @property
    def offline(self) -> bool:
        """Whether the caller, or uv's settings, forbid the network."""
        return self._offline_option or self.settings.offline

    @property
    def offline_reason(self) -> str:
        """What forbids the network, for messages."""
        return "--offline" if self._offline_option else "UV_OFFLINE or uv's `offline`"

    def client(self, wanted: str) -> "Client":
        """Return the HTTP client. When offline, raise an error that names `wanted` as missing."""
        if self.offline:
            raise InputError(
                f"this is not in the cache, and {self.offline_reason} forbids fetching it",
                where=wanted,
                hint=f"Run the same command once without {self.offline_reason}, "
                f"to fill {self.cache.root}.",
            )
        from wheelmend.sources.http.client import Client

        with self._lock:
            if self._client is None:
                self._client = Client(self.settings, self.reporter)
            return self._client

    def close(self) -> None:
        """Close the HTTP client, if one was made, and let go of the cache."""
        self.cache.close()
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None
