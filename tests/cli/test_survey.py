import random
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import wheelmend
from tests.support.projects import backport, replacement
from tests.support.sdists import make_sdist
from tests.support.wheels import sha256_of

BROKEN, FIXED, MOVED = "LIMIT = 1\n", "LIMIT = 2\n", "LIMIT = 1.5\n"


def publish(project, *cores):
    """As the releases 1, 2, 3 and so on."""
    return [project.release(str(number), core) for number, core in enumerate(cores, 1)]


def give_a_check(project):
    """Without one, a patch fails on a release that only seems to have the fix."""
    (project.root / "vendor_specs/acme/limit_check.py").write_text("def test_it(): ...\n")


def column(survey, patch_id="limit", key="outcome"):
    return {
        release["version"]: patch[key]
        for release in survey["releases"]
        for patch in release["patches"]
        if patch["id"] == patch_id
    }


def test_the_table_and_what_follows_from_it(project):
    project.vendor(limit=replacement("==3"))
    give_a_check(project)
    publish(project, MOVED, BROKEN, BROKEN, BROKEN, MOVED, FIXED)
    result = project.run("survey", "acme")
    table, _legend, finding = result.stdout.split("\n\n")[:3]
    assert table.splitlines() == [
        "release  limit",
        "1        (would fail)",
        "2        (would apply)",
        "3        applied",
        "4        (would apply)",
        "5        (would fail)",
        "6        (may have the fix)",
    ]
    assert finding.splitlines()[:7] == [
        "limit, for ==3",
        "  Applies to 3.",
        "  Would also apply to 2, 4.",
        '  If the defect is there too, widen it: versions = ">=2,<=4"',
        "  Is left behind on 4 to 6, so a build stops there.",
        "  Nothing proves the fix on 6. A survey runs no checks: "
        "use `wheelmend test` or `wheelmend rebase` before you retire it.",
        "  First breaks on 5, outside its range:",
    ]
    assert "LIMIT = 1.5" in finding
    assert result.exit_code == 0


def test_every_outcome_is_that_of_a_build_and_a_failure_exits_1(project):
    fixed_when = "[[fixed_when]]\nfile = 'acme/core.py'\nmatch = 'LIMIT = None'"
    project.vendor(limit=replacement(">=2", keys=fixed_when))
    publish(project, BROKEN, BROKEN, MOVED, FIXED, "LIMIT = None\n")
    survey = project.json("survey", "acme", status=1)
    expected = ["out_of_range", "applied", "failed", "failed", "fixed_upstream"]
    assert list(column(survey).values()) == expected
    assert list(column(survey, key="proven").values()) == [None, None, None, False, True]
    for (version, outcome), status in zip(column(survey).items(), [3, 0, 1, 1, 3], strict=True):
        built = project.json("build", "acme", "--version", version, "--no-test", status=status)
        assert built["patches"][0]["outcome"] == outcome
    assert "LIMIT = 1.5" in column(survey, key="problems")["3"][0]["details"]


@pytest.mark.parametrize(
    ("versions", "cores", "first_break", "retire_from"),
    [
        ("==2", [FIXED, BROKEN], None, None),
        (">=5", [MOVED, FIXED], None, None),
        ("<3", [BROKEN, FIXED, MOVED], None, "2"),
        ("!=2", [BROKEN, MOVED, BROKEN], None, None),
        ("<9", [BROKEN, FIXED, BROKEN], None, None),
        ("<9", [BROKEN, FIXED, MOVED, MOVED], "3", None),
        ("==1", [BROKEN, FIXED, BROKEN, FIXED], None, "4"),
    ],
)
def test_where_a_patch_breaks_and_retires(project, versions, cores, first_break, retire_from):
    project.vendor(limit=replacement(versions))
    give_a_check(project)
    publish(project, *cores)
    (finding,) = project.json("survey", "acme", status=int(bool(first_break)))["patches"]
    assert (finding["first_break"], finding["retire_from"]) == (first_break, retire_from)


@pytest.mark.parametrize(
    ("versions", "window", "widened"),
    [
        (">=3,<5", "", ">=1,<5"),
        (">=2,<3", "", ">=1,<=4"),
        ("<2", "", "<=4"),
        (">=2,!=5", "", ">=1,!=5"),
        ("~=2.0", ">=3", ">=2.0,<=4"),
        ("<5", "", None),
        (">=9", "", None),
    ],
)
def test_widening_stops_at_a_break_and_never_narrows(project, versions, window, widened):
    project.vendor(limit=replacement(versions))
    publish(project, BROKEN, BROKEN, BROKEN, BROKEN, MOVED, BROKEN)
    assert project.json("survey", "acme", "--versions", window)["patches"][0]["widened"] == widened


