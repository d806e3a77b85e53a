"""`build` with no VENDOR, and with several specs folders."""

from pathlib import Path

import pytest

from tests.support.installs import unzip_into, write_files
from tests.support.projects import replacement
from tests.support.wheels import wheel_files

CORE = {"acme/core.py": "LIMIT = 1\nLIMIT = 3\n"}
BOTH = ("--specs", "vendor_specs", "--specs", "team", "--from", "env:site")


def vendor(folder, package, settings="", **patches):
    files = {f"{patch_id}.toml": text for patch_id, text in patches.items()}
    settings = f"format = 2\npackage = '{package}'\n{settings}"
    write_files(Path(folder), files | {"vendor.toml": settings, "README.md": folder})


@pytest.fixture(autouse=True)
def shared(project):
    unzip_into(project.root / "site", CORE)
    project.vendor(shared=replacement("<9"))


def test_each_vendor_whose_package_is_there_is_built(project):
    vendor("vendor_specs/absent", "absent", fix=replacement("<9"))
    left_out = "[[left_out]]\nversions = '<5'\nreason = 'The defect is newer.'"
    vendor("vendor_specs/later", "later", fix=replacement(">5", keys=left_out))
    unzip_into(project.root / "site", {"later.py": ""}, name="later")
    write_files(Path("site"), {"odd-x.dist-info/METADATA": "Name: odd\nVersion: not one\n"})
    result = project.json("build", "--from", "env:site")
    wheels = {built["vendor"]: bool(built["wheel"]) for built in result["builds"]}
    assert (wheels, result["passed_over"]) == ({"acme": True, "later": False}, ["absent"])


def test_a_package_that_no_patch_is_for_fails_the_build_of_all(project):
    vendor("vendor_specs/later", "later", fix=replacement(">5"))
    unzip_into(project.root / "site", {"later.py": ""}, name="later")
    result = project.json("build", "--from", "env:site", status=1)
    assert result["error"]["kind"] == "out_of_range"
    assert result["builds"][1]["error"]["command"] == "wheelmend rebase later --from env:site"


def test_so_does_a_vendor_without_patches(project):
    Path("vendor_specs/acme/shared.toml").unlink()
    [failed] = project.json("build", "--from", "env:site", status=1)["builds"]
    assert "remove its vendor folder" in failed["error"]["hint"]


def test_a_shared_set_may_have_only_newer_patches_for_a_package(project):
    vendor("team/acme", "acme", newer=replacement(">5"))
    [built] = project.json("build", *BOTH)["builds"]
    assert [patch["outcome"] for patch in built["patches"]] == ["out_of_range", "applied"]


@pytest.mark.parametrize(
    ("requirement", "settings", "kept"),
    [
        ("acme===1.0", "", True),
        ("acme==1.0", "keep_version = true", True),
        ("acme==1.0", "", False),
    ],
    ids=["an exact pin", "vendor.toml", "neither"],
)
def test_the_version_is_kept_without_the_option(project, requirement, settings, kept):
    project.vendor(settings)
    unzip_into(project.root / "site", {"plugin.py": ""}, name="plugin", requires=[requirement])
    built = project.json("build", "acme", "--from", "env:site")
    assert (built["version"] == "1.0", "--force-reinstall" in built["install"]) == (kept, kept)


def test_no_vendor_for_the_source_or_no_source(project):
    unzip_into(project.root / "other", {"b.py": ""}, name="b")
    assert "no vendor" in project.json("build", "--from", "env:other", status=3)["error"]["what"]
    assert "no VENDOR" in project.json("build", "--from", "a.whl", status=2)["error"]["what"]


@pytest.mark.parametrize("folder", ["acme", "ours"], ids=["same name", "another name"])
@pytest.mark.parametrize("names", [[], ["acme"]], ids=["all", "named"])
def test_all_patches_for_a_package_go_into_one_wheel(project, folder, names):
    project.vendor("revision = 3")
    own = replacement("<9", "3", "4", keys="depends_on = ['shared']")
    vendor(f"team/{folder}", "acme", "revision = 2", own=own)
    project.json("build", *names, *BOTH)
    [wheel] = Path("dist").glob("*+mend.4.*.whl")
    assert wheel_files(wheel)["acme/core.py"] == b"LIMIT = 2\nLIMIT = 4\n"


def test_one_id_twice_is_an_error_even_with_the_same_text(project):
    vendor("team/ours", "acme", shared=replacement("<9"))
    error = project.json("build", *BOTH, status=2)["error"]
    assert error["spec_file"] == "team/ours/shared.toml"
    assert "vendor_specs/acme/shared.toml has the same id" in error["what"]


def test_a_failure_names_the_folder_that_holds_the_patch(project):
    vendor("team/ours", "acme", own=replacement("<9", "7"))
    result = project.run("build", "acme", *BOTH)
    assert (result.exit_code, "team/ours/own.toml" in result.output) == (1, True)
    assert "wheelmend rebase ours --specs team" in result.output


def test_a_command_that_writes_takes_one_folder(project):
    result = project.run("pin", "acme", "--specs", "vendor_specs", "--specs", "team")
    assert (result.exit_code, "give --specs once" in result.output) == (2, True)


def test_a_package_behind_a_pth_file_is_not_passed_over(project):
    write_files(Path("bare"), {"sdk.pth": f"{project.root / 'site'}\n"})
    [built] = project.json("build", "--from", "env:bare")["builds"]
    assert wheel_files(built["wheel"])["acme/core.py"].startswith(b"LIMIT = 2")


@pytest.mark.parametrize("origin", ["~nobody-here/a.whl", "~nobody-here/uv.lock", "image:"])
@pytest.mark.parametrize("command", ["build", "build acme", "unpack new --out work"])
def test_a_source_that_leads_nowhere_is_bad_input(project, command, origin):
    error = project.json(*command.split(), "--from", origin, status=2)["error"]
    assert error["kind"] == "bad_input"
