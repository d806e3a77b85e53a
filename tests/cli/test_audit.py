"""`wheelmend audit`, on a plugin `acme` and its dependency `host`."""

import json

import pytest

import wheelmend
from tests.support.installs import unzip_into, write_files
from tests.support.sdists import make_sdist
from tests.support.wheels import make_wheel

CORE = "from host import Logprob, ok\nLIMIT = 1\n"
HOST = {"host/__init__.py": "ok = 1\n", "host/logprobs.py": "class Logprob: ...\n"}
TABLE = "default_version = '1.0'\n[[audit.against]]\npackages = ['host=={version}']\n"


@pytest.fixture
def host(project):
    wheel = make_wheel(project.root / "upstream", HOST, name="host")
    project.server.add(wheel)
    return wheel


@pytest.fixture
def acme(project, host):
    return project.release("1.0", CORE, {"acme/__init__.py": "from . import core\n"})


def symbols(document, key="findings"):
    return [finding["symbol"] for finding in document[key]]


def edit(match, code):
    return (
        "summary = 'A fix.'\nversions = '>=1'\n[[edit]]\nop = 'replace'\nfile = 'acme/core.py'\n"
        f"match = '{match}'\ncode = '{code}'\n"
    )


def test_a_finding_shows_the_line_what_is_there_and_the_next_step(project, acme):
    result = project.run("audit", "acme", "--version", "1.0", "--against", "host==1.0")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:5] == [
        "error[missing-name]: `host` has no `Logprob` in host 1.0",
        "  acme/core.py:1",
        "    | from host import Logprob, ok",
        "  `Logprob` is defined in `host.logprobs`.",
        "  next: Run this again with --fix.",
    ]
    assert not (project.root / "vendor_specs").exists()


def test_json_markdown_and_sarif(project, acme):
    project.vendor(TABLE)
    document = project.json("audit", "acme", status=1)
    (finding,) = document["findings"]
    expected = {"rule": "missing-name", "severity": "error", "file": "acme/core.py", "line": 1}
    assert expected.items() <= finding.items()
    assert document["error"]["kind"] == "defects_found"
    assert "## Audit of acme 1.0 failed" in project.run("audit", "acme", "--markdown").stdout
    (run,) = json.loads(project.run("audit", "acme", "--sarif").stdout)["runs"]
    (result,) = run["results"]
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1


def test_many_imports_of_one_lost_module_are_one_cause(project, host):
    project.release("1.0", "", {f"acme/m{n}.py": "import host.lost\n" for n in range(50)})
    project.vendor(TABLE)
    output = project.run("audit", "acme").stdout
    assert output.count("error[") == 1
    assert "50 errors and 0 warnings, from 1 cause" in output


def test_an_error_in_a_shipped_test_is_listed_and_passes(project, host):
    project.release("1.0", "", {"acme/tests/test_core.py": "import host.lost\n"})
    project.vendor(TABLE)
    result = project.run("audit", "acme")
    assert result.exit_code == 0
    assert "acme/tests/test_core.py:1: host 1.0 has no module `host.lost`" in result.stdout
    assert "0 errors and 0 warnings; 1 in tests and unused files" in result.stdout


def test_a_known_error_is_listed_and_passes(project, acme):
    known = "[[audit.known]]\nfile = 'acme/*.py'\nsymbol = '{}'\nreason = 'Not used.'\n"
    project.vendor(TABLE + known.format("host.Logprob"))
    assert project.json("audit", "acme")["findings"][0]["known"] == "Not used."
    project.vendor(TABLE + known.format("host.other"))
    result = project.run("audit", "acme", "--patched")
    assert result.exit_code == 1
    assert "no finding matches the known entry" in result.stderr


def test_patched_says_what_the_patches_removed_and_added(project, acme):
    project.vendor(TABLE, fix=edit("from host import Logprob, ok", "from host import typo"))
    document = project.json("audit", "acme", "--patched", status=1)
    assert symbols(document, "removed") == ["host.Logprob"]
    assert symbols(document, "added") == symbols(document) == ["host.typo"]


def test_patched_fails_if_a_patch_does(project, acme):
    project.vendor(TABLE, fix=edit("LIMIT = 7", "LIMIT = 8"))
    assert project.json("audit", "acme", "--patched", status=1)["error"]["kind"] == "does_not_fit"


