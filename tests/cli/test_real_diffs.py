"""Diffs as teams have them: in any layout, as mail, with files that no wheel holds, or stale."""

import bz2
import gzip
import quopri
from email.message import EmailMessage
from pathlib import Path

import pytest

from tests.cli.test_capture import refuse, succeed
from tests.cli.test_series import IMPORT, diff, spec
from tests.support.checkouts import PROJECT, write_files
from tests.support.wheels import wheel_files

OLD = "def size():\n    base = 1\n    return base\n\n\ndef name():\n    return 'old'\n"
NEW = OLD.replace("base = 1", "base = 2")
DEBUG = OLD.replace("    return 'old'", "    print()\n    return 'old'")
FILES = {"acme/__init__.py": "", "acme/core.py": OLD, "acme/other.py": "x = 1\n"}
STATISTICS = "---\n acme/core.py | 2 +-\n 1 file changed, 1 insertion(+)\n\n"


def changed(path="acme/core.py", old=OLD, new=NEW):
    return f"diff --git a/{path} b/{path}\n{diff(old, new, path)}"


def added(path, line="y = 1"):
    header = f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
    return f"{header}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n"


def renamed(old, new):
    return (
        f"diff --git a/{old} b/{new}\nsimilarity index 100%\nrename from {old}\nrename to {new}\n"
    )


def mail(body, subject="[PATCH] Raise it"):
    start = "From 1 Mon Sep 17 00:00:00 2001\nFrom: A <a@example.invalid>\n"
    return f"{start}Subject: {subject}\n\n{body}"


def saved(*diffs):
    paths = [f"fix{number}.patch" for number in range(len(diffs))]
    for path, content in zip(paths, diffs, strict=True):
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return paths


def changes(project, *options):
    """What the built wheel has in place of `FILES`. None is a deleted file."""
    wheel = wheel_files(project.json("build", "acme", *options)["wheel"])
    files = {path: data.decode() for path, data in wheel.items() if ".dist-info/" not in path}
    return {
        path: files.get(path) for path in {*FILES, *files} if files.get(path) != FILES.get(path)
    }


@pytest.fixture
def acme(project):
    project.release("1.0", files=FILES)
    return project


FIXED = {"acme/core.py": NEW}
PLACED = {
    "a new subpackage under src": ([added("src/acme/npu/ops.py")], {"acme/npu/ops.py": "y = 1\n"}),
    "a new subpackage in an environment": (
        [added("home/test/venv/lib/python3.11/site-packages/acme/npu/ops.py")],
        {"acme/npu/ops.py": "y = 1\n"},
    ),
    "an odd root that a later diff proves": (
        [added("client/acme/new.py"), changed("client/acme/core.py")],
        FIXED | {"acme/new.py": "y = 1\n"},
    ),
    "tests that mirror the package": ([changed(), added("tests/acme/test_core.py")], FIXED),
    "a changed test with a name that the wheel has": (
        [changed("tests/acme/other.py", "x = 1\n", "x = 2\n"), changed()],
        FIXED,
    ),
    "tests in the package that are not shipped": ([changed() + added("acme/tests/a.py")], FIXED),
    "docs and CI": (
        [
            changed()
            + added("docs/conf.py")
            + added(".github/workflows/ci.yml")
            + changed("README.md")
        ],
        FIXED,
    ),
    "sides with other names": (
        [
            changed()
            .partition("\n")[2]
            .replace("a/acme", "acme-1.0.orig/acme")
            .replace("b/", "acme-1.0/")
        ],
        FIXED,
    ),
    "no sides, beside git's": (
        [diff(OLD, NEW).replace(" a/", " ").replace(" b/", " "), added("acme/new.py")],
        FIXED | {"acme/new.py": "y = 1\n"},
    ),
    "absolute paths": ([diff(OLD, NEW).replace(" a/", " /opt/").replace(" b/", " /opt/")], FIXED),
    "made in the package": (
        [changed("core.py") + added("new.py")],
        FIXED | {"acme/new.py": "y = 1\n"},
    ),
    "renames that swap": (
        [renamed("acme/core.py", "acme/other.py") + renamed("acme/other.py", "acme/core.py")],
        {"acme/core.py": "x = 1\n", "acme/other.py": OLD},
    ),
    "renames that chain": (
        [renamed("acme/core.py", "acme/other.py") + renamed("acme/other.py", "acme/last.py")],
        {"acme/core.py": None, "acme/other.py": OLD, "acme/last.py": "x = 1\n"},
    ),
    "a rename, and a new file with the old name": (
        [added("acme/other.py") + renamed("acme/other.py", "acme/last.py")],
        {"acme/other.py": "y = 1\n", "acme/last.py": "x = 1\n"},
    ),
}


