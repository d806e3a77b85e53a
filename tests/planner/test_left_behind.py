"""A release gets every patch of the releases before it, or a reason why not."""

import pytest
from packaging.version import Version

from tests.support.rebasing import rebasing
from tests.support.specs import edit, patch_toml, vendor_of
from wheelmend.capturing.adding import range_keys

CORE = "A = 1\nB = 1\n"
SET_A = edit("replace", match="A = 1", code="A = 2")
SET_B = edit("replace", match="B = 1", code="B = 2")
LEFT_OUT = '[[left_out]]\nversions = ">=2"\nreason = "Nothing reads it."'


@pytest.fixture
def project(monkeypatch, tmp_path):
    with rebasing(monkeypatch, tmp_path) as project:
        project.patch(SET_B, name="other", versions=">=0")
        yield project


def with_versions(project, versions, head=""):
    """Write the patch `fix`, with this TOML as the value of `versions`."""
    project.write("fix.toml", project.patch(SET_A, head=head).replace('"==1.0"', versions))


def build(project, version, *options, status=0):
    return project.json("build", "acme", "--version", version, *options, status=status)


RANGES = {
    "a pin": ('"==1.0"', "1.1", True),
    "a pin and its post-release": ('"==1.0"', "1.0.post1", True),
    "a pinned pre-release and its final": ('"==2.0rc1"', "2.0", True),
    "a limit and its pre-release": ('"<2.0"', "2.0rc1", True),
    "open ends": ('">1,<2"', "2", True),
    "a series": ('"==1.*"', "2.0", True),
    "a compatible release": ('"~=1.4.0"', "1.5", True),
    "a hole": ('">=1,!=2.*"', "2.1", True),
    "a gap in a list": ('["==1.0", ">=3"]', "2.0", True),
    "a local version": ('"==1.0"', "1.1+cpu", True),
    "only newer releases": ('">=3"', "2.0", False),
    "a list of newer releases": ('["==3", "==4"]', "2.0", False),
    "a pin and its pre-release": ('"==2.0"', "2.0rc1", False),
    "a start that leaves its own series out": ('">=2,!=2.*"', "2.5", False),
}


@pytest.mark.parametrize(("versions", "release", "is_behind"), RANGES.values(), ids=RANGES)
def test_a_patch_for_an_older_release_stops_the_build(project, versions, release, is_behind):
    project.release(release, CORE)
    with_versions(project, versions)
    fix, _ = build(project, release, status=int(is_behind))["patches"]
    assert (fix["outcome"], fix["left_behind"]) == ("out_of_range", is_behind)
    assert bool(list(project.root.glob("dist/*.whl"))) != is_behind


@pytest.mark.parametrize("command", ["build", "test", "diff"])
@pytest.mark.parametrize("alone", [False, True], ids=["beside another", "alone"])
def test_the_error_names_a_rebase_that_mends_it(project, command, alone):
    project.releases(CORE, CORE)
    project.patch(SET_A)
    if alone:
        (project.specs / "other.toml").unlink()
    error = project.json(command, "acme", "--version", "2.0", status=1)["error"]
    assert (error["kind"], error["details"]) == ("left_behind", "fix is for ==1.0")
    project.json(*error["command"].split()[1:])
    assert "A = 2" in project.core("2.0")


@pytest.mark.parametrize("versions", ['"==1.0"', '">=1"'], ids=["after the range", "inside it"])
def test_the_authors_reason_is_in_the_row_and_in_the_wheel(project, versions):
    project.releases(CORE, CORE)
    with_versions(project, versions, LEFT_OUT)
    report = build(project, "2.0")
    fix, _ = report["patches"]
    assert (fix["outcome"], fix["reason"]) == ("out_of_range", "Nothing reads it.")
    assert "Nothing reads it." in project.run("build", "acme", "--version", "2.0").stdout
    assert "Nothing reads it." in project.run("show", report["wheel"]).stdout
    assert "A = 2" in project.core("1.0")


def test_diff_names_a_patch_that_it_does_not_show(project):
    project.releases(CORE)
    project.patch(SET_A, versions=">=2")
    said = project.run("diff", "acme", "--version", "1.0").stderr
    assert "fix is left out of 1.0. It is for >=2." in said


def test_a_reason_for_other_releases_does_not_count(project):
    project.release("1.5", CORE)
    project.patch(SET_A, head=LEFT_OUT)
    assert build(project, "1.5", status=1)["error"]["kind"] == "left_behind"


def test_a_fixed_when_counts_only_where_it_matches(project):
    project.releases(CORE, CORE, CORE.replace("A = 1", "A = 5"))
    project.patch(SET_A, head='[[fixed_when]]\nfile = "acme/core.py"\nmatch = "A = 5"')
    assert build(project, "2.0", status=1)["error"]["kind"] == "left_behind"
    assert "fixed_when" in build(project, "3.0")["patches"][0]["reason"]


