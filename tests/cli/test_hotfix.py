"""`wheelmend hotfix`, on a stand-in engine's container."""

import hashlib
import json
import py_compile
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from tests.support.installs import FILES, SITE, files_below, unzip_into, write_files
from tests.support.projects import replacement
from tests.support.wheels import make_wheel, record_row, sha256_of
from wheelmend import InputError, hotfix, load_vendor, undo_hotfix
from wheelmend.hotfixing.writer import HotfixWriter
from wheelmend.sources.containers.engine import Container
from wheelmend.sources.containers.files import ContainerFileSystem

HOTFIX = ("hotfix", "acme", "--container", "app", "--site-dir", f"/{SITE}")
BACKUP = "var/lib/wheelmend/hotfix/acme.json"
RECORD = "acme-1.0.dist-info/RECORD"
ENTRY_POINTS = "[console_scripts]\nacme = acme.cli:main\n"
FIX = replacement("==1.0")


def patch(op, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f"summary = 'A fix.'\nversions = '==1.0'\n[[edit]]\nop = '{op}'\n{lines}"


@pytest.fixture
def root(engine):
    return engine.add("container", "app")


@pytest.fixture
def site(root, project):
    project.vendor(limit=FIX)
    return unzip_into(root / SITE, requires=["black"], entry_points=ENTRY_POINTS)


def limit_in(folder):
    """What a restarted service would see."""
    code = "import acme.core; print(acme.core.LIMIT)"
    return int(subprocess.check_output([sys.executable, "-SE", "-c", code], cwd=folder))


def refusal(project, site, *arguments, status=2):
    before = files_below(site)
    result = project.run(*HOTFIX, *arguments)
    assert result.exit_code == status, result.output
    assert files_below(site) == before
    return result.stderr


def test_a_patch_that_is_left_behind_stops_it(project, site):
    project.vendor(older=replacement("==0.9"))
    assert "wheelmend rebase acme --from container:app" in refusal(project, site, status=1)
    assert project.run(*HOTFIX, "--skip", "older").exit_code == 0


def test_apply_again_and_undo(project, root, site):
    core = site / "acme/core.py"
    core.chmod(0o640)
    (root / "uv-cache").hardlink_to(core)
    before = files_below(site)

    assert "Restart the service" in project.run(*HOTFIX).stdout
    after = files_below(site)
    assert {path for path in after if after[path] != before[path]} == {"acme/core.py", RECORD}
    assert after["acme/core.py"] == (b"LIMIT = 2\n", 0o100640)
    assert ",".join(record_row("acme/core.py", b"LIMIT = 2\n")) in (site / RECORD).read_text()
    assert (root / "uv-cache").read_text() == "LIMIT = 1\n"

    again = project.run(*HOTFIX)
    assert (again.exit_code, "already applied" in again.stdout) == (0, True)
    assert files_below(site) == after

    assert project.json(*HOTFIX, "--undo")["patches"] == ["limit"]
    assert files_below(site) == before
    assert "no hotfix to undo" in refusal(project, site, "--undo", status=3)


@pytest.mark.parametrize("mode", list(py_compile.PycInvalidationMode))
def test_stale_bytecode_never_wins(mode, project, site):
    py_compile.compile(site / "acme/core.py", invalidation_mode=mode)
    project.json(*HOTFIX)
    assert limit_in(site) == 2
    project.json(*HOTFIX, "--undo")
    assert limit_in(site) == 1


def test_undo_goes_back_past_every_hotfix(project, site):
    before = files_below(site)
    project.json(*HOTFIX)
    project.vendor(more=patch("insert", file="acme/core.py", at="end", code="MORE = 1"))
    outcomes = [row["outcome"] for row in project.json(*HOTFIX)["patches"]]
    assert outcomes == ["already_applied", "applied"]
    assert project.json(*HOTFIX, "--undo")["patches"] == ["limit", "more"]
    assert files_below(site) == before


def test_a_mended_wheel_takes_a_further_fix(project, root):
    project.vendor(limit=FIX)
    built = project.json("build", "acme", "--from", make_wheel(project.root, FILES))
    shutil.unpack_archive(built["wheel"], root / SITE, "zip")
    project.vendor(more=patch("insert", file="acme/core.py", at="end", code="MORE = 1"))
    outcomes = [row["outcome"] for row in project.json(*HOTFIX)["patches"]]
    assert outcomes == ["already_applied", "applied"]


def test_an_editable_install_is_fixed_in_its_checkout(project, root):
    project.vendor(limit=FIX)
    write_files(root / "app", FILES)
    unzip_into(root / SITE, {"__editable__.acme-1.0.pth": "/app\n"})
    assert project.json(*HOTFIX)["files"] == ["/app/acme/core.py"]
    assert limit_in(root / "app") == 2


def test_an_added_file_is_recorded_and_outlives_undo(project, site):
    folder = project.vendor(new=patch("put_file", file="acme/sub/new.py", source="files/n")).parent
    write_files(folder, {"files/n": "NEW = 1\n"})
    for _ in range(2):
        assert {row["outcome"] for row in project.json(*HOTFIX)["patches"]} == {"applied"}
        assert "acme/sub/new.py,sha256=" in (site / RECORD).read_text()
        undone = project.json(*HOTFIX, "--undo", status=1)
        assert undone["left_behind"] == [f"/{SITE}/acme/sub/new.py"]
        assert undone["error"]["command"].endswith(f"app rm /{SITE}/acme/sub/new.py")
        assert "new.py" not in (site / RECORD).read_text()
    assert "cannot remove" in refusal(project, site, "--undo", status=1)
    (site / "acme/sub/new.py").unlink()
    assert "no hotfix to undo" in refusal(project, site, "--undo", status=3)


def test_what_only_drops_metadata_is_left_for_the_wheel(project, site):
    project.vendor(
        black=patch("remove_requirement", name="black"),
        command=patch("remove_entry_point", group="console_scripts", name="acme"),
    )
    assert "copying cannot make" in refusal(project, site, "--skip", "limit")
    assert project.json(*HOTFIX)["left_out"] == ["black", "command"]
    assert limit_in(site) == 2


@pytest.mark.parametrize(
    ("hard", "why"),
    [
        (patch("delete_file", file="acme/__init__.py"), "cannot delete"),
        (patch("add_requirement", requirement="numpy"), "take an installer"),
        (patch("set_entry_point", group="console_scripts", name="b", value="a:b"), "generated"),
    ],
    ids=["deletion", "requirement", "command"],
)
def test_what_copying_cannot_do_is_refused_with_a_way_out(hard, why, project, root, site):
    project.vendor(hard=hard)
    message = refusal(project, site)
    assert all(part in message for part in (why, "--skip hard", "--from container:app"))
    assert not (root / BACKUP).exists()


def test_a_plugins_entry_point_can_be_copied(project, site):
    project.vendor(plugin=patch("set_entry_point", group="app.plugins", name="b", value="a:b"))
    project.json(*HOTFIX)
    assert "[app.plugins]" in (site / "acme-1.0.dist-info/entry_points.txt").read_text()


def test_a_failing_check_stops_it(project, site):
    check = "from acme import core\n\ndef test_limit():\n    assert core.LIMIT == 3\n"
    write_files(project.root / "vendor_specs/acme", {"limit_check.py": check})
    assert "limit_check.py" in refusal(project, site, status=1)
    assert project.json(*HOTFIX, "--no-test")["restart_needed"]


def test_patches_that_do_not_fit(project, site):
    assert "Did you mean `limit`?" in refusal(project, site, "--skip", "limt")
    project.vendor(limit=replacement("==2.0"))
    assert "no patch of acme is for" in refusal(project, site, status=3)
    project.vendor(limit=replacement("==1.0", match="7"))
    assert "does not fit" in refusal(project, site, status=1)


@pytest.mark.parametrize("site_dir", [(), HOTFIX[-2:]], ids=["searched", "named"])
@pytest.mark.parametrize(
    "config", [{"Env": ["PYTHONPATH=/vendor"]}, {"WorkingDir": "/vendor"}], ids=["path", "workdir"]
)
def test_a_shadowed_install_is_refused(project, engine, config, site_dir):
    project.vendor(limit=FIX)
    root = engine.add("container", "app", **config)
    unzip_into(root / SITE)
    write_files(root / "vendor", FILES)
    command = ("hotfix", "acme", "--container", "app", *site_dir)
    result = project.run(*command)
    assert (result.exit_code, "imported first\n  /vendor/acme" in result.stderr) == (2, True)
    assert project.json(*command, "--allow", "shadow")["files"]


@pytest.mark.parametrize("is_linked", [False, True], ids=["directly", "through a link"])
def test_a_mounted_package_is_refused(project, root, site, is_linked):
    mount = f"/{SITE}/acme"
    if is_linked:
        mount = "/data"
        (root / "usr").rename(root / "data")
        (root / "usr").symlink_to("data")
    description = [{"Id": "app", "Mounts": [{"Destination": mount}]}]
    write_files(root.parent, {"inspect.json": json.dumps(description)})
    assert "--allow mount" in refusal(project, site)
    assert project.json(*HOTFIX, "--allow", "mount")["files"]


@pytest.mark.parametrize(
    ("moment", "shell", "status", "message"),
    [
        ("before-write", 'case "$folder" in *-info) fail no space left;; esac', 2, "no space left"),
        (
            "after-write",
            'case "$folder" in */acme) rm after-write; : > "$folder/core.py";; esac',
            1,
            "reads back with another SHA-256",
        ),
    ],
    ids=["refused", "truncated"],
)
def test_a_failure_midway_restores(moment, shell, status, message, project, engine, site):
    engine.hook(moment, shell)
    said = refusal(project, site, status=status)
    assert message in said
    assert "has its original files" in said
    engine.hook(moment, ":")
    assert project.json(*HOTFIX)["files"]


def test_when_restoring_fails_too_undo_finishes_it(project, engine, site):
    before = files_below(site)
    engine.hook("after-write", 'case "$folder" in */acme) echo fail gone > before-write;; esac')
    assert "with `--undo` before" in project.run(*HOTFIX).stderr
    for moment in ("before-write", "after-write"):
        engine.hook(moment, ":")
    assert "was interrupted" in refusal(project, site)
    project.json(*HOTFIX, "--undo")
    assert files_below(site) == before


def test_undo_discards_no_later_edit(project, site):
    project.json(*HOTFIX)
    (site / "acme/core.py").write_text("LIMIT = 9\n")
    assert "changed since the hotfix" in refusal(project, site, "--undo")


@pytest.mark.parametrize(
    ("backup", "message"), [('{"format": 2}', "Upgrade wheelmend"), ('{"format', "is damaged")]
)
def test_an_unusable_backup(backup, message, project, root, site):
    write_files(root, {BACKUP: backup})
    assert message in refusal(project, site, "--undo")


def test_a_backup_in_format_1_stays_readable(project, root, site):
    original = {
        "content": "TElNSVQgPSAwCg==",
        "sha256": hashlib.sha256(b"LIMIT = 0\n").hexdigest(),
        "mode": 0o644,
        "owner": [0, 0],
        "mtime": 1700000000,
    }
    core = site / "acme/core.py"
    file = {"path": f"/{SITE}/acme/core.py", "sha256": sha256_of(core), "original": original}
    backup = {"format": 1, "package": "acme", "state": "applied", "patches": ["x"], "files": [file]}
    write_files(root, {BACKUP: json.dumps(backup)})
    project.json(*HOTFIX, "--undo")
    assert (core.read_text(), core.stat().st_mtime) == ("LIMIT = 0\n", 1700000000)


@pytest.mark.parametrize(
    ("changed", "status"),
    [
        (patch("replace", file="acme/core.py", match="LIMIT = 1", code="LIMIT = 3"), 1),
        (patch("insert", file="acme/core.py", at="end", code="MORE = 1"), 2),
        (patch("insert", file="acme/core.py", at="end", code="LIMIT = 2"), 2),
        (patch("remove_requirement", name="black"), 2),
    ],
    ids=["fails", "would stack", "looks applied", "left for the wheel"],
)
def test_a_changed_patch_says_to_undo_first(changed, status, project, site):
    project.json(*HOTFIX)
    project.vendor(limit=changed)
    assert "`--undo` first" in refusal(project, site, status=status)
    project.json(*HOTFIX, "--undo")
    project.vendor(more=patch("insert", file="acme/__init__.py", at="end", code="OTHER = 1"))
    assert project.json(*HOTFIX)["files"]


def test_a_new_comment_or_range_is_no_change(project, site):
    project.json(*HOTFIX)
    project.vendor(limit="# Why.\n" + replacement(">=1.0"))
    assert project.json(*HOTFIX)["files"] == []


def test_a_reinstalled_package_takes_the_hotfix_again(project, site):
    before = files_below(site)
    project.json(*HOTFIX)
    write_files(site, {path: content.decode() for path, (content, _) in before.items()})
    assert project.json(*HOTFIX)["files"]
    project.json(*HOTFIX, "--undo")
    assert files_below(site) == before


def test_an_edited_hotfix_never_becomes_the_original(project, site):
    project.json(*HOTFIX)
    (site / "acme/core.py").write_text("LIMIT = 2\nEDITED = 1\n")
    project.vendor(more=patch("insert", file="acme/core.py", at="end", code="MORE = 1"))
    assert "nothing proves" in refusal(project, site, status=1)
    assert "`--undo` will refuse" in project.run(*HOTFIX, "--skip", "limit").stderr
    assert "changed since the hotfix" in refusal(project, site, "--undo")


def map_owners(monkeypatch, mapping):
    """Change owners on the way in only. Returns the owners by path, as `cp` reports them."""
    owners = {}
    write, read = Container.write, ContainerFileSystem.file

    def mapped_write(container, folder, payloads):
        owners.update({payload.path: mapping(*payload.owner) for payload in payloads})
        write(container, folder, payloads)

    def mapped_read(fs, path):
        file = read(fs, path)
        return file and replace(file, owner=owners.get(path, (101_000, 100_050)))

    monkeypatch.setattr(Container, "write", mapped_write)
    monkeypatch.setattr(ContainerFileSystem, "file", mapped_read)
    return owners


def test_owners_survive_userns_remap(project, site, monkeypatch):
    owners = map_owners(monkeypatch, lambda user, group: (user + 100_000, group + 100_000))
    for arguments in (HOTFIX, (*HOTFIX, "--undo")):
        result = project.run(*arguments)
        assert (result.exit_code, "owner" in result.stderr) == (0, False)
        assert owners[f"/{SITE}/acme/core.py"] == (101_000, 100_050)


def test_a_change_of_owner_is_refused(project, site, monkeypatch):
    map_owners(monkeypatch, lambda _user, _group: (0, 0))
    assert "other owners" in refusal(project, site)


def interrupt(monkeypatch, owner, name, action):
    """Call `action` just before the next call of a method."""
    method = getattr(owner, name)

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(owner, name, method)
        action()
        return method(*args, **kwargs)

    monkeypatch.setattr(owner, name, interrupted)


def run_other(*, undo=False):
    vendor = load_vendor("acme")
    if undo:
        return undo_hotfix(vendor, "app")
    return hotfix(vendor, "app", site_dir=f"/{SITE}", skip=["limit"])


@pytest.fixture
def two_patches(project, site):
    project.vendor(more=patch("insert", file="acme/core.py", at="end", code="MORE = 1"))
    return files_below(site)


def test_a_hotfix_that_was_overtaken_is_refused(project, site, two_patches, monkeypatch):
    interrupt(monkeypatch, HotfixWriter, "locked", run_other)
    result = project.run(*HOTFIX, "--skip", "more")
    assert (result.exit_code, "meanwhile" in result.stderr) == (2, True)
    project.json(*HOTFIX)
    assert (site / "acme/core.py").read_text() == "LIMIT = 2\nMORE = 1\n"
    project.json(*HOTFIX, "--undo")
    assert files_below(site) == two_patches


def test_an_edit_during_the_checks_is_not_overwritten(project, site, monkeypatch):
    interrupt(monkeypatch, HotfixWriter, "locked", lambda: (site / "acme/core.py").write_text("#"))
    assert "meanwhile" in project.run(*HOTFIX).stderr
    assert (site / "acme/core.py").read_text() == "#"


@pytest.mark.parametrize("undo", [False, True], ids=["hotfix", "undo"])
def test_others_are_refused_while_one_writes(undo, project, two_patches, monkeypatch):
    if undo:
        run_other()

    def other_is_refused():
        with pytest.raises(InputError, match="is at work"):
            run_other(undo=undo)

    interrupt(monkeypatch, HotfixWriter, "apply", other_is_refused)
    assert project.json(*HOTFIX, "--skip", "more")["files"]


def test_a_killed_hotfix_leaves_no_lock(project, engine, site):
    before = files_below(site)
    engine.hook("after-write", 'case "$folder" in */acme) rm after-write; kill -9 $PPID;; esac')
    killed = subprocess.run([sys.executable, "-m", "wheelmend", *HOTFIX], check=False)
    assert (killed.returncode, (site / "acme/core.py").read_text()) == (-9, "LIMIT = 2\n")
    project.json(*HOTFIX, "--undo")
    assert files_below(site) == before


@pytest.mark.parametrize(("minutes", "status"), [(1, 2), (11, 0), (-600, 0)])
def test_another_machines_lock_ends_with_time(minutes, status, project, root, site):
    since = time.time() - minutes * 60
    claim = {"time": since, "token": "1", "host": "elsewhere", "pid_namespace": 0, "pid": 1}
    write_files(root, {"var/lib/wheelmend/hotfix/acme.locks/1": json.dumps(claim)})
    assert project.run(*HOTFIX).exit_code == status
