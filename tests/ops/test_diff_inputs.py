"""Diffs as people have them: from other programs, edited by hand, or damaged on the way."""

import quopri

import pytest

from tests.support.specs import as_files, edit, run
from wheelmend.errors import SpecError
from wheelmend.formats.diffs.mailbox import split_mailbox
from wheelmend.formats.diffs.model import blob_id

OLD = "one\ntwo = 2\nthree\nfour\nfive\n"
NEW = OLD.replace("2", "22")
HUNK = "@@ -1,3 +1,3 @@\n one\n-two = 2\n+two = 22\n three\n"
DIFF = "--- a/f.txt\n+++ b/f.txt\n" + HUNK
GIT_DIFF = "diff --git a/f.txt b/f.txt\n" + DIFF
CREATE = "--- /dev/null\n+++ b/g.txt\n@@ -0,0 +1,2 @@\n+a\n+b\n"
COPY = "diff --git a/f.txt b/g.txt\nsimilarity index 100%\ncopy from f.txt\ncopy to g.txt\n"
BINARY = "diff --git a/docs/a.png b/docs/a.png\nindex 1111111..2222222\nGIT binary patch\n"
LINK = "diff --git a/docs/l b/docs/l\nnew file mode 120000\n" + CREATE.replace("g.txt", "docs/l")


def apply_diff(diff, files=OLD, **keys):
    files = {"f.txt": files} if isinstance(files, str) else files
    return run(files, edit("apply_diff", source="d.patch", **keys), payloads={"d.patch": diff})


def dated(old, new, hunk=HUNK):
    return f"--- a/f.txt{old}\n+++ b/f.txt{new}\n{hunk}"


def mail(subject, diff, *, message="", header=""):
    return (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nSubject: [PATCH 1/2] {subject}\n{header}\n"
        f"{message}---\n f.txt | 2 +-\n\n{diff}-- \n2.39.5\n\n"
    )


@pytest.mark.parametrize(
    "diff",
    [
        dated(" 2026-01-05 10:00:00.000000000 +0000", "    2026-01-06 10:00:00"),
        dated("  Mon Jan  5 10:00:00 2026", "  Tue Jan  6 10:00:00 2026"),
        dated("\t1970-01-01 00:00:00 +0000", "\t1970-01-01 00:00:00 +0000"),
        "Index: f.txt\n=====\n" + dated("\t(revision 3)", "\t(working copy)"),
        dated("", "", "@@ -1,4 +1,4 @@\n one\n-two = 2\n+two = 22\n three\n four\n"),
        DIFF.removesuffix("\n"),
        DIFF.replace("\n", "\r\n"),
        DIFF + " four\n\n\n",
        f"```diff\n{DIFF}```\n",
        DIFF + "Only in b: __pycache__\nOnly in b: f.txt.orig\n",
        GIT_DIFF + "diff --git a/f.txt b/f.txt\nold mode 100755\nnew mode 100644\n",
        mail("Fix", GIT_DIFF, message="--- before\nslow\n---\nOnly in CI: fast\n"),
        mail(
            "Fix",
            quopri.encodestring(GIT_DIFF.encode()).decode(),
            header="Content-Transfer-Encoding: quoted-printable\n",
        ),
    ],
)
def test_an_ordinary_diff_applies(diff):
    assert apply_diff(diff)[1] == as_files({"f.txt": NEW})


def test_context_may_be_shorter_below_than_above():
    diff = dated("", "", "@@ -1,4 +1,4 @@\n one\n two = 2\n-three\n+3\n four\n")
    assert apply_diff(diff)[1] == as_files({"f.txt": OLD.replace("three", "3")})


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("1970-01-01 08:00:00.000000000 +0800", {}),
        ("Thu Jan  1 01:00:00 1970", {}),
        ("Wed Dec 31 16:00:00 1969", {}),
        ("1970-01-01 00:00:01.000000000 +0000", {"f.txt": b""}),
    ],
)
def test_the_epoch_marks_a_deleted_file(date, expected):
    assert apply_diff(dated("", f"\t{date}", "@@ -1 +0,0 @@\n-x\n"), "x\n")[1] == expected


