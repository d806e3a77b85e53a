import pytest

from tests.support.projects import working_project


@pytest.fixture
def project(monkeypatch, tmp_path):
    with working_project(monkeypatch, tmp_path) as project:
        yield project
