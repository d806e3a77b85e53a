"""The vendor folder, the mended wheel and the hotfix backup of a release can still be used."""

import json

from tests.compatibility.stored import released, zip_wheel
from tests.support.installs import SITE, files_below, write_files
from tests.support.projects import replacement
from tests.support.wheels import wheel_files

WHEEL = released("wheel")
UPSTREAM = released("upstream")["1.0"]["files"]
RECORD = f"acme-{WHEEL['version']}.dist-info/wheelmend/record.json"


def texts_in(wheel):
    return {path: content.decode() for path, content in wheel_files(wheel).items()}


def package_files(files):
    return {path: text for path, text in files.items() if ".dist-info/" not in path}


def assert_includes(current, promised):
    """Compare two JSON values, allowing new keys."""
    if isinstance(promised, dict):
        for key, value in promised.items():
            assert_includes(current[key], value)
    elif isinstance(promised, list):
        for current_item, promised_item in zip(current, promised, strict=True):
            assert_includes(current_item, promised_item)
    else:
        assert current == promised


def assert_is_the_stored_wheel(built):
    assert built["version"] == WHEEL["version"]
    files = texts_in(built["wheel"])
    assert files.keys() == WHEEL["files"].keys()
    assert_includes(json.loads(files[RECORD]), json.loads(WHEEL["files"][RECORD]))
    for path, text in WHEEL["files"].items():
        # The record may gain keys, the SBOM describes the tool, and RECORD hashes both.
        if not path.endswith(("/record.json", ".cdx.json", "/RECORD")):
            assert files[path] == text, path


def test_the_vendor_folder_builds_the_same_wheel(project):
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
    files = texts_in(project.json("build", "other", "--from", mended, "--offline")["wheel"])
    core = UPSTREAM["acme/core.py"].replace("LIMIT = 1", "LIMIT = 7")
    assert package_files(files) == package_files(UPSTREAM) | {"acme/core.py": core}


def test_the_hotfix_backup_is_restored(project, container):
    write_files(container, released("container"))
    report = project.json("hotfix", "acme", "--container", "app", "--undo")
    files = {path: data.decode() for path, (data, _) in files_below(container / SITE).items()}
    assert {path: files[path] for path in UPSTREAM} == UPSTREAM
    added = [f"/{SITE}/acme/extra.py", f"/{SITE}/acme/new.py"]
    assert sorted(report["left_behind"]) == added
