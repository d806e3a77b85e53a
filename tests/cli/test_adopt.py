"""`adopt` turns each hand-edited package of an environment into a vendor folder."""

import shutil
from pathlib import Path

import pytest

from tests.support.installs import SITE, unzip_into, write_files
from tests.support.wheels import make_wheel, wheel_files

PACKAGES = {
    name: {f"{name}/__init__.py": "LIMIT = 1\n", f"{name}/old.py": "OLD = 1\n"}
    for name in ("acme", "plugin", "plain")
}
EDITS = {"acme/__init__.py": "LIMIT = 2\n", "acme/new.py": "NEW = 1\n"}
ADOPT = ("adopt", "--from", "env:old")
PRISTINE = ("--pristine", "env:base")


@pytest.fixture(autouse=True)
def environments(project):
    """A base, and a copy in which acme was edited. In plugin, RECORD was rewritten to match."""
    for name, files in PACKAGES.items():
        unzip_into(Path("base"), files, name=name)
    shutil.copytree("base", "old")
    write_files(Path("old"), EDITS)
    Path("old/acme/old.py").unlink()
    unzip_into(Path("old"), PACKAGES["plugin"] | {"plugin/old.py": "OLD = 2\n"}, name="plugin")


@pytest.fixture
def published(project):
    for name, files in PACKAGES.items():
        project.server.add(make_wheel(project.root / "upstream", files, name=name))


def packages_in(result):
    return [captured["package"] for captured in result["captured"]]


@pytest.mark.parametrize("options", [(), PRISTINE], ids=["index", "pristine"])
def test_the_patches_give_the_edited_files_again(project, published, options):
    assert packages_in(project.json(*ADOPT, *options)) == ["acme", "plugin"]
    assert project.json("list")["on_index"] == ([] if options else ["acme", "plugin"])
    for built in project.json("build", "--from", "env:base")["builds"]:
        files = {p: data for p, data in wheel_files(built["wheel"]).items() if "-info/" not in p}
        edited = Path("old", built["package"]).iterdir()
        assert files == {str(path.relative_to("old")): path.read_bytes() for path in edited}


def test_a_second_run_adds_only_what_is_new(project, published):
    project.json(*ADOPT)
    assert project.json(*ADOPT)["known"] == ["acme", "plugin"]
    write_files(Path("old"), {"acme/__init__.py": "LIMIT = 2\nMORE = LIMIT\n"})
    result = project.json(*ADOPT)
    assert (packages_in(result), result["vendors"]) == (["acme"], ["acme", "plugin"])
    built = project.json("build", "acme", "--from", "env:base")
    assert [patch["outcome"] for patch in built["patches"]] == ["applied"] * 2
    assert wheel_files(built["wheel"])["acme/__init__.py"] == b"LIMIT = 2\nMORE = LIMIT\n"


def test_it_says_what_to_compare_and_names_the_vendors_for_apply(project):
    said = project.run(*ADOPT, *PRISTINE, "--specs", "ours").stdout
    assert "  acme/__init__.py, acme/new.py, acme/old.py\n" in said
    assert "leaves no patch" in " ".join(said.split())
    assert said.endswith("\n  wheelmend apply acme plugin --specs ours\n")


def test_two_teams_patches_go_into_one_wheel(project):
    project.json(*ADOPT, *PRISTINE)
    write_files(shutil.copytree("base", Path("theirs")), {"acme/theirs.py": "THEIRS = 1\n"})
    project.json("adopt", "--from", "env:theirs", *PRISTINE, "--specs", "team")
    both = ("--specs", "vendor_specs", "--specs", "team")
    wheel = project.json("build", "acme", "--from", "env:base", *both)["wheel"]
    assert {"acme/new.py", "acme/theirs.py"} <= wheel_files(wheel).keys()


def test_a_patch_can_be_split_as_it_says(project):
    path = Path(project.json(*ADOPT, *PRISTINE)["captured"][0]["patch"])
    whole = project.json("build", "acme", "--from", "env:base")["version"]
    head, *edits = path.read_text().split("[[edit]]")
    path.unlink()
    for number, edit in enumerate(edits):
        path.with_stem(f"part_{number}").write_text(f"{head}[[edit]]{edit}")
    built = project.json("build", "acme", "--from", "env:base")
    assert (len(built["patches"]), built["version"]) == (3, whole)


