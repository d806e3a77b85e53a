"""`build` with several vendors, and what a build without a result says of earlier wheels."""

from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.wheels import make_wheel

DEFAULT = "default_version = '1.0'"
FITS, MISFIT, NEEDLESS = replacement("==1.0"), replacement("==1.0", "7", "8"), replacement(">1")


def add_vendor(project, name, patch):
    """Add a vendor for a package of the same name."""
    project.release("1.0", name=name)
    settings = project.vendor(DEFAULT, name=name, limit=patch)
    settings.write_text(settings.read_text().replace("'acme'", f"'{name}'"))


def test_each_vendor_gets_its_wheel_and_its_pin(project):
    add_vendor(project, "one", FITS)
    add_vendor(project, "two", FITS)
    builds = project.json("build", "one", "two")["builds"]
    assert builds[1] == {"vendor": "two", **project.json("build", "two")}
    assert [each["wheel"] for each in builds] == sorted(map(str, Path("dist").glob("*.whl")))
    assert Path("dist/constraints.txt").read_text().count("+mend") == 2


@pytest.mark.parametrize(
    ("patches", "status", "kind"),
    [([NEEDLESS, FITS], 3, "nothing_to_fix"), ([NEEDLESS, MISFIT, FITS], 1, "does_not_fit")],
)
def test_a_failure_does_not_stop_the_others_and_the_gravest_counts(project, patches, status, kind):
    names = [f"vendor{number}" for number in range(len(patches))]
    for name, patch in zip(names, patches, strict=True):
        add_vendor(project, name, patch)
    report = project.json("build", *names, status=status)
    *failed, built = report["builds"]
    assert report["error"]["kind"] == failed[-1]["error"]["kind"] == kind
    assert {each["wheel"] for each in failed} == {None}
    assert Path(built["wheel"]).exists()
    summary = project.run("build", *names, "--markdown").stdout
    assert f"no wheel was built for {', '.join(names[:-1])}" in summary.partition("## Mended")[2]


@pytest.mark.parametrize(("second", "words"), [("twin", "the same id"), ("nobody", "no vendor")])
def test_a_wrong_list_builds_nothing(project, second, words):
    add_vendor(project, "acme", FITS)
    project.vendor(DEFAULT, name="twin", limit=FITS)
    assert words in project.json("build", "acme", second, status=2)["error"]["what"]
    assert not Path("dist").exists()


@pytest.mark.parametrize(("patch", "status"), [(MISFIT, 1), ("summary = 1", 2)])
def test_a_build_without_a_wheel_names_the_older_one(project, patch, status):
    add_vendor(project, "acme", FITS)
    add_vendor(project, "other", FITS)
    older = project.json("build", "acme", "other")["builds"][0]["wheel"]
    make_wheel("dist", {}, version="0.1")
    project.vendor(DEFAULT, limit=patch)
    result = project.run("build", "acme")
    assert result.exit_code == status
    assert f"{older} is from an earlier build" in result.stderr
    assert result.stderr.count("earlier build") == 1
    assert Path(older).exists()


def test_a_wheel_is_set_aside_when_the_release_needs_no_fix(project):
    add_vendor(project, "acme", FITS)
    add_vendor(project, "other", FITS)
    older, other = (Path(b["wheel"]) for b in project.json("build", "acme", "other")["builds"])
    foreign, content = make_wheel("dist", {}, version="0.1"), older.read_bytes()
    left_out = "[[left_out]]\nversions = '==1.0'\nreason = 'It was no defect.'"
    project.vendor(DEFAULT, limit=replacement(">1", keys=left_out))
    project.json("build", "acme", "--from", older, status=3)
    assert older.exists()

    Path("r.txt").write_text("acme==1.0\nother==1.0\n")
    project.json("build", "--from", "r.txt")
    assert sorted(Path("dist").glob("*.whl")) == [foreign, other]
    assert Path("dist/outdated", older.name).read_bytes() == content
    assert "acme" not in Path("dist/constraints.txt").read_text()
    assert "other==1.0+mend" in Path("dist/constraints.txt").read_text()
