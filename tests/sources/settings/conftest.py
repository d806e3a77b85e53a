import sys
from textwrap import dedent

import pytest

from tests.support.index import isolate


@pytest.fixture(autouse=True)
def write(monkeypatch, tmp_path):
    """Every level of configuration lies under tmp_path. Returns a function that writes there."""
    isolate(monkeypatch, tmp_path)
    for variable in ("PIP_CONFIG_FILE", "PIP_NO_INDEX", "UV_NO_CONFIG", "VIRTUAL_ENV"):
        monkeypatch.delenv(variable, raising=False)
    folders = {"HOME": "home", "XDG_CONFIG_HOME": "config", "XDG_CONFIG_DIRS": "xdg"}
    for variable, folder in folders.items():
        monkeypatch.setenv(variable, str(tmp_path / folder))
    for tool in ("pip", "uv"):
        monkeypatch.setattr(f"wheelmend.sources.settings.{tool}._ETC", tmp_path / "etc")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    (tmp_path / "project/sub").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project/sub")

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(dedent(text))
        return str(tmp_path / path)

    return write