def test_patches_for_other_releases_are_tried_one_at_a_time(project):
    project.vendor(a=replacement("==1"), b=replacement("==2", code="3"))
    publish(project, BROKEN, BROKEN, BROKEN)
    survey = project.json("survey", "acme")
    assert column(survey, "a", "fit") == {"1": "applied", "2": "failed", "3": "applied"}
    assert column(survey, "b", "fit") == {"1": "failed", "2": "applied", "3": "applied"}


def test_a_patch_is_tried_on_top_of_those_in_range(project):
    project.vendor(a=replacement("<9"), b=replacement("==1", match="2", code="2 * 2"))
    publish(project, BROKEN, BROKEN)
    assert column(project.json("survey", "acme"), "b", "fit") == {"1": "applied", "2": "applied"}


@pytest.mark.parametrize(
    ("patch", "files"),
    [
        (replacement("<9", edit_keys="versions = '<2'"), {}),
        (replacement("<9").replace("core.py", "*.py"), {"acme/copy.py": BROKEN}),
        (
            replacement("<9").replace("'acme/core.py'", "['acme/core.py', 'acme/copy.py']"),
            {"acme/copy.py": BROKEN},
        ),
        (replacement("<9"), {"acme/core.abi3.so": "compiled"}),
    ],
    ids=["an edit's versions", "a glob", "a file that was absent", "a compiled module"],
)
def test_releases_with_the_same_edited_file_can_still_differ(project, patch, files):
    project.vendor(limit=patch)
    project.release("1")
    project.release("2", files=files)
    assert column(project.json("survey", "acme", status=1)) == {"1": "applied", "2": "failed"}


def test_only_the_named_files_are_fetched_and_then_cached(project):
    project.vendor(limit=replacement("<9"))
    project.release("1", files={"acme/kernels.so": random.Random(0).randbytes(2_000_000)})
    survey = project.json("survey", "acme")
    assert sum(request.size for request in project.server.file_requests) < 100_000
    project.server.requests.clear()
    assert project.json("survey", "acme", "--offline") == survey
    assert not project.server.requests


def test_a_server_without_ranges_and_a_release_without_wheels(project):
    project.vendor(limit=replacement("<9"))
    project.server.ranges = False
    project.release("1rc1")
    files = {"src/acme/__init__.py": "", "src/acme/core.py": BROKEN}
    project.server.add(make_sdist("upstream", files, version="2"), yanked=True)
    rows = project.run("survey", "acme").stdout.splitlines()[1:3]
    assert rows == ["1rc1               applied", "2 (yanked, sdist)  applied"]


@pytest.mark.parametrize(("versions", "status"), [("<9", 2), ("!=2", 0)])
def test_an_unreachable_release_is_reported_and_the_rest_surveyed(project, versions, status):
    project.vendor(limit=replacement(versions))
    wheels = publish(project, BROKEN, BROKEN, BROKEN)
    project.server.fail(f"/files/{wheels[1].name}", status=500)
    survey = project.json("survey", "acme", status=status)
    assert {key: it for key, it in column(survey, key="fit").items() if it} == {
        "1": "applied",
        "3": "applied",
    }
    assert "500" in survey["releases"][1]["error"]["what"]
    assert "Could not read 2" in project.run("survey", "acme").stdout
    assert "Could not read 2" in project.run("survey", "acme", "--markdown").stdout


def test_a_failure_outranks_a_damaged_release(project):
    project.vendor(limit=replacement("<9"))
    damaged, _ = publish(project, BROKEN, MOVED)
    damaged.write_bytes(b"no zip")
    project.server.add(damaged)
    assert column(project.json("survey", "acme", status=1)) == {"2": "failed"}


def test_a_local_glob_keeps_a_patch_to_its_builds(project):
    project.vendor(limit=replacement("==1", keys="local = 'npu*'"))
    for version in ("1", "1+npu.3", "1+npu.3.mend.1.h0123abcd", "2", "2+npu.4"):
        project.release(version)
    survey = project.json("survey", "acme")
    fits = {"1": None, "1+npu.3": "applied", "2": None, "2+npu.4": "applied"}
    assert column(survey, key="fit") == fits
    assert survey["patches"][0]["widened"] == ">=1,<=2"
    assert all("npu" in request.path for request in project.server.file_requests)


def test_a_published_wheel_that_kept_its_version_counts_as_upstreams(project):
    project.vendor("default_version = '1'", limit=replacement("==1"))
    project.release("1")
    built = project.json("build", "acme", "--keep-version", "--no-test")
    project.server.add(project.root / built["wheel"])
    assert column(project.json("survey", "acme")) == {"1": "applied"}