def test_a_copy_is_made_of_the_file_before_its_own_commit():
    assert apply_diff(GIT_DIFF + COPY)[1] == as_files({"f.txt": NEW, "g.txt": OLD})
    series = mail("Edit", GIT_DIFF) + mail("Copy", COPY)
    assert apply_diff(series)[1] == as_files({"f.txt": NEW, "g.txt": NEW})


def test_line_endings_change_only_where_the_diff_says_so():
    crlf_file = CREATE.replace("+a\n+b\n", "+a\r\n+b\r\n")
    assert apply_diff(crlf_file, {})[1] == {"g.txt": b"a\r\nb\r\n"}
    to_crlf = dated("", "", "@@ -1 +1 @@\n-x\n+x\r\n")
    assert apply_diff(to_crlf, "x\n")[1] == {"f.txt": b"x\r\n"}
    windows = OLD.replace("\n", "\r\n")
    assert apply_diff(DIFF, windows)[1] == as_files({"f.txt": NEW.replace("\n", "\r\n")})


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (BINARY, "binary file, `b/docs/a.png`"),
        ("Binary files a/docs/a.png and b/docs/a.png differ\n", "binary file"),
        (LINK, "symbolic link"),
        ("Only in b/docs: new.md\n", "`b/docs/new.md` is only on one side"),
        ("Only in b: docs\n", "`b/docs` is only on one side"),
    ],
)
def test_what_cannot_be_applied_is_an_error_unless_it_is_excluded(other, message):
    with pytest.raises(SpecError, match=message):
        apply_diff(DIFF + other)
    assert apply_diff(DIFF + other, exclude=["docs/**"])[1] == as_files({"f.txt": NEW})


def test_a_file_above_the_stripped_folders_can_be_excluded():
    diff = DIFF.replace("f.txt", "README.md") + DIFF.replace("f.txt", "python/f.txt")
    with pytest.raises(SpecError, match="leaves nothing of `a/README"):
        apply_diff(diff, strip=2)
    assert apply_diff(diff, strip=2, exclude=["README.md"])[1] == as_files({"f.txt": NEW})


def each_line(form):
    return "".join(form.format(line) + "\n" for line in DIFF.splitlines())


@pytest.mark.parametrize(
    ("diff", "message"),
    [
        (CREATE + "+c\n", r"more lines than its `@@` line counts \(line 6"),
        (DIFF + " four\n\n-five\n", r"more lines than its `@@` line counts \(line 10"),
        (DIFF.replace("-1,3", "-1,1"), "more lines than"),
        (mail("Fix", CREATE + "+c\n"), r"\(line 12"),
        (DIFF.replace(" three\n", ""), "trimmed blank lines"),
        (DIFF.replace("+two = 22", "+two =\n22"), "a line was wrapped"),
        (DIFF.replace("22", "2"), "changes nothing"),
        (DIFF.encode("utf-16"), "UTF-16"),
        (each_line("\x1b[1m{}\x1b[m"), "colour codes"),
        (each_line("    {}"), "indented"),
        (each_line("> {}"), "quoted"),
        ("diff --git a/f.txt b/f.txt\n" + each_line("    {}"), r"indented or quoted \(line 2"),
        (DIFF.replace("\n ", "\n\xa0"), r"no-break space .*\(line 4"),
        (DIFF.replace(" ", "\xa0"), "no-break space"),
        (DIFF + HUNK.replace(" ", "\xa0"), r"no-break space .*\(line 8"),
        (GIT_DIFF.replace("---", "new\xa0mode\xa0100755\n---"), r"no-break space .*\(line 2"),
        (GIT_DIFF.replace("\n", "\r"), "carriage returns"),
        (DIFF + "text\n" + HUNK, "does not follow a file's"),
        (DIFF + "@@ -4 +4\n-four\n+4\n", "`@@` line is damaged"),
        (DIFF + "diff --git a/g b/g\nindex 1111111..2222222 100644\n", "lines are missing"),
        (DIFF + "diff --cc g\n", "combined diff"),
        ("*** a/f\n--- b/f\n***************\n*** 1,3 ****\n", "context diff"),
        ("2c2\n< two\n---\n> 2\n", "without `-u`"),
        ("<!DOCTYPE html>\n", "web page"),
    ],
)
def test_a_damaged_diff_is_refused_with_the_cause(diff, message):
    with pytest.raises(SpecError, match=message):
        apply_diff(diff)


