import pytest

from tests.compatibility.stored import restore
from tests.support.engine import StandInEngine
from tests.support.projects import working_project


@pytest.fixture
def commit():
    """The release whose files `project` holds."""
    return "a24871e"


@pytest.fixture
def project(commit, monkeypatch, tmp_path):
    with working_project(monkeypatch, tmp_path) as project:
        restore(project, commit)
        yield project


@pytest.fixture
def container(project, monkeypatch, tmp_path):
    """The root folder of `app`, an empty container of a stand-in engine."""
    engine = StandInEngine.install(monkeypatch, tmp_path / "engine", name="podman")
    monkeypatch.setenv("WHEELMEND_ENGINE", "podman")
    return engine.add("container", "app")
