"""What becomes of each kind of edit, and what the spec gets for it."""

import hashlib

import pytest

from tests.support.specs import edit, text
from wheelmend.errors import NothingToFixError

CORE = text("""
    def load(path):
        handle = open(path)
        data = handle.read()
        handle.close()
        return data


    def size():
        return 1


    def name():
        return "acme"
    """)
BIGGER = edit("replace", scope="size", match="return 1", code="return 2")
BINARY = edit("replace", scope="load", match="open(path)", code='open(path, "rb")')


def test_a_carried_edit_changes_only_the_range_and_claims_no_untried_release(project):
    project.releases(CORE, CORE, CORE.replace("acme", "other"))
    spec = project.patch(BIGGER, head="# Why.")
    report = project.rebase(to="3.0")
    assert report["edits"] == [{"patch": "fix", "file": "acme/core.py", "result": "carried"}]
    assert (report["conflicts"], report["review"], report["bases"]) == ([], [], {"fix": "1.0"})
    assert project.spec() == spec.replace('"==1.0"', '["==1.0", "==3.0"]')
    assert "return 2" in project.core("3.0")
    assert not project.work.exists()


def test_a_carried_edit_in_a_changed_function_is_listed_for_review(project):
    project.releases(CORE, CORE.replace("return data", "return data.upper()"))
    project.patch(BINARY, BIGGER)
    assert [item["reason"] for item in project.rebase()["review"]] == ["upstream changed `load`"]


def test_a_line_that_neither_side_wrote_is_listed_for_review(project):
    project.releases(CORE, CORE.replace("open(path)", "open(str(path))"))
    project.patch(BINARY)
    assert [item["reason"] for item in project.rebase()["review"]] == [
        "upstream changed `load`",
        'the merge wrote `handle = open(str(path), "rb")`',
    ]


def test_an_absorbed_edit_gets_an_upper_limit(project):
    project.releases(CORE, CORE.replace("return 1", "return 2"))
    spec = project.patch(BIGGER, BINARY, versions=">=1")
    before = project.files("1.0")
    assert project.results() == ["absorbed", "carried"]
    assert project.spec() == spec.replace('"replace"\n', '"replace"\nversions = "<2.0"\n', 1)
    assert project.files("1.0") == before
    assert '"rb"' in project.core("2.0")


@pytest.mark.parametrize("versions", ["==1.0", ">=1"])
def test_a_patch_that_was_absorbed_whole_is_retired(project, versions):
    project.releases(
        CORE, CORE.replace("return 1", "return 2"), CORE.replace("return 1", "return 3")
    )
    project.patch(BIGGER, versions=versions)
    project.patch(BINARY, name="other")
    assert project.results() == ["absorbed", "carried"]
    outcomes = [
        patch["outcome"] for patch in project.json("build", "acme", "--version", "2.0")["patches"]
    ]
    assert outcomes == ["out_of_range", "applied"]
    assert list(project.rebase(to="3.0")["left_alone"]) == ["fix"]


def test_a_merged_edit_gets_a_successor_beside_it(project):
    project.releases(CORE, CORE + "\n\ndef again(path):\n    return open(path)\n")
    unscoped = edit("replace", match="open(path)", code='open(path, "rb")')
    project.patch(unscoped, BIGGER)
    before = project.files("1.0")
    assert project.results() == ["merged", "carried"]
    tables = project.spec().split("[[edit]]")[1:]
    assert ['"<2.0"' in tables[0], '">=2.0"' in tables[1], "size" in tables[2]] == [True] * 3
    assert project.core("2.0").count('"rb"') == 1
    assert project.files("1.0") == before

    spec = project.spec()
    assert project.results() == ["carried", "carried"]
    assert project.spec() == spec


def test_an_edit_that_would_land_on_a_lookalike_is_not_carried(project):
    old = "def one():\n    a = 1\n    b = 2\n    run()\n    c = 3\n    d = 4\n"
    new = old.replace("run()", "go()") + "\n\ndef two():\n    run()\n"
    project.releases(
        "def run(): ...\ndef go(): ...\n" + old, "def run(): ...\ndef go(): ...\n" + new
    )
    project.patch(edit("replace", match="run()", code="stop = 1"))
    assert project.results(status=1) == ["conflict"]


def test_moving_to_an_older_release(project):
    project.releases(CORE.replace("return 1", "return 2"), CORE)
    project.patch(BIGGER, BINARY, versions="==2.0")
    before = project.files("2.0")
    assert project.results(to="1.0") == ["absorbed", "carried"]
    assert 'versions = ">1.0"' in project.spec()
    assert project.core("1.0") == project.core("2.0")
    assert project.files("2.0") == before