@pytest.mark.parametrize(("diffs", "expected"), PLACED.values(), ids=PLACED)
def test_each_file_lands_in_its_place(acme, diffs, expected):
    succeed(acme, *IMPORT, *saved(*diffs))
    assert changes(acme) == expected


def test_a_string_may_gain_a_second_part(project):
    old, new = 'raise OSError("No room. ")\n', 'raise OSError("No room. " "Free some.")\n'
    project.release("1.0", files=FILES | {"acme/core.py": old})
    succeed(project, *IMPORT, *saved(changed(old=old, new=new)))
    assert changes(project) == {"acme/core.py": new}


def test_capture_takes_a_file_that_is_included_by_its_path_in_the_repository(acme):
    paths = saved(changed("src/acme/core.py") + added("src/acme/.flags"))
    succeed(acme, "capture", "acme", "fix", "--version=1.0", "--diff", *paths, "--include=src/**")
    assert changes(acme) == FIXED | {"acme/.flags": "y = 1\n"}


def test_each_package_of_a_wheel_may_have_its_own_root(project):
    project.release("1.0", files=FILES | {"tool/run.py": OLD})
    succeed(project, *IMPORT, *saved(changed("python/acme/core.py") + changed("lib/tool/run.py")))
    assert changes(project) == FIXED | {"tool/run.py": NEW}


def test_a_diff_with_tests_alone_gives_no_patch(acme):
    assert "none of the files" in refuse(acme, *IMPORT, *saved(added("tests/acme/a.py")), status=1)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (added("client/acme/new.py"), ["--prefix", "client/acme"], {"acme/new.py": "y = 1\n"}),
        (
            changed("v1/acme/core.py", new=DEBUG) + changed("v2/acme/core.py"),
            ["--prefix", "v2", "--exclude", "v1"],
            FIXED,
        ),
    ],
    ids=["new files alone", "two copies"],
)
def test_an_unclear_place_needs_a_prefix(acme, text, options, expected):
    assert "--prefix" in refuse(acme, *IMPORT, *saved(text))
    succeed(acme, *IMPORT, *saved(text), *options)
    assert changes(acme) == expected


@pytest.mark.parametrize(
    "command",
    [IMPORT, ("capture", "acme", "fix", "--version", "1.0", "--diff")],
    ids=["import", "capture"],
)
@pytest.mark.parametrize(
    "path", ["csrc/k.cu", "acme/meson.build", "requirements/a.txt", "setup.py"]
)
def test_a_file_that_the_wheel_lacks_must_be_excluded(acme, command, path):
    arguments = (*command, *saved(changed() + changed(path)))
    assert f"--exclude {path}" in refuse(acme, *arguments)
    assert "an sdist" in refuse(acme, *arguments, "--include", path)
    assert list(acme.json(*arguments, "--exclude", path)["left_out"]) == [path]
    assert changes(acme) == FIXED


@pytest.mark.parametrize(
    "path", ["noxfile.py", "tools/gen.py", "acme/.env", "acme/k.cpp", "acme/a.save"]
)
@pytest.mark.parametrize("option", ["--include", "--exclude"])
def test_a_doubtful_new_file_waits_for_a_decision(acme, path, option):
    arguments = (*IMPORT, *saved(changed(), added(path)))
    assert path in refuse(acme, *arguments)
    succeed(acme, *arguments, option, path)
    assert changes(acme) == FIXED | ({path: "y = 1\n"} if option == "--include" else {})


