"""The whole `build` command under faults: no broken wheel appears, and no good one is lost."""

import random
import resource
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.support.index import basic
from tests.support.kills import run_until
from tests.support.projects import replacement
from tests.support.wheels import sha256_of, wheel_files

BUILD = ("build", "acme", "--version", "1", "--no-test")
COMMAND = (sys.executable, "-m", "wheelmend", *BUILD)
CACHE = Path("wheelmend-cache")
ESCAPE = "\x1b]0;title\x07\x9b2J\u202e"


@pytest.fixture
def upstream(project):
    project.vendor(limit=replacement("<9"))
    return project.release("1", files={"acme/kernels.so": random.Random(0).randbytes(300_000)})


def contents(folder="dist"):
    """Everything in a folder, hidden leftovers too."""
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def build(project, *options):
    result = project.run(*BUILD, *options)
    assert result.exit_code == 0, result.output
    return contents()


def put_file(file, source):
    edit = f"op = 'put_file'\nfile = '{file}'\nsource = '{source}'"
    return f"summary = 'Missing.'\nversions = '<9'\n[[edit]]\n{edit}"


def test_a_kill_at_any_moment_leaves_a_good_wheel_and_the_next_run_tidies_up(project, upstream):
    older = build(project)
    shutil.copytree("dist", "older")
    project.vendor("revision = 2")
    newer = build(project)
    good = {*older.items(), *newer.items()}
    for moment in count():
        shutil.rmtree(CACHE)
        shutil.rmtree("dist")
        shutil.copytree("older", "dist")
        if (status := run_until(moment, *BUILD)) != -signal.SIGKILL:
            break
        visible = {item for item in contents().items() if not item[0].startswith(".")}
        assert visible <= good, moment
        assert list(Path("dist").glob("*.whl")), moment
        assert build(project) == newer, moment
        assert not contents(CACHE / "partial"), moment
    assert (status, contents()) == (0, newer)
    assert moment > 20


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_the_download(project, upstream, number):
    project.server.fail("/files/", times=1, stall_after=100_000)
    with subprocess.Popen(
        COMMAND,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert project.server.stalled.wait(60)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert not list(Path().glob("dist/*"))
    build(project)
    assert not contents(CACHE / "partial")


def test_builds_at_once_share_one_output_folder_and_one_cache(project, upstream):
    project.server.fail("/files/", times=1, stall_after=100_000)
    processes = [subprocess.Popen(COMMAND) for _ in range(3)]
    assert project.server.stalled.wait(60)
    build(project)
    project.server.resume.set()
    assert [process.wait() for process in processes] == [0, 0, 0]
    build(project, "--out", "alone")
    assert contents() == contents("alone")
    assert not contents(CACHE / "partial")


def test_a_full_disk_keeps_the_earlier_wheel(project, upstream):
    before = build(project)
    project.vendor("revision = 2")
    result = subprocess.run(
        COMMAND,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (result.returncode, contents()) == (2, before)
    assert b"no room here" in result.stderr


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-10],
        lambda data: data[:45] + b"?" + data[46:],
        lambda data: data[:150_000] + b"?" + data[150_001:],
    ],
    ids=["empty", "cut", "in the patched file", "in a copied file"],
)
def test_a_corrupt_cache_is_healed(project, upstream, damage, pinned):
    if pinned:
        project.run("pin", "acme", "--version", "1")
    sound = build(project)
    shutil.rmtree("dist")
    for entry in filter(Path.is_file, CACHE.rglob("*")):
        entry.write_bytes(damage(entry.read_bytes()))
    assert build(project) == sound
    assert sha256_of(next(CACHE.rglob("*.whl"))) == sha256_of(upstream)


@pytest.mark.parametrize("status", [None, 401, 404, 500])
@pytest.mark.parametrize("by_url", [False, True])
def test_credentials_reach_no_message_and_no_file(project, upstream, monkeypatch, by_url, status):
    server = project.server
    server.login = ("deploy-bot", "s3cr3t-word")
    index = server.url_with(*server.login)
    monkeypatch.setenv("PIP_INDEX_URL", index)
    url = index.replace("/simple", f"/files/{upstream.name}?token=s3cr3t-token")
    if status:
        server.fail("/files/", status=status)
    result = project.run(*BUILD, "--json", *["--from", url] * by_url)
    assert result.exit_code == (2 if status else 0)
    written = [*filter(Path.is_file, [*CACHE.rglob("*"), *Path().glob("dist/*")])]
    texts = [result.output.encode(), *(path.read_bytes() for path in written)]
    texts += [text for path in Path().glob("dist/*.whl") for text in wheel_files(path).values()]
    for secret in ("deploy-bot", "s3cr3t", basic(*server.login).split()[1]):
        assert not any(secret.encode() in text for text in texts)


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("acme/new.txt", "../../private/key"),
        ("acme/new.txt", "{root}/private/key"),
        ("acme/new.txt", "file_link"),
        ("acme/new.txt", "folder_link/key"),
        ("acme/new", "folder_link"),
        ("../new.txt", "vendor.toml"),
        ("{root}/new.txt", "vendor.toml"),
    ],
)
def test_a_spec_stays_inside_its_folder_and_the_wheel(project, upstream, file, source):
    private = project.root / "private"
    private.mkdir()
    (private / "key").write_text("not for wheels")
    folder = project.vendor(new=put_file(file, source).format(root=project.root)).parent
    (folder / "file_link").symlink_to(private / "key")
    (folder / "folder_link").symlink_to(private)
    result = project.run(*BUILD)
    assert result.exit_code == 2
    assert "not for wheels" not in result.output
    assert not [*project.root.rglob("new.txt"), *Path().glob("dist/*")]


@pytest.mark.parametrize("output", [[], ["--markdown"], ["--json"]])
@pytest.mark.parametrize("value", ["1", f"'{ESCAPE}'"], ids=["fits", "fails"])
def test_escape_sequences_are_spelled_out(project, value, output):
    project.vendor(**{f"limit{ESCAPE}": replacement("<9", summary=ESCAPE)})
    project.release("1", f"LIMIT = {value}\n")
    result = project.run(*BUILD, *output)
    assert result.exit_code == (value != "1")
    assert "0;title" in result.output
    assert all(line.isprintable() for line in result.output.split("\n"))