@pytest.mark.parametrize(
    ("source", "diff", "cause"),
    [
        (OLD.replace("one", "one  "), DIFF, "spaces at the end of a line"),
        (OLD, DIFF.replace(" = ", "\xa0= "), "no-break spaces"),
        (OLD.replace(" = ", "\t= "), DIFF, "tabs and spaces"),
        (OLD.replace("one", "oné"), DIFF.replace("one", "oné").encode("cp1252"), "the encoding"),
    ],
)
def test_an_invisible_difference_is_named(source, diff, cause):
    result, _ = apply_diff(diff, source)
    assert f"line 3 of the diff does not match: it differs only in {cause}" in str(
        result.problems[0]
    )


def classes(**values):
    return "".join(f"class {name}:\n  a\n  {value}\n  b\n" for name, value in values.items())


def twin_diff(*, heading="", made_from=None):
    header = ""
    if made_from:
        header = f"diff --git a/f.txt b/f.txt\nindex {blob_id(made_from.encode())[:7]}..1111111\n"
    return header + dated("", "", f"@@ -2,3 +2,3 @@ {heading}\n   a\n-  1\n+  2\n   b\n")


@pytest.mark.parametrize(
    ("source", "diff"),
    [
        (classes(A=1, B=1), twin_diff(heading="class B:")),
        (classes(A=2, B=1), twin_diff(heading="class B:")),
        (classes(A=1, B=3), twin_diff(heading="class B:")),
        (classes(Base=1, B=1), twin_diff(heading="class B:")),
        (classes(A=1, B=1), twin_diff(made_from=classes(B=1))),
    ],
)
def test_a_twin_that_took_the_line_number_is_left_alone(source, diff):
    assert apply_diff(diff, source)[0].outcome == "failed"


def test_a_heading_chooses_between_twins_in_another_release():
    diff = twin_diff(heading="class A:", made_from=classes(A=1))
    assert apply_diff(diff, classes(A=1, B=1))[1] == as_files({"f.txt": classes(A=2, B=1)})


def test_a_mailbox_splits_into_commits():
    first = mail("Read\n =?UTF-8?q?caf=C3=A9?=", GIT_DIFF, message="Why.\n---\nMore.\n")
    commits = split_mailbox((mail("Cover", "") + first + mail("Copy", COPY)).encode())
    assert [(it.subject, it.message, it.has_diff) for it in commits] == [
        ("Cover", "", False),
        ("Read café", "Why.\n---\nMore.", True),
        ("Copy", "", True),
    ]
    assert apply_diff(commits[1].body.lstrip())[1] == as_files({"f.txt": NEW})


@pytest.mark.parametrize(("added", "fails"), [("+two = 22\n", False), ("+two =\xa022\n", True)])
def test_gits_ids_reveal_an_altered_line(added, fails):
    index = f"index {blob_id(OLD.encode())}..{blob_id(NEW.encode())}\n--- "
    result, _ = apply_diff(GIT_DIFF.replace("--- ", index).replace("+two = 22\n", added))
    assert any("changed after git wrote it" in problem.what for problem in result.problems) == fails
