"""A working folder with vendor specs and an index of releases, and the command run in it."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from tests.support.index import LoopbackIndex, isolated_index
from tests.support.wheels import make_wheel
from wheelmend.cli.main import cli


def replacement(versions, match="1", code="2", *, keys="", edit_keys="", summary="Too small."):
    """A patch file that changes the value of `LIMIT` in acme/core.py."""
    return (
        f"summary = {json.dumps(summary)}\nversions = '{versions}'\n{keys}\n"
        f"[[edit]]\nop = 'replace'\nfile = 'acme/core.py'\n"
        f"match = 'LIMIT = {match}'\ncode = 'LIMIT = {code}'\n{edit_keys}\n"
    )


def backport(versions, from_version):
    """A patch file that takes acme/extra.py from another release."""
    return (
        f"summary = 'Missing.'\nversions = '{versions}'\n"
        f"[[edit]]\nop = 'backport'\nfile = 'acme/extra.py'\nfrom_version = '{from_version}'\n"
    )


@dataclass
class Project:
    root: Path
    server: LoopbackIndex

    def vendor(self, settings="", *, name="acme", **patches):
        """Write a vendor folder for the package acme, and return its vendor.toml."""
        folder = self.root / "vendor_specs" / name
        folder.mkdir(parents=True, exist_ok=True)
        for patch_id, text in patches.items():
            (folder / f"{patch_id}.toml").write_text(text)
        (folder / "vendor.toml").write_text(f"format = 2\npackage = 'acme'\n{settings}\n")
        return folder / "vendor.toml"

    def release(self, version, core="LIMIT = 1\n", files=None, **options):
        """Publish a wheel of acme, and return its path."""
        files = {"acme/core.py": core, **(files or {})}
        wheel = make_wheel(self.root / "upstream", files, version=version, **options)
        self.server.add(wheel)
        return wheel

    def run(self, *arguments):
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

    def json(self, *arguments, status=0):
        result = self.run(*arguments, "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)


@contextmanager
def working_project(monkeypatch, folder):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("wheelmend.sources.http.client.sleep", lambda _seconds: None)
    with isolated_index(monkeypatch, folder) as server:
        yield Project(folder, server)
