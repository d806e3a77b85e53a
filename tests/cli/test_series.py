"""A series of patches: `import`, `unpack --patched`, capture on top of others, and `--amend`."""

from difflib import unified_diff
from itertools import pairwise
from pathlib import Path

import pytest

from tests.cli.test_capture import refuse, succeed
from tests.support.projects import replacement
from tests.support.wheels import wheel_files
from wheelmend.planner.series import Series
from wheelmend.spec.toml import read_toml

CORE = "LIMIT = 1\n\n\ndef fetch(url):\n    return open(url)\n\n\ndef size():\n    return 10\n"
SECOND = CORE.replace("LIMIT = 1", "LIMIT = 2")
THIRD = CORE.replace("LIMIT = 1", "LIMIT = 3")
SPECS = Path("vendor_specs/acme")
IMPORT = ("import", "acme", "--version", "1.0")


def diff(old, new, path="acme/core.py"):
    lines = unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}")
    return "".join(lines)


def mail(subject, body):
    return f"From 1 Mon\nSubject: [PATCH] {subject}\n\n---\n{body}"


def built(project):
    return wheel_files(project.json("build", "acme")["wheel"])["acme/core.py"].decode()


def spec(patch_id):
    return read_toml((SPECS / f"{patch_id}.toml").read_bytes())


def change(old, new, path="work/acme/core.py"):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.fixture
def acme(project):
    project.release("1.0", CORE, {"acme/other.py": "x = 1\n"})
    return project


@pytest.fixture
def patched(acme):
    """A vendor whose patch `limit` has two edits, and a folder with it applied."""
    Path("limit.patch").write_text(diff(CORE, SECOND.replace("10", "20")))
    succeed(acme, *IMPORT, "limit.patch")
    succeed(acme, "unpack", "acme", "--patched", "--out", "work")
    return acme


def test_a_mailbox_becomes_a_series_with_only_the_dependencies_that_it_needs(acme):
    last = THIRD.replace("10", "20")
    commits = [
        mail("Raise the limit", diff(CORE, SECOND)),
        mail("Document it", diff("a\n", "b\n", "README.md")),
        mail("Again", diff(SECOND, THIRD)),
        mail("Double the size", diff(THIRD, last)),
    ]
    Path("all.mbox").write_text("".join(commits))
    report = acme.json(*IMPORT, "all.mbox")
    found = {patch["id"]: patch["depends_on"] for patch in report["patches"]}
    assert found == {"raise_the_limit": [], "again": ["raise_the_limit"], "double_the_size": []}
    assert list(report["skipped"]) == ["all.mbox, commit 2"]
    assert built(acme) == last


def test_a_quilt_series_is_imported_whole_or_not_at_all(acme):
    Path("quilt").mkdir()
    Path("quilt/series").write_text("# ours\nz.patch -p2  # first\n\nraise-it-again.diff\n")
    Path("quilt/z.patch").write_text(diff(CORE, SECOND, "src/acme/core.py"))
    Path("quilt/raise-it-again.diff").write_text(diff("other()\n", "more()\n"))
    assert "raise-it-again.diff" in refuse(acme, *IMPORT, "quilt", status=1)
    Path("quilt/raise-it-again.diff").write_text(diff(SECOND, THIRD))
    succeed(acme, *IMPORT, "quilt")
    assert spec("raise_it_again")["summary"] == "Raise it again."
    assert built(acme) == THIRD


@pytest.mark.parametrize(
    ("added", "use", "depends_on"),
    [
        pytest.param("y = 2", "from .other import y", ["z"], id="an import"),
        pytest.param("y = 2", "from acme.other import x", None, id="another name"),
        pytest.param("y = 2", "from json.other import y", None, id="another package"),
        pytest.param("def spin(): ...", "fetch('').spin()", ["z"], id="an attribute"),
        pytest.param("def f(speed): ...", "dict(speed=1)", ["z"], id="a keyword"),
        pytest.param("def size(): ...", "fetch('').size()", None, id="a word of upstream's"),
    ],
)
def test_a_patch_depends_on_the_one_that_adds_what_it_uses(acme, added, use, depends_on):
    Path("z.patch").write_text(diff("x = 1\n", f"x = 1\n{added}\n", "acme/other.py"))
    Path("a.patch").write_text(diff(CORE, f"{CORE}\n\n{use}\n"))
    succeed(acme, *IMPORT, "z.patch", "a.patch")
    assert spec("a").get("depends_on") == depends_on