def test_the_next_steps_ask_for_the_source_that_the_vendor_lacks(project):
    path = Path(project.json(*ADOPT, *PRISTINE)["captured"][0]["patch"])
    Path("Dockerfile").write_text("FROM base\n")
    said = project.run("init").stdout
    assert "make wheel VENDOR=acme FROM=image:...\n" in said
    assert "RUN wheelmend apply acme plugin\n" in said
    said = project.run("scaffold", "acme", path.stem).stdout
    assert "`wheelmend test acme --from SOURCE`" in " ".join(said.split())


def test_a_pristine_that_lacks_the_package_is_named_as_the_cause(project):
    unzip_into(Path("bare"), PACKAGES["plain"], name="plain")
    failed = project.json(*ADOPT, "--pristine", "env:bare", status=2)["failed"]
    assert "--pristine lacks it too" in failed["acme"]["hint"]


def test_what_belongs_to_no_package_is_listed(project, published):
    loose = {"sitecustomize.py": "x = 1\n", "extra.pth": "/nowhere\n", "copied/a.py": ""}
    write_files(Path("old"), loose | {"__pycache__/a.pyc": ""})
    write_files(Path("base"), {"sitecustomize.py": "x = 0\n", "extra.pth": "/nowhere\n"})
    unzip_into(Path("old"), {"added.py": ""}, name="added")

    def listed(*options):
        return {Path(key).name for key in project.json(*ADOPT, *options)["not_captured"]}

    assert listed() == {"sitecustomize.py", "extra.pth", "copied"}
    assert listed(*PRISTINE) == {"sitecustomize.py", "copied", "added"}


def test_an_edited_build_that_no_index_has_needs_pristine(project):
    result = project.json(*ADOPT, status=2)
    assert "--pristine" in result["failed"]["acme"]["hint"]
    assert result["not_compared"] == ["plain", "plugin"]
    wheel = make_wheel(project.root / "own", PACKAGES["acme"])
    assert packages_in(project.json(*ADOPT, "--pristine", wheel)) == ["acme"]


def test_a_failing_index_is_not_taken_for_an_empty_one(project, published):
    project.server.fail("/simple/plugin", status=500)
    assert list(project.json(*ADOPT, status=2)["failed"]) == ["plugin"]


@pytest.mark.parametrize("option", ["--include", "--exclude"])
def test_a_doubtful_file_stops_its_package_until_it_is_decided(project, published, option):
    write_files(Path("old"), {"acme/.env": "TOKEN=1\n"})
    assert packages_in(project.json(*ADOPT, status=2)) == ["plugin"]
    assert packages_in(project.json(*ADOPT, option, "acme/.env")) == ["acme"]
    wheel = project.json("build", "acme", "--from", "env:base")["wheel"]
    assert ("acme/.env" in wheel_files(wheel)) == (option == "--include")


def test_an_untouched_environment_has_nothing_to_adopt(project, published):
    project.json("adopt", "--from", "env:base", status=3)
    assert not Path("vendor_specs").exists()


def test_a_container_is_adopted_and_built_for(project, published, engine):
    container = engine.add("container", "app")
    shutil.copytree("old", container / SITE, dirs_exist_ok=True)
    write_files(container / SITE, {"sitecustomize.py": ""})
    result = project.json("adopt", "--from", "container:app")
    assert packages_in(result) == ["acme", "plugin"]
    assert list(result["not_captured"]) == [f"/{SITE}/sitecustomize.py"]
    shutil.rmtree(container / SITE)
    shutil.copytree("base", container / SITE)
    assert len(project.json("build", "--from", "container:app")["builds"]) == 2


def test_a_package_behind_a_pth_file_is_adopted(project, published):
    write_files(Path("bare"), {"sdk.pth": f"{project.root / 'old'}\n"})
    assert packages_in(project.json("adopt", "--from", "env:bare")) == ["acme", "plugin"]


@pytest.mark.parametrize(
    ("command", "on_index"),
    [
        pytest.param("adopt --from env:old --pristine {wheel}", [], id="adopt"),
        pytest.param("capture acme fix --drift --from env:old --pristine env:base", [], id="drift"),
        pytest.param("capture acme fix --edited old --from {wheel}", [], id="a file"),
        pytest.param("capture acme fix --drift --from env:old", ["acme"], id="the index"),
    ],
)
def test_a_new_vendor_follows_the_index_only_if_it_came_from_there(
    project, published, command, on_index
):
    shutil.rmtree("old")
    write_files(unzip_into(Path("old"), PACKAGES["acme"]), EDITS)
    wheel = make_wheel(project.root / "own", PACKAGES["acme"])
    project.json(*command.format(wheel=wheel).split())
    assert project.json("list")["on_index"] == on_index
