import random

import pytest

from tests.support.index import LoopbackIndex, RecordingReporter, isolated_index
from tests.support.wheels import make_wheel
from wheelmend.sources.index.releases import Index


@pytest.fixture
def server(monkeypatch, tmp_path):
    with isolated_index(monkeypatch, tmp_path) as server:
        yield server


@pytest.fixture
def other_server():
    with LoopbackIndex() as server:
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "wheelmend-cache"


@pytest.fixture
def reporter():
    return RecordingReporter()


@pytest.fixture
def pauses(monkeypatch):
    """The waits between retries, which are recorded instead of waited."""
    waits = []
    monkeypatch.setattr("wheelmend.sources.http.client.sleep", waits.append)
    return waits


@pytest.fixture
def index(server, reporter, pauses):
    """It reads the settings when first used, so a test may still change them."""
    with Index(reporter=reporter) as index:
        yield index


@pytest.fixture
def wheel(server, tmp_path):
    """acme 1.0, published: 300 kB that do not compress."""
    files = {"acme/__init__.py": "x = 1\n", "acme/blob": random.Random(0).randbytes(300_000)}
    path = make_wheel(tmp_path / "upstream", files)
    server.add(path)
    return path