def test_a_release_between_two_that_work_leaves_both_as_they_were(project):
    project.releases(CORE, CORE.replace("return 1", "return 2"), CORE)
    project.patch(BIGGER, BINARY, versions=">=1")
    assert project.results() == ["absorbed", "carried"]
    assert project.core("1.0") == project.core("2.0") == project.core("3.0")


def test_the_base_is_the_nearest_release_on_which_the_patch_applies(project):
    fixed = CORE.replace("return 1", "return 2")
    project.releases(CORE, CORE, fixed, fixed)
    project.patch(BIGGER, BINARY, versions=">=1")
    assert project.rebase(to="4.0")["bases"] == {"fix": "2.0"}


def test_a_patch_that_is_not_for_the_named_base_is_left_alone(project):
    project.releases(CORE, CORE, CORE)
    spec = project.patch(BIGGER)
    project.patch(BINARY, name="other", versions="==2.0")
    assert project.rebase("--base", "2.0", to="3.0")["left_alone"] == {"fix": "it is not for 2.0"}
    assert project.spec() == spec


def test_an_edit_of_every_match_also_takes_the_new_ones(project):
    project.release("1.0", CORE)
    project.release("2.0", CORE, {"acme/new.py": "open('a')\n"})
    project.patch(
        edit("replace", file="acme/*.py", match="open($P)", code="open($P, 'rb')", count="all")
    )
    report = project.rebase()
    assert {edit["result"] for edit in report["edits"]} == {"carried"}
    assert [item["file"] for item in report["review"]] == ["acme/new.py"]
    assert project.files("2.0")["acme/new.py"] == b"open('a', 'rb')\n"


def test_a_transformer_runs_on_the_new_code(project):
    project.releases("a = 1\nx = a\n", "a = 1\nx = a\nb = 1\n")
    project.patch(edit("transform", transformer="files/two.py:Two"))
    project.write(
        "files/two.py",
        "import libcst as cst\nclass Two(cst.CSTTransformer):\n"
        "    def leave_Integer(self, old, new): return cst.Integer('2')\n",
    )
    assert project.results() == ["carried"]
    assert project.core("2.0") == "a = 2\nx = a\nb = 2\n"


def test_metadata_edits_go_by_name(project):
    scripts = "[console_scripts]\na = acme:a\n"
    project.release("1.0", requires=["torch==1", "six", "black==1"], entry_points=scripts)
    project.release("2.0", requires=["torch==1", "black==2"], entry_points=scripts + "b = acme:b\n")
    project.patch(
        edit("change_requirement", name="torch", to="torch>=1"),
        edit("remove_requirement", name="six"),
        edit("remove_requirement", name="black"),
        edit("remove_entry_point", group="console_scripts", name="a"),
    )
    edits = project.rebase()["edits"]
    assert [one["result"] for one in edits] == ["carried", "absorbed", "carried", "carried"]
    assert edits[0]["file"] == "acme-2.0.dist-info/METADATA"
    assert b"torch>=1" in project.files("2.0")["acme-2.0.dist-info/METADATA"]


def test_a_requirement_that_both_changed_is_a_conflict(project):
    project.release("1.0", requires=["torch==1"])
    project.release("2.0", requires=["torch==2"])
    project.patch(edit("change_requirement", name="torch", to="torch==1.5"))
    assert project.results(status=1) == ["conflict"]
    metadata = project.work / "acme-2.0.dist-info/METADATA"
    metadata.write_text(
        "Metadata-Version: 2.1\nName: acme\nVersion: 2.0\nRequires-Dist: torch==2.5\n"
    )
    project.resume()
    assert b"torch==2.5" in project.files("2.0")["acme-2.0.dist-info/METADATA"]
    assert b"torch==1.5" in project.files("1.0")["acme-1.0.dist-info/METADATA"]


def test_whole_files(project):
    project.release("1.0", CORE, {"acme/old.py": "a = 1\n"})
    project.release(
        "2.0", CORE.replace("acme", "new"), {"acme/old.py": "b = 1\n", "acme/a.txt": "a"}
    )
    digest = hashlib.sha256(CORE.encode()).hexdigest()
    project.patch(
        edit(
            "put_file",
            file="acme/core.py",
            content=CORE.replace("(path)\n", "(path, 'rb')\n"),
            replaces=digest,
        ),
        edit("put_file", file="acme/a.txt", content="a"),
        edit("put_file", file="acme/run.sh", content="b", executable=True),
        edit("delete_file", file="acme/old.py"),
    )
    assert project.results() == ["merged", "absorbed", "carried", "carried"]
    assert project.core("2.0") == CORE.replace("acme", "new").replace("(path)\n", "(path, 'rb')\n")
    assert "acme/old.py" not in project.files("2.0")


