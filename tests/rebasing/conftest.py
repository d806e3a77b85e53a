import pytest

from tests.support.rebasing import rebasing


@pytest.fixture
def project(monkeypatch, tmp_path):
    with rebasing(monkeypatch, tmp_path) as project:
        yield project