def test_a_file_that_moves_out_of_the_package_is_not_skipped(acme):
    text = changed() + renamed("acme/other.py", "tests/other.py")
    assert "tests/other.py" in refuse(acme, *IMPORT, *saved(text))


def with_attachment():
    message = EmailMessage()
    message["Subject"] = "Raise it"
    message.set_content(f"I tried this first:\n{changed(new=DEBUG)}")
    message.add_attachment(changed().encode(), "text", "x-patch", filename="fix.patch")
    return message.as_bytes()


PATCH = mail(f"Why.\n{STATISTICS}{changed()}-- \n2.43.0\n\n")
MAILS = {
    "a diff in the message": PATCH.replace("Why.\n", f"To see it:\n\n{changed(new=DEBUG)}\nRun.\n"),
    "a diff that ends the message": PATCH.replace("Why.\n", changed(new=DEBUG)),
    "half a hunk in the message": PATCH.replace("Why.\n", "@@ -1,3 +1,3 @@\n-a\n"),
    "a line that starts with From": PATCH.replace("Why.\n", "From the logs:\nError: too small\n"),
    "a reply": PATCH + mail(f"Try:\n\n{changed(new=DEBUG)}", "Re: [PATCH] Raise it"),
    "a cover letter": mail(f"Interdiff:\n{changed(new=DEBUG)}", "[PATCH v2 0/1] All") + PATCH,
    "saved by a mail program": b"Received: by host\nSubject: =?UTF-8?q?[PATCH]_Raise_it?=\n"
    b"Content-Transfer-Encoding: quoted-printable\n\n" + quopri.encodestring(changed().encode()),
    "an attachment": with_attachment(),
    "CRLF": PATCH.replace("\n", "\r\n"),
    "gzip": gzip.compress(PATCH.encode()),
    "bzip2": bz2.compress(PATCH.encode()),
}


@pytest.mark.parametrize("content", MAILS.values(), ids=MAILS)
def test_only_a_mails_own_patch_is_applied(acme, content):
    succeed(acme, *IMPORT, *saved(content))
    assert (spec("fix0")["summary"], changes(acme)) == ("Raise it", FIXED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (mail(f"{changed(new=DEBUG)}\nshows it.\n\n{changed()}"), "part of the commit message"),
        (mail(changed(), "Re: [PATCH] Raise it"), "a reply"),
        (gzip.compress(PATCH.encode())[:-9], "cannot be decompressed"),
        (PATCH + PATCH.partition("\n")[2], "holds another"),
        (PATCH.replace("From 1", "From\xa01"), "`From` line is damaged"),
        (PATCH.replace("\n", "  \n"), "spaces at the end of a line"),
    ],
    ids=[
        "no statistics",
        "a reply alone",
        "a cut archive",
        "mails that ran together",
        "a no-break space",
        "padded lines",
    ],
)
def test_a_mail_without_a_certain_patch_is_refused(acme, content, message):
    status = 1 if "spaces" in message else 2
    assert message in refuse(acme, *IMPORT, *saved(content), status=status)


@pytest.mark.parametrize("options", ["-R", "-p1 -R", "-Rp 1"])
def test_a_series_may_reverse_a_compressed_diff(acme, options):
    text = changed(old=NEW, new=OLD) + added("acme/other.py", "x = 1")
    Path("undo.patch.gz").write_bytes(gzip.compress(text.encode()))
    Path("series").write_text(f"undo.patch.gz {options}\n")
    assert acme.json(*IMPORT, "series")["patches"][0]["id"] == "undo"
    assert changes(acme) == FIXED | {"acme/other.py": None}


