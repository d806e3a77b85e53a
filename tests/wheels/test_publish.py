import random
import shutil
import time
import zipfile

import pytest
from packaging.requirements import Requirement

from tests.support.wheels import make_wheel
from tests.wheels.mending import (
    FILES,
    Warnings,
    mend,
    names_in,
    python_output,
    staged,
    start_python,
)
from wheelmend.errors import InputError
from wheelmend.wheels.integrity import audit_wheel

OTHER_FIX = {"acme/core.py": b"state = 'better'\n"}


@pytest.fixture
def large(tmp_path):
    files = {f"acme/{n}.so": random.Random(n).randbytes(1 << 20) for n in range(4)}
    return make_wheel(tmp_path, FILES | files, compression=zipfile.ZIP_STORED)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_our_older_wheels_of_the_project_are_removed(tmp_path, upstream, out):
    older = mend(make_wheel(tmp_path, FILES, version="0.9"), out)
    mend(make_wheel(tmp_path, FILES, name="acme-kit"), out)
    shutil.copy(upstream, out)
    (out / "acme-0.1+mend.1.h00000000-py3-none-any.whl").write_text("not ours")
    (out / "notes.whl").write_text("")
    before, warnings = set(names_in(out)), Warnings()

    mended = mend(upstream, out, reporter=warnings)
    assert mended.removed == (older.path,)
    assert set(names_in(out)) == before - {older.path.name} | {mended.path.name}
    assert ["did not make it" in warning for warning in warnings.seen] == [True, True]
    assert mend(upstream, out).removed == ()


@pytest.mark.parametrize("keep_version", [False, True])
def test_another_platforms_wheel_stays(tmp_path, out, keep_version):
    x86, arm = (make_wheel(tmp_path, FILES, tag=f"py3-none-linux_{cpu}") for cpu in ("x86", "arm"))
    first, warnings = mend(x86, out, keep_version=keep_version), Warnings()
    second = mend(arm, out, keep_version=keep_version, reporter=warnings)
    assert second.removed == ()
    assert "another platform" in warnings.seen[0]
    assert mend(arm, out, OTHER_FIX, keep_version=keep_version).removed == (second.path,)
    assert first.path.exists()


def test_each_platforms_wheel_has_its_own_pin(tmp_path, out):
    versions = {}
    for cpu in ("x86_64", "aarch64"):
        upstream = make_wheel(tmp_path, FILES | {"acme/x.so": cpu}, tag=f"py3-none-linux_{cpu}")
        versions[cpu] = mend(upstream, out).version
    lines = (out / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line.partition("#")[0]) for line in lines]
    for cpu, version in versions.items():
        active = [pin for pin in pins if pin.marker.evaluate({"platform_machine": cpu})]
        assert [str(pin.specifier) for pin in active] == [f"=={version}"]


def test_constraints_pin_each_project_and_keep_the_users_lines(tmp_path, upstream, out):
    out.mkdir()
    own = b"# caf\xe9\r\nACME>=1\r\nnumpy<2"
    (out / "constraints.txt").write_bytes(own)
    mend(upstream, out)
    kit = mend(make_wheel(tmp_path, FILES, name="Acme_Kit"), out)
    warnings = Warnings()
    acme = mend(upstream, out, OTHER_FIX, reporter=warnings)
    ours = f"\nacme=={acme.version}  # wheelmend\nacme-kit=={kit.version}  # wheelmend\n"
    assert acme.constraints.read_bytes() == own + ours.encode()
    assert "'ACME>=1'" in warnings.seen[0]


def test_a_staged_wheel_that_is_not_published_changes_nothing(upstream, out):
    mend(upstream, out)
    before = snapshot(out)
    with staged(upstream, out, OTHER_FIX) as path:
        assert audit_wheel(path).record.version in path.name
        assert not (out / path.name).exists()
    assert snapshot(out) == before


def test_an_output_folder_that_is_a_file(upstream):
    with pytest.raises(InputError, match="cannot write here"):
        mend(upstream, upstream)


def test_a_full_disk_is_a_clear_error_and_loses_nothing(large, out):
    code = """
import resource
from wheelmend.errors import InputError
for room in (0, 100_000, 3 << 20, (4 << 20) + 1000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        mend(Path(sys.argv[1]), Path(sys.argv[2]))
    except InputError as error:
        print(error.what)
"""
    mend(large, out, OTHER_FIX)
    before = snapshot(out)
    assert python_output(code, large, out).count("no room here") == 4
    assert snapshot(out) == before


def test_a_kill_at_any_moment_leaves_sound_wheels(large, out):
    code = """
import itertools
for revision in itertools.count(1):
    mend(Path(sys.argv[1]), Path(sys.argv[2]), revision=revision)
    print()
"""
    for moment in range(12):
        with start_python(code, large, out) as child:
            assert child.stdout.readline()
            time.sleep(moment * 0.0017)
            child.kill()
        assert [audit_wheel(path) for path in out.glob("*.whl")]
        pinned = (out / "constraints.txt").read_text().split()[0].removeprefix("acme==")
        assert (out / f"acme-{pinned}-py3-none-any.whl").exists()
    mended = mend(large, out)
    assert names_in(out) == [mended.path.name, "constraints.txt"]


def test_a_living_builds_files_are_spared_and_a_killed_ones_cleared(upstream, out):
    code = "with staged(Path(sys.argv[1]), Path(sys.argv[2])) as path: input(f'{path}\\n')"
    with start_python(code, upstream, out) as child:
        assert child.stdout.readline()
        mend(upstream, out)
        assert len(list(out.glob(".*/*.whl"))) == 1
        child.kill()
    mended = mend(upstream, out)
    assert names_in(out) == [mended.path.name, "constraints.txt"]


def test_processes_share_one_folder(tmp_path, out):
    code = """
input("ready\\n")
for revision, path in enumerate(sys.argv[2:], 1):
    mend(Path(path), Path(sys.argv[1]), revision=revision)
"""
    shared = make_wheel(tmp_path, FILES)
    children = []
    for prefix in "ab":
        own = [make_wheel(tmp_path, FILES, name=f"{prefix}{number}") for number in range(20)]
        children.append(start_python(code, out, *[path for one in own for path in (one, shared)]))
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    for child in children:
        child.communicate()
        assert child.returncode == 0
    records = [audit_wheel(path).record for path in out.glob("*.whl")]
    pins = sorted(f"{record.name}=={record.version}  # wheelmend" for record in records)
    assert len(pins) == 41
    assert sorted((out / "constraints.txt").read_text().splitlines()) == pins
