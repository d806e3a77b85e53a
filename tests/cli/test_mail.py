"""`diff --mail` gives mails that the real `git am` applies."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.specs import edit, patch_toml
from wheelmend.formats.diffs.mailbox import split_mailbox

SUMMARY = "The limit is too small for 昆仑 cards, and the server stops at the second request."
TAGGED = "[Core][V1] Too small."
FILES = {"acme/core.py": b"LIMIT = 1\n", "acme/dos.py": b"A = 1\r\n", "acme/old.py": b"B = 1"}
REQUIREMENT = edit("add_requirement", requirement="numpy")


def git(*arguments, stdin=None):
    committer = {"GIT_COMMITTER_NAME": "CI", "GIT_COMMITTER_EMAIL": "ci@example.invalid"}
    command = ["git", "-C", "repository", *arguments]
    done = subprocess.run(command, input=stdin, env=os.environ | committer, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@pytest.fixture
def acme(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.root / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    project.release("1", files=FILES)
    others = patch_toml(
        REQUIREMENT,
        edit("replace", file="acme/dos.py", match="A = 1", code="A = 2"),
        edit("delete_file", file="acme/old.py"),
        edit("put_file", file="acme/run.sh", content="From here\n---\n", executable=True),
    )
    project.vendor(
        "default_version = '1'",
        limit=replacement("==1", summary=SUMMARY, keys="upstream = 'https://example.invalid/7'"),
        again=replacement("==1", "2", "3", keys="depends_on = ['limit']", summary=TAGGED),
        others=others,
    )
    return project


@pytest.mark.parametrize(("prefix", "folder"), [("", ""), ("./src/", "src"), ("src/acme", "src")])
def test_git_am_makes_a_commit_of_each_patch(acme, prefix, folder):
    top = Path("repository", folder)
    (top / "acme").mkdir(parents=True)
    for path, content in FILES.items():
        (top / path).write_bytes(content)
    Path("gitconfig").write_text("[user]\nname = Équipe, GPU\nemail = gpu@example.invalid\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    git("am", stdin=acme.run("diff", "acme", "--mail", "--prefix", prefix).stdout_bytes)

    assert git("log", "--format=%s").splitlines() == ["A fix.", TAGGED, SUMMARY, "Start"]
    first = git("show", "--format=%an <%ae>%n%b", "HEAD~2")
    assert first.startswith("Équipe, GPU <gpu@example.invalid>\nLink: https://example.invalid/7\n")
    assert "+LIMIT = 2" in first
    assert {path.name: path.read_bytes() for path in (top / "acme").iterdir()} == {
        "core.py": b"LIMIT = 3\n",
        "dos.py": b"A = 2\r\n",
        "run.sh": b"From here\n---\n",
    }
    assert os.access(top / "acme/run.sh", os.X_OK)


def test_a_summary_with_a_tag_is_read_back(acme):
    assert split_mailbox(acme.run("diff", "acme", "--mail").stdout_bytes)[1].subject == TAGGED


def test_metadata_is_left_out_and_named(acme):
    document = acme.json("diff", "acme", "--mail")
    assert document["left_out"] == {"others": ["acme-1.dist-info/METADATA"]}
    assert [mail["patch"] for mail in document["mails"]] == ["limit", "again", "others"]
    assert "acme-1.dist-info/METADATA" in acme.run("diff", "acme", "--mail").stderr


def test_without_git_settings_the_author_is_a_placeholder(acme):
    mailbox = acme.run("diff", "acme", "--mail", "--only", "limit").stdout_bytes
    assert b"From: Unknown author <unknown@example.invalid>\nDate: Sat, 01 Jan 2000" in mailbox
    assert b"\nSubject: [PATCH 1/1] The limit" in mailbox
    assert [commit.subject for commit in split_mailbox(mailbox)] == [SUMMARY]


def test_metadata_alone_gives_no_mail(acme):
    acme.vendor("default_version = '1'", others=patch_toml(REQUIREMENT))
    acme.json("diff", "acme", "--mail", "--only", "others", status=3)


@pytest.mark.parametrize(
    "options", [["--prefix", "src"], ["--mail", "--prefix", "../src"]], ids=str
)
def test_a_wrong_prefix(acme, options):
    assert "--prefix" in str(acme.json("diff", "acme", *options, status=2)["error"])


def test_two_patches_in_a_file_with_600_branches(project):
    branches = "".join(f"elif LIMIT == -{number}:\n    pass\n" for number in range(600))
    project.release("1", files={"acme/core.py": f"LIMIT = 1\nif LIMIT:\n    pass\n{branches}"})
    project.vendor(
        "default_version = '1'",
        limit=replacement("==1"),
        again=replacement("==1", "2", "3", keys="depends_on = ['limit']"),
    )
    mails = split_mailbox(project.run("diff", "acme", "--mail").stdout_bytes)
    assert [b"+LIMIT = 2" in mail.body for mail in mails] == [True, False]
    assert b"+LIMIT = 3" in mails[1].body