def test_import_can_ignore_whitespace(acme):
    spaced = NEW.replace("'old'", "'old'  ")
    paths = saved(changed(new=spaced), changed("acme/other.py", "x = 1\n", "x  =  1\n"))
    assert list(acme.json(*IMPORT, *paths, "--ignore-whitespace")["skipped"]) == ["fix1.patch"]
    assert changes(acme) == FIXED


def test_a_later_diff_fits_the_whitespace_that_was_ignored(acme):
    spaced = NEW.replace("return base", "return base  ")
    last = spaced.replace("base = 2", "base = 3")
    succeed(
        acme,
        *IMPORT,
        *saved(changed(new=spaced), changed(old=spaced, new=last)),
        "--ignore-whitespace",
    )
    assert changes(acme) == {"acme/core.py": OLD.replace("base = 1", "base = 3")}


def test_an_undefined_name_needs_the_users_word_unless_a_later_diff_defines_it(acme):
    uses = OLD.replace("= 1", "= os.cpu_count()")
    assert "--allow-undefined os" in refuse(acme, *IMPORT, *saved(changed(new=uses)))
    succeed(acme, *IMPORT, *saved(changed(new=uses), changed(old=uses, new=f"import os\n{uses}")))
    assert "allow_undefined" not in spec("fix0")


def test_changes_to_a_projects_build_are_made_before_it(project):
    setup = "FILES['acme/built.txt'] = open('csrc/k.c').read() + open('acme/new.py').read()\n"
    files = FILES | {"setup.py": "pass\n", "csrc/k.c": "int old_kernel;\n"}
    files["pyproject.toml"] = (
        PROJECT["pyproject.toml"] + "[project]\nname = 'acme'\nversion = '1.0'\n"
    )
    write_files("checkout", PROJECT | files)
    paths = saved(
        changed("setup.py", "pass\n", setup.replace("FILES", "vars()['FILES']"))
        + added("acme/new.py")
        + changed(),
        changed("csrc/k.c", "int old_kernel;\n", "int new_kernel;\n") + added("tests/test_k.py"),
        changed("acme/other.py", "x = 1\n", "x = 2\n"),
    )
    source = ("--from", "checkout", "--no-isolation")
    succeed(project, "import", "ours", *paths, *source)
    Path("vendor_specs/ours").rename("vendor_specs/acme")
    early = [
        [edit["file"] for edit in spec(f"fix{n}")["edit"] if edit.get("before_build")]
        for n in range(3)
    ]
    assert early == [["acme/new.py", "setup.py"], ["csrc/k.c"], []]
    assert changes(project, *source) == FIXED | {
        "acme/new.py": "y = 1\n",
        "acme/other.py": "x = 2\n",
        "acme/built.txt": "int new_kernel;\ny = 1\n",
    }


KERNEL = changed("csrc/k.c", "int old_kernel;\n", "int new_kernel;\n")
CAPTURE = ("capture", "acme", "fix", "--from", "checkout", "--no-isolation", "--diff")


@pytest.fixture
def checkout(project):
    """A project whose build copies a C file into the wheel."""
    setup = "FILES['acme/built.txt'] = open('csrc/k.c').read()\n"
    about = PROJECT["pyproject.toml"] + "[project]\nname = 'acme'\nversion = '1.0'\n"
    files = {"setup.py": setup, "csrc/k.c": "int old_kernel;\n", "pyproject.toml": about}
    write_files("checkout", PROJECT | FILES | files)
    return project


def test_amend_and_force_never_lose_a_change_to_the_build(checkout):
    newer = changed("csrc/k.c", "int new_kernel;\n", "int newer_kernel;\n")
    both, kernel, other, undo = saved(
        KERNEL + changed(), newer, changed(new=DEBUG), changed(old=NEW, new=OLD)
    )
    succeed(checkout, *CAPTURE, both)
    assert "--amend cannot change csrc/k.c" in refuse(checkout, *CAPTURE, kernel, "--amend")
    assert "would drop" in refuse(checkout, *CAPTURE, other, "--force")
    succeed(checkout, *CAPTURE, undo, "--amend")
    assert [edit["file"] for edit in spec("fix")["edit"]] == ["csrc/k.c"]
    assert "has only `before_build` edits" in refuse(checkout, *CAPTURE, other, "--amend")


