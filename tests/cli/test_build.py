"""`build` and `diff` as a user meets them: the report, the JSON, and every refusal."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.index import isolated_index
from tests.support.specs import FILE, VENDOR_TOML, edit, patch_toml, write_vendor
from tests.support.wheels import make_wheel, sha256_of, wheel_files
from wheelmend.cli.main import cli

SOURCE = "def fetch(request):\n    return send(request)\n\n\ndef send(request, attempts=1): ...\n"
FIX = {"scope": "fetch", "match": "send($R)", "code": "send($R, attempts=3)"}


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with isolated_index(monkeypatch, tmp_path) as server:
        server.add(make_wheel(tmp_path, {FILE: SOURCE}))
        server.add(make_wheel(tmp_path, {FILE: SOURCE}, version="0.9"))
        yield server


def vendor(settings="", **keys):
    patch = patch_toml(edit("replace", **FIX | keys))
    write_vendor(
        Path("vendor_specs"), patch, settings=f'{VENDOR_TOML}default_version = "1.0"\n{settings}'
    )


def wheelmend(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def wheels():
    return list(Path("dist").glob("*.whl"))


def test_reports_each_outcome_the_wheel_and_the_install_command(server):
    vendor()
    result = wheelmend("build", "acme")
    (wheel,) = wheels()
    assert result.exit_code == 0
    assert result.stdout.startswith("acme 1.0\n  applied  fix_1")
    assert f"pip install --no-deps {wheel}\n" in result.stdout
    assert b"send(request, attempts=3)" in wheel_files(wheel)[FILE]


def test_json_names_the_wheel_the_version_and_the_outcomes(server):
    vendor("revision = 7")
    report = json.loads(wheelmend("build", "acme", "--json", "--out", "a b").stdout)
    assert Path(report["wheel"]).is_file()
    assert report["version"].startswith("1.0+mend.7.h")
    assert [(patch["id"], patch["outcome"]) for patch in report["patches"]] == [
        ("fix_1", "applied")
    ]
    assert report["install"] == f"pip install --no-deps '{report['wheel']}'"


def test_json_tells_of_a_failure_too(server):
    vendor(match="transmit($R)")
    result = wheelmend("build", "acme", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["wheel"], report["patches"][0]["outcome"]) == (
        1,
        None,
        "failed",
    )


def test_json_tells_of_a_mistyped_vendor(server):
    vendor()
    report = json.loads(wheelmend("build", "acne", "--json").stdout)
    assert (report["wheel"], report["error"]["what"]) == (None, "there is no vendor `acne`")


def test_verify_takes_several_wheels(server):
    names = [wheel.name for wheel in Path().glob("*.whl")]
    assert wheelmend("verify", *names).stdout.count("is sound") == 2


def test_a_second_capture_from_one_folder_leaves_out_the_first(server):
    wheelmend("unpack", "acme", "--version", "1.0", "--out", "work")
    module = Path("work", FILE)
    for patch_id, old, new in [
        ("one", "attempts=1", "attempts=2"),
        ("two", "(request)\n", "(request, 5)\n"),
    ]:
        module.write_text(module.read_text().replace(old, new))
        assert wheelmend("capture", "acme", patch_id, "--edited", "work").exit_code == 0
    assert "attempts" not in Path("vendor_specs/acme/two.toml").read_text()
    assert wheelmend("build", "acme").exit_code == 0
    assert wheel_files(wheels()[0])[FILE] == module.read_bytes()


def test_keep_version_prints_a_forced_install(server):
    vendor()
    assert (
        "pip install --force-reinstall --no-deps dist/acme-1.0-"
        in wheelmend("build", "acme", "--keep-version").stdout
    )


def test_every_way_to_the_same_release_gives_the_same_wheel(server):
    vendor()
    wheelmend("build", "acme")
    (wheel,) = wheels()
    mended, digest, name = shutil.copy(wheel, "."), sha256_of(wheel), "acme-1.0-py3-none-any.whl"
    vendor_file = Path("vendor_specs/acme/vendor.toml")
    vendor_file.write_text(vendor_file.read_text().replace('"acme"', '"ACME"'))
    for options in (
        ["--offline"],
        ["--from", name],
        ["--from", server.file_url(name)],
        ["--from", mended],
    ):
        shutil.rmtree("dist")
        assert wheelmend("build", "acme", *options).exit_code == 0
        assert [sha256_of(path) for path in wheels()] == [digest]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"match": "transmit($R)"}, "2 |     return send(request)"),
        ({"scope": ["fetch", "send"], "match": "$R(request)", "count": 2}, "expected 2 of"),
        ({"scope": "download"}, "It matches outside the scope, in fetch"),
        ({"scope": "fetsh"}, "Did you mean `fetch`?"),
        ({"match": "send($R)", "code": "await send($R)"}, "does not compile"),
        ({"code": "send($R, attempts=LIMIT)"}, "leaves `LIMIT` undefined"),
        ({"file": "acme/cor.py"}, "Did you mean `acme/core.py`?"),
    ],
)
@pytest.mark.parametrize("command", ["build", "diff"])
def test_a_patch_that_does_not_fit(server, command, keys, message):
    vendor(**keys)
    result = wheelmend(command, "acme")
    assert (result.exit_code, result.stdout, wheels()) == (1, "", [])
    assert message in result.stderr


def damaged():
    wheel = make_wheel(Path(), {FILE: SOURCE}, version="1.1")
    wheel.write_bytes(wheel.read_bytes()[:-30])
    return ["acme", "--from", wheel.name]


def wrongly_pinned():
    vendor(f'[pins]\n"acme-1.0-py3-none-any.whl" = "{"0" * 64}"')
    return ["acme"]


def invalid_spec():
    vendor(cuont=1)
    return ["acme"]


def already_fixed():
    inserts = patch_toml(edit("insert", scope="fetch", at="start", code="print()"))
    Path("vendor_specs/acme/fix_1.toml").write_text(inserts)
    fixed = SOURCE.replace("    return", "    print()\n    return")
    return ["acme", "--from", make_wheel(Path(), {FILE: fixed}, version="1.1").name]


@pytest.mark.parametrize(
    ("arrange", "status", "message"),
    [
        (lambda: ["acne"], 2, "Did you mean `acme`?"),
        (lambda: ["acme", "--specs", "nowhere"], 2, "no such folder"),
        (lambda: ["acme", "--version", "7"], 2, "the nearest versions are 0.9, 1.0"),
        (lambda: ["acme", "--version", "latest"], 2, "`latest` is not a version"),
        (lambda: ["acme", "--from", "imgae:x"], 2, "Did you mean `image:`?"),
        (
            lambda: ["acme", "--from", "acme-1.0-py3-none-any.whl", "--version", "2"],
            2,
            "asks for 2",
        ),
        (
            lambda: ["acme", "--from", make_wheel(Path(), {}, name="other").name],
            2,
            "this is other",
        ),
        (lambda: ["acme", "--out", "vendor_specs/acme/vendor.toml"], 2, "cannot write here"),
        (lambda: ["acme", "--from", sys.executable], 2, f"--from env:{sys.executable}"),
        (damaged, 2, "acme-1.1-py3-none-any.whl"),
        (wrongly_pinned, 2, "0" * 64),
        (invalid_spec, 2, "vendor_specs/acme/fix_1.toml:10: unknown key `cuont`"),
        (lambda: ["acme", "--version", "0.9"], 3, "fix_1 is for >=1"),
        (already_fixed, 3, "from the untouched release: --version 1.1"),
    ],
)
def test_refusal(server, arrange, status, message):
    vendor()
    result = wheelmend("build", *arrange())
    assert (result.exit_code, result.stdout, wheels()) == (status, "", [])
    assert message in result.stderr
    assert "next:" in result.stderr


def test_a_mistake_in_a_spec_is_reported_before_any_download(server):
    wheelmend("build", *invalid_spec())
    assert server.file_requests == []


def test_a_backport_needs_its_release_pinned(server):
    server.add(make_wheel(Path(), {"acme/new.py": "NEW = 1\n"}, version="2.0"))
    write_vendor(
        Path("vendor_specs"), patch_toml(edit("backport", from_version="2.0", file="acme/new.py"))
    )
    assert (
        "wheelmend pin acme --version 2.0" in wheelmend("build", "acme", "--version", "1.0").stderr
    )
    wheelmend("pin", "acme", "--version", "2.0")
    wheelmend("build", "acme", "--version", "1.0")
    assert wheel_files(wheels()[0])["acme/new.py"] == b"NEW = 1\n"


def test_help_does_not_import_libcst():
    command = [sys.executable, "-X", "importtime", "-m", "wheelmend", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "survey" in result.stdout
    assert "wheelmend.cli" in result.stderr
    assert "libcst" not in result.stderr
