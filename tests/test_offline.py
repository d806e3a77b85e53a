"""The guard of the quick tests. Mocks lie below it, so nothing is sent even if it fails."""

import os
import socket
from unittest.mock import Mock

import pytest

from tests.support.offline import offline


def look_up(host):
    socket.getaddrinfo(host, 443)


def connect(host):
    with socket.socket() as client:
        client.connect((host, 443))


@pytest.mark.parametrize("attempt", [look_up, connect])
def test_only_loopback_passes_and_catching_the_error_does_not_help(attempt, monkeypatch, tmp_path):
    network = Mock()
    monkeypatch.setattr(socket, "getaddrinfo", network)
    monkeypatch.setattr(socket.socket, "connect", network)
    with offline(tmp_path):
        attempt("127.0.0.1")
    with (
        pytest.raises(AssertionError, match="mark it `releases`"),
        offline(tmp_path),
        pytest.raises(OSError, match="may not reach"),
    ):
        attempt("index.invalid")
    assert network.call_count == 1


def test_a_quick_test_is_guarded_without_asking():
    assert socket.getaddrinfo.__module__ == offline.__module__
    assert os.environ["PIP_NO_INDEX"] == "1"