def import_steps(project, **texts):
    """Release the first text, import a diff to each next one, and return each `depends_on`."""
    project.release("1.0", next(iter(texts.values())))
    for (_, old), (name, new) in pairwise(texts.items()):
        Path(f"{name}.patch").write_text(diff(old, new))
    report = project.json(*IMPORT, *(f"{name}.patch" for name in list(texts)[1:]))
    assert built(project) == list(texts.values())[-1]
    return {patch["id"]: patch["depends_on"] for patch in report["patches"]}


def test_a_patch_depends_on_each_one_whose_lines_it_changes_and_on_no_other(project):
    size = SECOND.replace("10", "20")
    fetch = size.replace("open(url)", "open(url, 'rb')")
    both = fetch.replace("LIMIT = 2", "LIMIT = 3").replace("20", "30")
    last = both.replace("LIMIT = 3", "LIMIT = 4")
    found = import_steps(project, old=CORE, e=SECOND, d=size, c=fetch, b=both, a=last)
    assert found == {"e": [], "d": [], "c": [], "b": ["e", "d"], "a": ["b"]}


def test_a_patch_depends_on_the_one_that_defines_its_name(project):
    defined = f"import os\n\n{CORE}"
    used = defined.replace("10", "os.cpu_count()")
    assert import_steps(project, old=CORE, a=defined, b=used) == {"a": [], "b": ["a"]}


def test_a_patch_that_would_land_elsewhere_on_its_own_has_a_dependency(project):
    text = "# a\n# limit is one\n# b\n# limit is none\n"
    moved = "# a\n# limit is five\n# b\n# limit is one\n"
    found = import_steps(project, old=text, a=moved, b=moved.replace("is one", "is two"))
    assert found == {"a": [], "b": ["a"]}


def test_a_patch_waits_for_an_earlier_one_that_it_would_break(project):
    old = "def run():\n    start()\n    stop()\n"
    edited = old.replace("stop()", "stop(1)")
    renamed = edited.replace("def run", "def go")
    assert import_steps(project, old=old, z=edited, a=renamed) == {"z": [], "a": ["z"]}


@pytest.mark.parametrize("line_of", [lambda n: n, lambda n: 0], ids=["own lines", "one line"])
def test_a_long_series_applies_each_patch_only_a_few_times(project, monkeypatch, line_of):
    lines = [f"limit_{n} = 0\n" for n in range(20)]
    texts = {"old": "".join(lines)}
    for n in range(20):
        lines[line_of(n)] = f"limit_{line_of(n)} = {n + 1}\n"
        texts[f"fix{n}"] = "".join(lines)
    calls, apply = [], Series.apply
    monkeypatch.setattr(Series, "apply", lambda *given: calls.append(1) or apply(*given))
    import_steps(project, **texts)
    assert len(calls) < 10 * 20


def test_two_patches_on_a_file_with_600_elifs_can_be_unpacked(project):
    branches = "".join(f"    elif x == {n}:\n        return {n}\n" for n in range(1, 601))
    old = f"{CORE}\n\ndef pick(x):\n    if not x:\n        return 0\n{branches}"
    project.release("1.0", old)
    last_branch = (
        replacement("==1.0").replace("LIMIT = 1", "x == 600").replace("LIMIT = 2", "x > 599")
    )
    project.vendor(first=last_branch, second=replacement("==1.0"))
    succeed(project, "unpack", "acme", "--version", "1.0", "--patched", "--out", "work")
    expected = old.replace("x == 600", "x > 599").replace("LIMIT = 1", "LIMIT = 2")
    assert Path("work/acme/core.py").read_text() == expected


def test_a_patched_folder_gives_only_what_is_new(patched):
    arguments = ("capture", "acme", "again", "--edited", "work")
    assert "but those of limit" in refuse(patched, *arguments, status=3)
    change("LIMIT = 2", "LIMIT = 3")
    report = patched.json(*arguments)
    assert (report["edits"], report["depends_on"]) == (1, ["limit"])
    assert built(patched) == THIRD.replace("10", "20")


def test_a_patch_that_changed_since_the_unpack_is_noticed(patched):
    change("20", "30", SPECS / "limit.toml")
    change("open(url)", "load(url)")
    assert "limit was changed" in refuse(patched, "capture", "acme", "new", "--edited", "work")


def test_amend_rewrites_only_the_touched_edit_and_can_be_repeated(patched):
    change("summary =", '# Why.\nstatus = "pending"\nsummary =', SPECS / "limit.toml")
    change("[[edit]]", "# Kept.\n[[edit]]", SPECS / "limit.toml")
    before = (SPECS / "limit.toml").read_text()
    for old, new in [("20", "30"), ("30", "40")]:
        change(old, new)
        succeed(patched, "capture", "acme", "limit", "--edited", "work", "--amend")
    assert (SPECS / "limit.toml").read_text() == before.replace("20", "40")
    assert built(patched) == SECOND.replace("10", "40")


