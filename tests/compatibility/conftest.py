import pytest

from tests.compatibility.stored import released, zip_wheel
from tests.support.engine import StandInEngine
from tests.support.installs import write_files
from tests.support.projects import working_project


@pytest.fixture
def project(monkeypatch, tmp_path):
    """The stored vendor folder `acme`, and an index that has the stored upstream wheels."""
    with working_project(monkeypatch, tmp_path) as project:
        write_files(tmp_path / "vendor_specs/acme", released("vendor"))
        for wheel in released("upstream").values():
            project.server.add(zip_wheel(tmp_path / "upstream", wheel))
        yield project


@pytest.fixture
def container(project, monkeypatch, tmp_path):
    """The root folder of `app`, an empty container of a stand-in engine."""
    engine = StandInEngine.install(monkeypatch, tmp_path / "engine", name="podman")
    monkeypatch.setenv("WHEELMEND_ENGINE", "podman")
    return engine.add("container", "app")