def test_a_change_to_the_build_alone_is_captured_beside_another_patch(checkout):
    python, kernel = saved(changed(), KERNEL)
    succeed(checkout, "capture", "acme", "other", *CAPTURE[3:], python)
    build = checkout.json(*CAPTURE, kernel)["build"]
    assert build == "wheelmend build acme --from checkout --no-isolation"
    assert changes(checkout, *CAPTURE[3:-1]) == FIXED | {"acme/built.txt": "int new_kernel;\n"}


def test_work_says_that_it_cannot_hold_a_change_to_the_build(checkout):
    (path,) = saved(changed("csrc/k.c", "int other_kernel;\n", "int new_kernel;\n"))
    result = checkout.run(*CAPTURE, path, "--work", "work")
    assert (result.exit_code, Path("work").exists()) == (1, False)
    assert "--work cannot hold" in result.stderr


STEPS = "".join(f"step_{number} = {number}\n" for number in range(30))
BETWEEN = STEPS.replace("= 21\n", "= 'moved on'\n")


def both_ends(text):
    return text.replace("step_2 = 2", "step_2 = -2").replace("step_20 = 20", "step_20 = -20")


@pytest.fixture
def stale(project):
    """Three diffs. One of the second's two hunks was made on a later commit."""
    project.release("1.0", files=FILES | {"acme/steps.py": STEPS})
    steps = changed("acme/steps.py", BETWEEN, both_ends(BETWEEN))
    return saved(
        changed(), steps + added("acme/new.py"), changed("acme/other.py", "x = 1\n", "x = 2\n")
    )


def test_a_misfit_names_its_hunks_and_the_release_that_it_fits(project, stale):
    project.release("0.9", files=FILES | {"acme/steps.py": ""})
    assert "fits no release" in project.json(*IMPORT, *stale, status=1)["error"]["hint"]
    project.release("1.1", files=FILES | {"acme/steps.py": BETWEEN})
    message = " ".join(refuse(project, *IMPORT, *stale, status=1).split())
    for words in ("fix1.patch", "acme/steps.py: the hunk at line 12", "--version 1.1", "--work"):
        assert words in message
    assert "line 4 " not in message


def test_a_misfit_is_finished_in_a_work_folder(project, stale):
    arguments = (*IMPORT, *stale, "--work", "work")
    assert "work/fix1" in refuse(project, *arguments, status=1)
    file = Path("work/fix1/acme/steps.py")
    above, rest = file.read_text().split("<<<<<<< ")
    below = rest.partition(">>>>>>> this release\n")[2]
    theirs = rest.partition("=======\n")[2].partition(">>>>>>>")[0]
    assert above + theirs + below == STEPS.replace("step_2 = 2", "step_2 = -2")
    assert "acme/steps.py:18" in refuse(project, *arguments, status=1)

    file.write_text(both_ends(STEPS))
    original = Path(stale[1]).read_text()
    Path(stale[1]).write_text(original + added("acme/more.py"))
    assert "made for another diff" in refuse(project, *arguments)
    Path(stale[1]).write_text(original)
    succeed(project, *arguments)
    assert changes(project) == FIXED | {
        "acme/steps.py": both_ends(STEPS),
        "acme/new.py": "y = 1\n",
        "acme/other.py": "x = 2\n",
    }


def test_a_change_to_a_missing_module_is_a_conflict(acme):
    arguments = ("capture", "acme", "fix", "--version", "1.0", "--work", "work", "--diff")
    paths = saved(changed() + changed("acme/gone.py"))
    assert "acme/gone.py: this release has no such file" in refuse(
        acme, *arguments, *paths, status=1
    )
    assert "acme/gone.py:1" in refuse(acme, *arguments, *paths, status=1)
    Path("work/fix/acme/gone.py").unlink()
    succeed(acme, *arguments, *paths)
    assert changes(acme) == FIXED
