"""A series of patches: `import`, `unpack --patched`, capture on top of others, and `--amend`."""

from difflib import unified_diff
from pathlib import Path

import pytest

from tests.cli.test_capture import refuse, succeed
from tests.support.wheels import wheel_files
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


def test_a_patch_depends_on_the_one_that_adds_what_it_imports(acme):
    Path("z.patch").write_text(diff("x = 1\n", "x = 1\ny = 2\n", "acme/other.py"))
    Path("a.patch").write_text(diff(CORE, f"from .other import y\n{CORE}"))
    succeed(acme, *IMPORT, "z.patch", "a.patch")
    assert spec("a")["depends_on"] == ["z"]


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


def test_amend_can_change_only_the_summary(patched):
    edits = spec("limit")["edit"]
    succeed(patched, "capture", "acme", "limit", "--edited", "work", "--amend", "--summary", "Low.")
    assert (spec("limit")["summary"], spec("limit")["edit"]) == ("Low.", edits)


def test_amend_says_when_a_name_need_not_be_allowed_any_more(patched):
    amend = ("capture", "acme", "limit", "--edited", "work", "--amend")
    change("return 20", "return os.cpu_count()")
    assert "no longer needs" not in succeed(patched, *amend).stderr
    change("LIMIT = 2", "import os\n\nLIMIT = 2")
    assert "no longer needs `os` in `allow_undefined`" in succeed(patched, *amend).stderr


def test_a_second_vendor_for_one_package_draws_a_warning(patched, monkeypatch):
    succeed(patched, "unpack", "acme", "--out", "plain")
    change("LIMIT = 1", "LIMIT = 7", "plain/acme/core.py")
    result = succeed(patched, "capture", "amce", "new", "--edited", "plain")
    assert "vendor_specs/acme fixes acme already" in result.stderr
    monkeypatch.chdir("plain")
    assert "the folder that holds ../vendor_specs" in refuse(patched, "build", "acme")
    result = succeed(patched, "capture", "acme", "new", "--edited", ".")
    assert "../vendor_specs/acme fixes acme already" in result.stderr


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