def test_amend_is_refused_until_a_later_patch_is_adapted(patched):
    change("LIMIT = 2", "LIMIT = 3")
    succeed(patched, "capture", "acme", "again", "--edited", "work")
    unpacked = patched.json("unpack", "acme", "--through", "limit", "--out", "first")
    _, *amend = unpacked["capture"].split()
    change("LIMIT = 2", "LIMIT = 5", "first/acme/core.py")
    before = spec("limit")
    error = patched.json(*amend, status=1)["error"]
    assert ("code that again builds on" in error["hint"], error["command"]) == (True, None)
    assert spec("limit") == before

    change("LIMIT = 2", "LIMIT = 5", SPECS / "again.toml")
    succeed(patched, *amend)
    assert built(patched) == THIRD.replace("10", "20")


def test_amend_takes_a_diff_that_was_made_on_the_patched_files(patched):
    old = SECOND.replace("10", "20")
    Path("more.patch").write_text(diff(old, old.replace("20", "30")))
    succeed(patched, "capture", "acme", "limit", "--diff", "more.patch", "--amend")
    assert len(spec("limit")["edit"]) == 2
    assert built(patched) == SECOND.replace("10", "30")


def test_a_patched_folder_has_the_files_that_patches_add_and_not_those_they_delete(acme):
    succeed(acme, "unpack", "acme", "--version", "1.0", "--out", "plain")
    Path("plain/acme/other.py").rename("plain/acme/run.sh")
    Path("plain/acme/run.sh").chmod(0o755)
    succeed(acme, "capture", "acme", "moved", "--edited", "plain")
    succeed(acme, "unpack", "acme", "--patched", "--out", "work")
    assert not Path("work/acme/other.py").exists()
    assert Path("work/acme/run.sh").stat().st_mode & 0o100
    refuse(acme, "capture", "acme", "new", "--edited", "work", status=3)


def test_amend_can_change_only_the_summary(patched):
    edits = spec("limit")["edit"]
    succeed(patched, "capture", "acme", "limit", "--edited", "work", "--amend", "--summary", "Low.")
    assert (spec("limit")["summary"], spec("limit")["edit"]) == ("Low.", edits)


def test_amend_says_when_a_name_need_not_be_allowed_any_more(patched):
    amend = ("capture", "acme", "limit", "--edited", "work", "--amend")
    change("return 20", "return os.cpu_count()")
    assert "no longer needs" not in succeed(patched, *amend, "--allow-undefined=os").stderr
    change("LIMIT = 2", "import os\n\nLIMIT = 2")
    assert "no longer needs `os` in `allow_undefined`" in succeed(patched, *amend).stderr


def test_a_second_vendor_for_one_package_needs_the_package_named(patched, monkeypatch):
    succeed(patched, "unpack", "acme", "--out", "plain")
    change("LIMIT = 1", "LIMIT = 7", "plain/acme/core.py")
    mistyped = ("capture", "amce", "new", "--edited", "plain")
    assert "vendor_specs/acme fixes acme already" in refuse(patched, *mistyped)
    succeed(patched, *mistyped, "--package", "acme")
    monkeypatch.chdir("plain")
    assert "the folder that holds ../vendor_specs" in refuse(patched, "build", "acme")
    message = refuse(patched, "capture", "acme", "new", "--edited", ".")
    assert "--specs ../vendor_specs" in message


def test_force_says_what_the_header_loses(patched):
    change("summary =", 'status = "pending"\nsummary =', SPECS / "limit.toml")
    result = succeed(patched, "capture", "acme", "limit", "--edited", "work", "--force")
    assert '`status = "pending"`' in result.stderr
    assert len(spec("limit")["edit"]) == 2


def test_a_url_becomes_the_link_to_upstream(acme):
    Path("7.patch").write_text(mail("Raise the limit", diff(CORE, SECOND)))
    acme.server.add(Path("7.patch"))
    url = acme.server.file_url("7.patch")
    succeed(acme, *IMPORT, url.replace("://", "://me:secret@"))
    assert spec("raise_the_limit")["upstream"] == url


def test_a_cover_letter_among_the_files_is_passed_over(acme):
    Path("0000-cover-letter.patch").write_text(mail("Our fixes", " acme/core.py | 2 +-\n"))
    Path("0001-limit.patch").write_text(mail("Raise the limit", diff(CORE, SECOND)))
    succeed(acme, *IMPORT, "0000-cover-letter.patch", "0001-limit.patch")
    assert built(acme) == SECOND