def test_fix_writes_patches_that_build_and_remove_the_findings(project, host):
    older = {**HOST, "host/__init__.py": "from host.logprobs import Logprob\n"}
    project.server.add(make_wheel(project.root / "upstream", older, name="host", version="0.9"))
    twice = "def f():\n    from host import Logprob\ndef g():\n    from host import Logprob\n"
    project.release("1.0", CORE + "warnings.warn('a')\n", {"acme/twice.py": twice})
    arguments = ["audit", "acme", "--version", "1.0", "--against", "host==1.0"]
    document = project.json(*arguments, "--fix")
    assert document["findings"] == []
    assert document["written"] == [
        "vendor_specs/acme/import_logprob.toml",
        "vendor_specs/acme/import_warnings.toml",
        "vendor_specs/acme/vendor.toml",
    ]
    changes = project.run("diff", "acme").stdout
    assert changes.count("from host.logprobs import Logprob") == 3
    assert "+import warnings" in changes
    assert project.json(*arguments, "--fix")["written"] == []
    assert project.run("build", "acme").exit_code == 0
    assert project.json("audit", "acme", "--patched")["against"] == {"host": "1.0"}


def test_against_a_wheel_or_an_sdist_that_is_not_built(project, acme, host):
    sdist = make_sdist(project.root, {**HOST, "setup.py": "raise SystemExit(1)"}, name="host")
    for source in (host, sdist):
        document = project.json("audit", "acme", "--from", acme, "--against", source, status=1)
        assert symbols(document) == ["host.Logprob"]


def install(site):
    unzip_into(site, {"acme/__init__.py": CORE + "from host.unrecorded import x\n"})
    unzip_into(site, HOST, name="host")
    unzip_into(site, {"unused/__init__.py": ""}, name="unused")
    (site / "host/unrecorded.py").write_text("x = 1\n")


def test_an_environment_is_audited_against_what_is_installed_in_it(project):
    install(project.root / "site")
    document = project.json("audit", "acme", "--from", "env:site", status=1)
    assert document["against"] == {"host": "1.0"}
    assert symbols(document) == ["host.Logprob"]


def test_an_image_is_audited_against_what_is_installed_in_it(project, engine):
    install(engine.add("image", "base") / "usr/local/lib/python3.11/site-packages")
    document = project.json("audit", "acme", "--from", "image:base", status=1)
    assert document["against"] == {"host": "1.0"}
    assert symbols(document) == ["host.Logprob"]


def test_a_whole_image_is_audited(project, engine):
    install(engine.add("image", "base") / "usr/local/lib/python3.11/site-packages")
    document = project.json("audit", "--from", "image:base", status=1)
    assert [audit["package"] for audit in document["packages"]] == ["acme", "host", "unused"]
    assert symbols(document) == ["host.Logprob"]


def test_without_a_dependency_it_says_what_it_did_not_check(project, acme):
    result = project.run("audit", "acme", "--version", "1.0")
    assert result.exit_code == 0
    assert "--against" in result.stderr


@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ("", ["--against", "host"], "NAME==VERSION"),
        ("", ["--against", "host>=7"], "go from 1.0 to 1.0"),
        ("", ["--against", "host>=1", "--since", "host==1.0"], "one range"),
        ("", ["--since", "host==1.0"], "--against host==VERSION"),
        ("", ["--against", "acme==1.0"], "the package that is audited"),
        ("[[audit.against]]\nversions = '>=2'\npackages = []", [], "which dependencies go with"),
        ("[[audit.against]]\npackages = ['host']", [], "vendor.toml:4"),
        ("[[audit.known]]\nfile = 'a.py'", [], "`reason` is missing"),
        ("[audit]\ngaurds = {}", [], "Did you mean `guards`?"),
    ],
)
def test_a_wrong_call_or_table_says_what_is_wrong(project, acme, settings, arguments, words):
    project.vendor(settings)
    result = project.run("audit", "acme", "--version", "1.0", *arguments)
    assert result.exit_code == 2
    assert words in " ".join(result.stderr.split())