def test_a_patch_for_another_kind_of_build_is_only_out_of_range(project):
    project.release("2.0+cpu", CORE)
    project.patch(SET_A, head='local = "npu*"')
    assert build(project, "2.0+cpu")["patches"][0]["outcome"] == "out_of_range"


def test_only_judges_the_patches_that_it_names(project):
    project.releases(CORE, CORE)
    project.patch(SET_A)
    only = ["diff", "acme", "--version", "2.0", "--only"]
    assert "+B = 2" in project.run(*only, "other").stdout
    assert project.json(*only, "fix", status=1)["error"]["kind"] == "left_behind"


@pytest.mark.parametrize(
    ("versions", "head", "kind"),
    [('"==1.0"', "", "left_behind"), ('">=3"', "", "does_not_fit"), ('">=3"', LEFT_OUT, None)],
    ids=["left behind", "only for newer releases", "left out"],
)
def test_a_dependency_needs_a_reason_to_be_absent(project, versions, head, kind):
    project.releases(CORE, CORE)
    with_versions(project, versions, head)
    project.patch(SET_B, name="other", versions=">=0", head='depends_on = ["fix"]')
    report = build(project, "2.0", status=int(bool(kind)))
    assert (report.get("error") or {}).get("kind") == kind
    survey = project.json("survey", "acme", "--versions", "2.0", status=int(kind == "does_not_fit"))
    assert [patch["outcome"] for patch in survey["releases"][0]["patches"]] == [
        patch["outcome"] for patch in report["patches"]
    ]


@pytest.mark.parametrize(
    "table",
    ['versions = ">=2"', 'versions = ">=2"\nreason = " "', 'versions = "two"\nreason = "a"'],
    ids=["no reason", "a blank reason", "no range"],
)
def test_a_decision_needs_a_range_and_a_reason(project, table):
    project.releases(CORE)
    project.patch(SET_A, head=f"[[left_out]]\n{table}")
    assert build(project, "1.0", status=2)["error"]["kind"] == "invalid_spec"


def test_a_survey_names_the_releases_that_leave_a_patch_behind(project):
    project.release("1.5", CORE)
    project.releases(CORE, CORE)
    project.patch(SET_A, head=LEFT_OUT)
    finding = project.json("survey", "acme")["patches"][0]
    assert (finding["left_behind"], finding["also_applies"]) == (["1.5"], ["1.5"])
    text = project.run("survey", "acme").stdout
    assert "Is left behind on 1.5" in text
    assert "Is left out of 2.0: Nothing reads it." in text


def test_a_patch_can_be_captured_beside_one_that_is_left_behind(project):
    project.releases(CORE, CORE)
    project.patch(SET_A)
    project.json("unpack", "acme", "--version", "2.0", "--out", "work")
    (project.root / "work/acme/new.py").write_text("C = 1\n")
    project.json("capture", "acme", "new", "--edited", "work")
    assert build(project, "2.0", status=1)["error"]["details"] == "fix is for ==1.0"


def test_a_rebase_that_leaves_a_patch_behind_says_so_and_drops_nothing(project):
    project.releases(CORE, *[CORE.replace("A = 1", "A = 7")] * 2)
    spec = project.patch(SET_A)
    report = project.rebase("--base", "2.0", "--drop-older", to="3.0")
    assert "leaves fix behind" in report["todo"][0]
    assert project.spec() == spec


def test_a_rebase_gives_the_true_reason_for_a_patch_that_it_ends(project):
    project.releases(CORE, CORE.replace("A = 1", "A = 7"))
    project.patch(SET_A)
    project.rebase(status=1)
    (project.work / "acme/core.py").write_text(CORE.replace("A = 1", "A = 7"))
    project.resume()
    assert "was chosen" in build(project, "2.0")["patches"][0]["reason"]


def test_a_rebase_accounts_for_a_patch_that_an_earlier_wheelmend_retired(project):
    project.releases(CORE, CORE.replace("A = 1", "A = 2"))
    project.patch(edit("replace", versions="<2.0", match="A = 1", code="A = 2"))
    project.rebase()
    assert build(project, "2.0")["patches"][0]["reason"] == "Upstream has the fix."


@pytest.mark.parametrize(
    ("captured_on", "later"), [("corex.3", "corex.4"), ("cu118", "cu121"), ("gabc1234", "gfe98765")]
)
def test_a_captured_patch_is_left_behind_on_a_later_build_of_its_kind(captured_on, later):
    keys = range_keys(None, Version(f"1.0+{captured_on}"))
    spec = patch_toml(edit("replace", match="1", code="2"), head=f'local = "{keys["local"]}"')
    (patch,) = vendor_of(spec.replace(">=1", keys["versions"])).patches
    assert patch.is_for_older(Version(f"1.1+{later}"))