def test_a_diff_whose_context_changed_is_merged(project):
    project.releases(CORE, CORE.replace("def name()", "def title()"))
    project.patch(edit("apply_diff", source="files/a.patch"))
    hunk = "@@ -8,5 +8,5 @@\n def size():\n-    return 1\n+    return 2\n \n \n def name():\n"
    project.write("files/a.patch", f"--- a/acme/core.py\n+++ b/acme/core.py\n{hunk}")
    assert project.results("--drop-older") == ["merged"]
    assert project.core("2.0") == CORE.replace("def name()", "def title()").replace("1", "2")
    assert sorted(project.folder()) == ["fix.toml", "vendor.toml"]
    assert not (project.specs / "files").exists()


def test_a_backport_is_absorbed_from_its_release_on(project):
    project.releases(CORE, CORE.replace("1", "2"), CORE.replace("1", "3"))
    project.patch(edit("backport", from_version="2.0", definition="size", overwrite=True), BINARY)
    project.json("pin", "acme", "--version", "2.0")
    assert project.results(to="3.0") == ["absorbed", "carried"]
    assert "return 3" in project.core("3.0")


def test_a_fixed_when_that_matches_settles_the_patch(project):
    project.releases(CORE, CORE.replace("return 1", "return 5"))
    project.patch(BIGGER, head='[[fixed_when]]\nfile = "acme/core.py"\nmatch = "return 5"')
    assert project.results() == ["absorbed"]
    report = project.json("build", "acme", "--version", "2.0", status=3)
    assert report["patches"][0]["outcome"] == "fixed_upstream"


def test_a_vendors_own_builds_need_no_index(project):
    old, new = (project.release(version, CORE) for version in ("1.0+chip.4", "1.2+chip.5"))
    project.server.files.clear()
    spec = project.patch(BIGGER, head='local = "chip.4"')
    project.patch(BINARY, name="other", head='local = "gpu*"')
    assert "--base-from" in project.json("rebase", "acme", "--from", new, status=2)["error"]["hint"]
    report = project.json("rebase", "acme", "--from", new, "--base-from", old)
    assert list(report["left_alone"]) == ["other"]
    assert project.spec() == spec.replace('"==1.0"', '["==1.0", "==1.2"]').replace(
        "chip.4", "chip*"
    )


def test_drop_older_leaves_only_what_the_new_release_needs(project):
    project.releases(CORE, CORE.replace("return 1", "return 2").replace('"acme"', '"a"'))
    project.patch(edit("replace", match='"acme"', code='"a"'), name="first")
    project.write("first_check.py", "")
    expected = project.patch(BINARY, versions="==2.0")
    project.patch(BINARY, BIGGER, head='depends_on = ["first"]\n')
    project.rebase("--drop-older")
    assert sorted(project.folder()) == ["fix.toml", "vendor.toml"]
    assert project.spec() == expected
    with pytest.raises(NothingToFixError):
        project.files("1.0")


def test_a_failing_check_is_reported_after_the_specs_are_written(project):
    project.releases(CORE, CORE + "\n\nsize = lambda: 1\n")
    project.patch(BIGGER)
    project.write(
        "fix_check.py", "def test_it():\n    from acme import core\n    assert core.size() == 2\n"
    )
    report = project.rebase(status=1)
    assert report["error"]["kind"] == "check_failed"
    assert report["written"] == ["vendor_specs/acme/fix.toml"]


LOADER = CORE.partition("\n\n\ndef size")[0] + "\n"
REST = CORE.removeprefix(LOADER).lstrip()


@pytest.mark.parametrize(
    ("core", "files", "old_name", "both_names"),
    [
        (CORE.replace("def load", "def read"), {}, '"load"', '["load", "read"]'),
        (REST, {"acme/io.py": LOADER}, '"acme/core.py"', '["acme/core.py", "acme/io.py"]'),
    ],
)
def test_a_followed_edit_gets_the_new_name_beside_the_old(
    project, core, files, old_name, both_names
):
    project.release("1.0", CORE)
    project.release("2.0", core, files)
    spec = project.patch(BINARY, versions=">=1")
    before = project.files("1.0")
    assert project.results() == ["followed"]
    assert project.spec() == spec.replace(old_name, both_names)
    assert project.files("1.0") == before
    project.rebase("--drop-older")
    new_name = both_names.rpartition(" ")[2].rstrip("]")
    assert project.spec() == spec.replace(old_name, new_name).replace(">=1", ">=2.0")


