import pytest

from tests.support.wheels import make_wheel
from tests.wheels.mending import FILES


@pytest.fixture(autouse=True)
def _no_source_date(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)


@pytest.fixture
def upstream(tmp_path):
    return make_wheel(tmp_path / "upstream", FILES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "dist"
