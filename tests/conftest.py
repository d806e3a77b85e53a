import venv

import pytest

from tests.support.engine import StandInEngine


@pytest.fixture
def engine(monkeypatch, tmp_path):
    return StandInEngine.install(monkeypatch, tmp_path / "engine")


@pytest.fixture
def python(tmp_path):
    """The interpreter of an empty virtual environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv/bin/python"