def test_the_api(project, acme):
    project.vendor(TABLE)
    result = wheelmend.audit(wheelmend.load_vendor("acme"))
    assert [finding.symbol for finding in result.errors] == ["host.Logprob"]
    with pytest.raises(wheelmend.AuditError):
        result.require_no_errors()


@pytest.fixture
def site(project):
    site = project.root / "site"
    site.mkdir()
    unzip_into(site, {"acme/__init__.py": CORE + "import absent\n"})
    unzip_into(site, HOST, name="host")
    return site


def audit_all(project, status):
    return project.json("audit", "--from", "env:site", status=status)


def test_with_no_vendor_every_package_is_audited_the_worst_first(project, site):
    unzip_into(site, {"zed/__init__.py": "from host import a, b\n"}, name="zed")
    document = audit_all(project, 1)
    assert [found["package"] for found in document["findings"]] == ["zed", "zed", "acme"]
    assert [audit["package"] for audit in document["packages"]] == ["zed", "acme", "host"]
    text = project.run("audit", "--from", "env:site").stdout
    assert text.index("== zed 1.0") < text.index("== acme 1.0")
    assert text.splitlines()[-2:] == [
        "3 packages: 2 failed, with 3 errors.",
        "Not checked, since they are not at hand: imports of absent.",
    ]
    assert "# Audit failed" in project.run("audit", "--from", "env:site", "--markdown").stdout


def test_a_vendors_known_errors_hold_in_an_environment_and_stay_out_of_sarif(project, site):
    project.vendor("[[audit.known]]\nfile = 'acme/*.py'\nreason = 'Not used.'\n")
    assert audit_all(project, 0)["findings"][0]["known"] == "Not used."
    log = json.loads(project.run("audit", "--from", "env:site", "--sarif").stdout)
    (run,) = log["runs"]
    assert log["$schema"]
    assert run["results"] == []
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["help"]["text"]
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024


def test_a_file_in_a_shared_folder_belongs_to_the_package_that_lists_it(project, site):
    unzip_into(site, {"family/a.py": "from family.b import x, y\n"}, name="first")
    unzip_into(site, {"family/b.py": "x = 1\n"}, name="second")
    found = [(new["package"], new["symbol"]) for new in audit_all(project, 1)["findings"]]
    assert sorted(found) == [("acme", "host.Logprob"), ("first", "family.b.y")]


def test_a_package_that_cannot_be_read_fails_and_the_others_are_audited(project, site):
    unzip_into(site, {"odd/__init__.py": ""}, name="odd")
    (site / "odd-1.0.dist-info/METADATA").write_text("Name: odd\nVersion: new\n")
    document = audit_all(project, 1)
    assert [entry["package"] for entry in document["unread"]] == ["odd"]
    assert symbols(document) == ["host.Logprob"]


def test_a_file_that_cannot_be_read_fails_unless_it_is_known(project, site):
    (site / "acme/__init__.py").write_text("from . import later\n")
    (site / "acme/later.py").write_text("print 1\n")
    assert "acme/later.py" in project.run("audit", "acme", "--from", "env:site").stdout
    audit_all(project, 1)
    project.vendor("[[audit.known]]\nfile = 'acme/later.py'\nreason = 'A template.'\n")
    audit_all(project, 0)


@pytest.mark.parametrize(
    "options", [[], ["--from", "env:site", "--fix"], ["--from", "acme-1.0-py3-none-any.whl"]]
)
def test_no_vendor_needs_an_installed_source_and_no_more(project, site, options):
    assert project.run("audit", *options).exit_code == 2


def test_a_shipped_test_that_cannot_be_read_is_listed_and_passes(project, site):
    (site / "acme/__init__.py").write_text("")
    (site / "acme/test_old.py").write_text("print 1\n")
    assert "acme/test_old.py" in project.run("audit", "--from", "env:site").stdout
    audit_all(project, 0)


def test_an_editable_dependency_is_read_whatever_its_name(project, site):
    checkout = write_files(project.root / "checkout", {"absent/__init__.py": ""})
    url = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    info = {"other-1.0.dist-info/direct_url.json": json.dumps(url)}
    unzip_into(site, {"other.pth": f"{checkout}\n", **info}, name="other")
    (site / "acme/__init__.py").write_text("from absent import lost\n")
    assert symbols(audit_all(project, 1)) == ["absent.lost"]
