"""What users have stored with an earlier release can still be used."""

import json
import re

import pytest

from tests.compatibility.stored import assert_includes, released, zip_wheel
from tests.support.installs import SITE, files_below, write_files
from tests.support.projects import replacement
from tests.support.wheels import wheel_files

WHEEL = released("a24871e/wheel")
UPSTREAM = released("a24871e/upstream")["1.0"]["files"]
RECORD = f"acme-{WHEEL['version']}.dist-info/wheelmend/record.json"


def texts_in(wheel):
    return {path: content.decode() for path, content in wheel_files(wheel).items()}


def package_files(files):
    return {path: text for path, text in files.items() if ".dist-info/" not in path}


def built_files(project, version):
    return package_files(texts_in(project.json("build", "acme", "--version", version)["wheel"]))


def assert_is_the_stored_wheel(built):
    """It differs in its digest, and so in METADATA's hash, and holds no deleted file."""
    new, old = built["version"], WHEEL["version"]
    assert new.rpartition(".h")[0] == old.rpartition(".h")[0]
    files = {
        path.replace(new, old): text.replace(new, old)
        for path, text in texts_in(built["wheel"]).items()
    }
    record = json.loads(WHEEL["files"][RECORD]) | {"format": 2}
    stored = dict(WHEEL["files"])
    for change in record["files"]:
        if change["after"] is None:
            del stored[RECORD.replace("record.json", f"originals/{change['before']['sha256']}")]
        elif change["path"].endswith("/METADATA"):
            del change["after"]["sha256"]
    assert files.keys() == stored.keys()
    assert_includes(json.loads(files[RECORD]), record)
    for path, text in stored.items():
        # The record may gain keys, the SBOM describes the tool, and RECORD hashes both.
        if not path.endswith(("/record.json", ".cdx.json", "/RECORD")):
            assert files[path] == text, path


def test_a_folder_in_format_1_builds_the_same_wheel(project):
    assert_is_the_stored_wheel(project.json("build", "acme"))


def test_the_pin_still_refuses_another_file(project):
    project.release("1.0", files=package_files(UPSTREAM) | {"acme/more.py": ""})
    error = project.json("build", "acme", status=2)["error"]
    assert "pin" in error["what"] + error["hint"]


def test_the_mended_wheel_verifies(project):
    report = project.json("verify", zip_wheel(project.root / "mended", WHEEL))
    assert (report["verified"], report["mended"]) == (True, True)
    recorded = json.loads(WHEEL["files"][RECORD])["patches"]
    assert [patch["id"] for patch in report["patches"]] == [patch["id"] for patch in recorded]


def test_the_mended_wheel_shows_its_diff(project):
    shown = project.json("show", zip_wheel(project.root / "mended", WHEEL))
    assert shown["diff"] == project.json("diff", "acme")["diff"]


def test_a_build_from_the_mended_wheel_undoes_its_patches(project):
    mended = zip_wheel(project.root / "mended", WHEEL)
    project.vendor(name="other", limit=replacement("==1.0", code="7"))
    built = project.json("build", "other", "--from", mended, "--offline", "--earlier", "drop")
    files = texts_in(built["wheel"])
    core = UPSTREAM["acme/core.py"].replace("LIMIT = 1", "LIMIT = 7")
    assert package_files(files) == package_files(UPSTREAM) | {"acme/core.py": core}


def test_the_hotfix_backup_is_restored(project, container):
    write_files(container, released("a24871e/container"))
    report = project.json("hotfix", "acme", "--container", "app", "--undo", status=1)
    files = {path: data.decode() for path, (data, _) in files_below(container / SITE).items()}
    assert {path: files[path] for path in UPSTREAM} == UPSTREAM
    added = [f"/{SITE}/acme/extra.py", f"/{SITE}/acme/new.py"]
    assert sorted(report["left_behind"]) == added


@pytest.mark.parametrize("commit", ["b5f476c"])
def test_a_folder_in_format_2_builds_the_same_files(project):
    assert built_files(project, "1.0") == released("b5f476c/fixed")["1.0"]


@pytest.mark.parametrize(
    ("commit", "path", "old", "new"),
    [
        pytest.param("a24871e", "acme/core.py", "OLD = 0", "OLD = 5", id="untouched"),
        pytest.param("b5f476c", "acme/client.py", "RETRIES = 3", "RETRIES = 4", id="patched"),
    ],
)
def test_an_unpacked_folder_is_captured(project, commit, path, old, new):
    expected = built_files(project, "1.0")
    assert old in expected[path]
    expected[path] = expected[path].replace(old, new)
    unpacked = released(f"{commit}/unpacked")
    write_files(project.root / "work", unpacked | {path: unpacked[path].replace(old, new)})
    project.json("capture", "acme", "more", "--edited", "work")
    assert built_files(project, "1.0") == expected


@pytest.mark.parametrize("commit", ["b5f476c"])
class TestARebaseThatWaitsAtAConflict:
    """Three patches are moved already, the fourth has the conflict, and the fifth is to come."""

    @pytest.fixture(autouse=True)
    def work(self, project):
        files = released("b5f476c/rebase")
        files = {path: text.replace("@ROOT@", str(project.root)) for path, text in files.items()}
        return write_files(project.root / "rebase-acme", files)

    def test_it_goes_on_once_the_conflict_is_resolved(self, project, work):
        assert project.json("rebase", "acme", "--continue", status=1)["error"]["kind"] == "conflict"
        client = work / "acme/client.py"
        client.write_text(re.sub(r"(?s)<{7} .*>{7} 2\.0", "TIMEOUT = 60", client.read_text()))
        project.json("rebase", "acme", "--continue")
        built = {version: built_files(project, version) for version in ("1.0", "2.0")}
        assert built == released("b5f476c/fixed")

    def test_it_can_be_given_up(self, project, work):
        specs = files_below(project.root / "vendor_specs")
        project.json("rebase", "acme", "--abort")
        assert not work.exists()
        assert files_below(project.root / "vendor_specs") == specs