def test_the_audit_runs_or_asks_for_its_dependencies(project):
    project.releases(CORE, CORE, CORE)
    project.patch(BIGGER)
    audit = '[[audit.against]]\nversions = "<3"\npackages = []\n'
    project.write("vendor.toml", f'format = 2\npackage = "acme"\n{audit}')
    assert project.rebase()["audit"]["findings"] == []
    report = project.rebase(to="3.0")
    assert report["audit"] is None
    assert "[[audit.against]]" in report["todo"][-1]


def test_a_release_that_no_patch_changes_is_not_audited(project):
    project.releases("a = 1\n", "a = 2\n")
    project.patch(edit("replace", match="a = 1", code="a = 2"))
    project.write("vendor.toml", 'format = 2\npackage = "acme"\n[audit]\n')
    report = project.rebase()
    assert report["audit"] is None
    assert report["todo"] == ["No patch is left for 2.0: install that release as it is."]


def test_a_template_need_not_compile(project):
    project.releases("a = 1\n\n\nb = {{% b %}}\n", "a = 1\n\n\nb = {{% c %}}\n")
    change = edit("replace_text", match="a = 1", code="a = 2")
    project.patch(change, head='not_python = ["acme/core.py"]\n')
    assert project.results() == ["carried"]


def test_an_edit_of_a_renamed_file_is_reported_once_under_the_new_name(project):
    project.release("1.0", CORE, {"acme/old.py": CORE})
    project.release("2.0", CORE, {"acme/new.py": CORE.replace("return 1", "return 2")})
    project.patch(edit("replace", file="acme/old.py", match="return 1", code="return 2"))
    assert project.rebase()["edits"] == [
        {"patch": "fix", "file": "acme/new.py", "result": "absorbed"}
    ]


@pytest.mark.parametrize(
    ("limit", "complaint"), [("<0.1", "change the result on 1.0"), ("<9", "no edits were found")]
)
def test_specs_that_cannot_be_proven_are_not_written(project, monkeypatch, limit, complaint):
    monkeypatch.setattr("wheelmend.rebasing.ranges.Limits.excluding", lambda *_: limit)
    project.releases(CORE, CORE.replace("return 1", "return 2") + "\n\ndef one():\n    return 1\n")
    spec = project.patch(edit("replace", match="return 1", code="return 2"), BINARY)
    assert complaint in project.rebase(status=1)["error"]["what"]
    assert project.spec() == spec


def test_a_constant_that_moved_is_followed_and_can_be_amended_for_both_releases(project):
    project.release("1.0", CORE + "TIMEOUT = 30\n")
    project.release("2.0", CORE, {"acme/util.py": "TIMEOUT = 30\n"})
    project.patch(edit("replace", match="TIMEOUT = 30", code="TIMEOUT = 60"))
    assert project.rebase()["edits"] == [
        {"patch": "fix", "file": "acme/util.py", "result": "followed"}
    ]
    project.json("unpack", "acme", "--version", "2.0", "--through", "fix", "--out", "work")
    (project.root / "work/acme/util.py").write_text("TIMEOUT = 90\n")
    project.json("capture", "acme", "fix", "--edited", "work", "--amend")
    assert "TIMEOUT = 90" in project.core("1.0")


def test_a_match_that_a_resolution_leaves_out_is_listed_for_review(project):
    added = "\n\ndef h(g):\n    return g(2)\n"
    project.releases("def f(g):\n    return g(1)\n", f"def f(g):\n    return g(1, t=9)\n{added}")
    project.patch(edit("replace", match="g($A)", code="g($A, t=5)", count="all"))
    project.rebase(status=1)
    (project.work / "acme/core.py").write_text(f"def f(g):\n    return g(1, t=5)\n{added}")
    assert "leaves unchanged" in project.resume()["review"][0]["reason"]


def test_only_the_edit_that_no_longer_fits_a_function_gets_a_successor(project):
    project.releases(CORE, CORE.replace("open(path)", "open(str(path))"))
    stripped = edit("replace", scope="load", match="return data", code="return data.strip()")
    project.patch(BINARY, stripped)
    assert project.results() == ["merged", "carried"]
    assert project.spec().count("data.strip()") == 1


def test_an_edit_that_upstream_made_is_absorbed_beside_one_that_is_merged(project):
    upstream = CORE.replace("open(path)", "open(str(path))").replace("n data", "n data.strip()")
    project.releases(CORE, upstream)
    stripped = edit("replace", scope="load", match="return data", code="return data.strip()")
    project.patch(BINARY, stripped)
    assert project.results() == ["merged", "absorbed"]


def test_a_base_that_does_not_fit_is_reported_without_the_advice_to_rebase(project):
    project.releases(CORE.replace("return 1", "return 5"), CORE)
    project.patch(BIGGER)
    assert project.rebase("--base", "1.0", status=1)["error"]["command"] is None
