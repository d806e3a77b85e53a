"""Keeps the quick tests off the network.

In this process, only loopback can be looked up or reached. Subprocesses inherit no index.
"""

import ipaddress
import socket
from contextlib import contextmanager

import pytest

from tests.support.index import isolate


@contextmanager
def offline(folder):
    """Fail if the block tries the network, even where it catches the error."""
    refused = []
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def require_loopback(host):
        if not _is_loopback(host):
            refused.append(host)
            raise OSError(f"the quick tests may not reach {host}")

    def guarded_look_up(host, *arguments, **options):
        require_loopback(host)
        return look_up(host, *arguments, **options)

    def guarded_connect(self, address):
        if isinstance(address, tuple):
            require_loopback(address[0])
        return connect(self, address)

    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, folder)
        monkeypatch.setenv("WHEELMEND_ENGINE", "podman")
        monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
        monkeypatch.setattr(socket.socket, "connect", guarded_connect)
        yield
    assert not refused, f"It tried to reach {refused}. Use a LoopbackIndex, or mark it `releases`."


def _is_loopback(host):
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
