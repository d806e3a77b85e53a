"""A project whose patches are rebased, and what its wheels hold."""

from contextlib import contextmanager
from dataclasses import dataclass

import wheelmend
from tests.support.projects import Project, working_project
from tests.support.specs import patch_toml, text
from wheelmend.editing.overlay import Overlay
from wheelmend.workflows.release import open_release, plan_fixes


@dataclass
class Rebasing(Project):
    @property
    def specs(self):
        return self.root / "vendor_specs/acme"

    @property
    def work(self):
        return self.root / "rebase-acme"

    def releases(self, *cores):
        """Publish these versions of acme/core.py as 1.0, 2.0 and so on."""
        for number, core in enumerate(cores, 1):
            self.release(f"{number}.0", text(core))

    def patch(self, *edits, name="fix", versions="==1.0", head=""):
        self.write("vendor.toml", 'format = 2\npackage = "acme"\n')
        spec = patch_toml(*edits, head=head).replace('">=1"', f'"{versions}"', 1)
        self.write(f"{name}.toml", spec)
        return spec

    def write(self, name, content):
        (self.specs / name).parent.mkdir(parents=True, exist_ok=True)
        (self.specs / name).write_text(content)

    def spec(self, name="fix"):
        return (self.specs / f"{name}.toml").read_text()

    def folder(self):
        """Every file in the vendor folder, except what a killed write has staged."""
        files = [path for path in self.specs.rglob("*") if path.is_file()]
        names = {str(path.relative_to(self.specs)): path for path in files}
        return {name: path.read_bytes() for name, path in names.items() if name[0] != "."}

    def rebase(self, *options, to="2.0", status=0):
        return self.json("rebase", "acme", "--version", to, *options, status=status)

    def resume(self, *options, status=0):
        return self.json("rebase", "acme", "--continue", *options, status=status)

    def results(self, *options, **keys):
        return [edit["result"] for edit in self.rebase(*options, **keys)["edits"]]

    @contextmanager
    def planned(self, version):
        vendor = wheelmend.load_vendor("acme")
        with open_release(vendor, wheelmend.Source(version=version)) as release:
            _, plan = plan_fixes(vendor, release, wheelmend.Reporter())
            yield Overlay(release.files, plan.changes, plan.executable)

    def files(self, version):
        """The files of a release, as `build` would patch them."""
        with self.planned(version) as files:
            return dict(files)

    def core(self, version):
        return self.files(version)["acme/core.py"].decode()


@contextmanager
def rebasing(monkeypatch, folder):
    with working_project(monkeypatch, folder) as project:
        yield Rebasing(project.root, project.server)