def test_edits_before_the_build_are_tried_on_the_sdist(project):
    patch = replacement("<9", edit_keys="before_build = true").replace("'acme/", "'src/acme/")
    then = "[[edit]]\nop = 'replace'\nfile = 'acme/core.py'\nmatch = '2'\ncode = '4'"
    project.vendor(limit=patch + then)
    publish(project, BROKEN, MOVED, BROKEN)
    for version, core in (("1", BROKEN), ("2", MOVED)):
        project.server.add(make_sdist("upstream", {"src/acme/core.py": core}, version=version))
    survey = project.json("survey", "acme", status=1)
    assert column(survey) == {"1": "applied", "2": "failed", "3": "failed"}
    assert "before the build" in column(survey, key="problems")["3"][0]["what"]


def test_a_backport_reads_its_donor_and_retires_there(project):
    publish(project, BROKEN, BROKEN)
    donor = project.release("3", files={"acme/extra.py": "EXTRA = 1\n"})
    project.vendor(extra=backport("==2", "3"))
    assert "needs 3 pinned" in project.run("survey", "acme").stderr
    project.vendor(f"[pins]\n'{donor.name}' = '{sha256_of(donor)}'")
    assert "warning" not in project.run("survey", "acme").stderr
    (finding,) = project.json("survey", "acme")["patches"]
    assert (finding["applies"], finding["also_applies"], finding["retire_from"]) == (
        ["2"],
        ["1"],
        "3",
    )


def test_an_unreachable_donor_is_named_once(project):
    project.vendor(extra=backport("<3", "9"))
    publish(project, BROKEN, BROKEN)
    result = project.run("survey", "acme")
    assert (result.exit_code, result.stdout.count("the backport from 9")) == (2, 1)


def test_a_replaced_file_is_pointed_out(project):
    project.vendor(f"[pins]\n'{project.release('1').name}' = '{'0' * 64}'", limit=replacement("<9"))
    assert "another hash than its pin" in project.run("survey", "acme").stderr


def test_a_package_that_no_index_has(project):
    project.vendor("source_hint = 'It is in the image.'", limit=replacement("<9"))
    result = project.run("survey", "acme", "--markdown")
    assert result.exit_code == 2
    assert "It is in the image." in result.stderr
    assert result.stdout.startswith("## No survey of acme")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--versions", "1,7"], "acme has no release 7"),
        (["--version", "latest"], "`latest` is not a version"),
        (["--versions", "=1"], "is not a version specifier"),
        (["--versions", ">5"], "go from 1 to 2"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(project, arguments, message):
    project.vendor(limit=replacement("<9"))
    publish(project, BROKEN, BROKEN)
    result = project.run("survey", "acme", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_narrow_terminal_gets_numbered_columns(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    project.vendor(first=replacement("==1"), second=replacement("==2"))
    project.release("1")
    lines = project.run("survey", "acme").stdout.splitlines()
    assert lines[0].split() == ["release", "[1]", "[2]"]
    assert "[2] second, for ==2" in lines


def test_a_survey_can_be_stopped_while_a_server_stalls(project, monkeypatch):
    project.vendor(limit=replacement("<9"))
    project.release("1")
    project.server.fail("/files/", stall_after=0)
    monkeypatch.setenv("PIP_TIMEOUT", "600")
    with subprocess.Popen([sys.executable, "-m", "wheelmend", "survey", "acme"]) as process:
        try:
            assert project.server.stalled.wait(60)
            process.terminate()
            assert process.wait(20) == 128 + signal.SIGTERM
        finally:
            process.kill()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--versions", "3,1"],
        ["--versions", "1.0, 3"],
        ["--version", "3", "--version", "1", "--version", "3"],
        ["--versions", "<2", "--version", "3"],
    ],
    ids=" ".join,
)
def test_a_list_of_releases(project, arguments):
    project.vendor(limit=replacement("<9"))
    publish(project, BROKEN, MOVED, BROKEN)
    survey = project.json("survey", "acme", *arguments)
    assert list(column(survey).items()) == [("1", "applied"), ("3", "applied")]


def test_a_patch_out_of_range_is_tried_with_what_it_depends_on(project):
    second = replacement("==1", "2", "3", keys="depends_on = ['limit']")
    project.vendor(limit=replacement("==1"), again=second)
    publish(project, BROKEN, BROKEN, FIXED, MOVED)
    fits = column(project.json("survey", "acme"), "again", "fit")
    assert fits == {"1": "applied", "2": "applied", "3": "applied", "4": "failed"}


def test_each_release_is_counted_as_progress(project):
    class Counting(wheelmend.Reporter):
        @contextmanager
        def counted_work(self, label, total):
            yield lambda: done.append(total)

    done = []
    project.vendor(limit=replacement("<9"))
    publish(project, BROKEN, BROKEN, BROKEN)
    wheelmend.survey(wheelmend.load_vendor("acme"), ["1", "3"], reporter=Counting())
    assert done == [2, 2]
