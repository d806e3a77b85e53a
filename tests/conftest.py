import gc
import os
import sys
import venv
from contextlib import nullcontext

import pytest

from tests.support.engine import StandInEngine
from tests.support.offline import offline

# Without stored bytecode, each of the hundreds of subprocesses would compile wheelmend again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Syntax trees are many small objects, and each collection reads them all.
gc.set_threshold(100_000)

ONLINE_MARKS = {"releases", "builds", "containers", "vendors"}


@pytest.fixture(scope="session")
def offline_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("offline")


@pytest.fixture(autouse=True)
def network_guard(request, offline_folder):
    is_online = any(mark.name in ONLINE_MARKS for mark in request.node.iter_markers())
    with nullcontext() if is_online else offline(offline_folder):
        yield


@pytest.fixture
def engine(monkeypatch, tmp_path):
    return StandInEngine.install(monkeypatch, tmp_path / "engine")


@pytest.fixture
def python(tmp_path):
    """The interpreter of an empty virtual environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv/bin/python"
