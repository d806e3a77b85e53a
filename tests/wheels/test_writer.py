import hashlib
import json
import random
import zipfile

import pytest
from installer.sources import WheelFile

from tests.support.wheels import make_wheel, sha256_of, wheel_files
from tests.wheels.mending import FILES, FIX, METADATA, mend, plan_of, python_output
from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.reader import open_wheel, read_wheel
from wheelmend.wheels.writer import write_mended

LARGE_FILES = {f"acme/{name}.so": random.Random(name).randbytes(300_000) for name in "abc"}


def validate(path):
    """Three readers agree: pypa/installer's, pypa/wheel's and ours."""
    with WheelFile.open(path) as wheel:
        wheel.validate_record()
    audit_wheel(path)


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {info.filename: info for info in archive.infolist()}


def test_unchanged_members_keep_their_compressed_bytes_under_fresh_headers(tmp_path, out):
    class Unseekable:
        """Makes zipfile write data descriptors."""

        def __init__(self, file):
            self.write, self.flush = file.write, file.flush

    files = {**FILES, "acme/é, 中.txt": "abc " * 9999, "acme/run": "x", "acme/empty": ""}
    upstream = make_wheel(tmp_path, files)
    contents = wheel_files(upstream)
    with upstream.open("wb") as file, zipfile.ZipFile(Unseekable(file), "w") as archive:
        for name, data in contents.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o4700 if name == "acme/run" else 0o600) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, compresslevel=1)

    mended = mend(upstream, out).path
    validate(mended)
    old, new = entries(upstream), entries(mended)
    assert new["acme/é, 中.txt"].compress_size == old["acme/é, 中.txt"].compress_size < 999
    assert new["acme/core.py"].compress_type == zipfile.ZIP_STORED
    for name, info in new.items():
        assert info.flag_bits == (0 if name.isascii() else 0x800)
        assert info.external_attr >> 16 == (0o100755 if name == "acme/run" else 0o100644)
        assert info.date_time == (1980, 1, 1, 0, 0, 0)
    assert list(new)[-1].endswith(".dist-info/RECORD")


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_rare_compression_methods_are_replaced(tmp_path, out, method):
    mended = mend(make_wheel(tmp_path, FILES | LARGE_FILES, compression=method), out).path
    validate(mended)
    assert {info.compress_type for info in entries(mended).values()} == {zipfile.ZIP_STORED}


def test_files_are_added_deleted_and_given_modes(tmp_path, out):
    files = {**FILES, "acme/old/": "", "acme/old/x.py": "", "acme/keep/": "", "a": "", "b": ""}
    upstream = make_wheel(tmp_path, files, executable=["a", "acme/core.py"])
    changes = {**FIX, "acme/old/x.py": None, "new": b"new"}
    mended = mend(upstream, out, changes, executable={"a": False, "b": True, "new": True}).path
    validate(mended)
    modes = {name: info.external_attr >> 16 & 0o777 for name, info in entries(mended).items()}
    assert {name: mode for name, mode in modes.items() if ".dist-info" not in name} == {
        **dict.fromkeys(["a", "acme/__init__.py"], 0o644),
        **dict.fromkeys(["b", "new", "acme/core.py", "acme/keep/"], 0o755),
    }


def test_top_folders_are_renamed_and_the_rest_is_kept(tmp_path, out):
    kept = ["dist-info/", "dist-info/licenses/L", "dist-info/sboms/s", "data/", "data/scripts/s"]
    files = {f"Acme.Kit-1.0.{name}": "" for name in [*kept, "dist-info/RECORD.jws"]}
    files |= {"Acme.Kit-1.0.dist-info/RECORD.p7s": "", "acme/_vendor/x-1.dist-info/RECORD": "v"}
    upstream = make_wheel(tmp_path, FILES | files, "Acme.Kit", dist_info="Acme.Kit-1.0.dist-info")
    mended = mend(upstream, out, {"Acme.Kit-1.0.data/scripts/s": b"fixed"})
    validate(mended.path)
    names = entries(mended.path).keys()
    assert names >= {f"acme_kit-{mended.version}.{name}" for name in kept}
    assert "acme/_vendor/x-1.dist-info/RECORD" in names
    assert not [name for name in names if "Acme.Kit" in name or name.endswith((".jws", ".p7s"))]


def test_bytecode_of_changed_modules_is_dropped(tmp_path, out):
    stale = ["__pycache__/core.cpython-311.pyc", "__pycache__/core.pypy39.opt-1.pyc", "core.pyc"]
    others = ["__pycache__/core2.cpython-311.pyc", "sub/__pycache__/core.cpython-311.pyc"]
    upstream = make_wheel(tmp_path, FILES | {f"acme/{name}": name for name in stale + others})
    files = wheel_files(mend(upstream, out).path)
    assert [name for name in files if name.endswith(".pyc")] == [f"acme/{name}" for name in others]


@pytest.mark.parametrize("vouched", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda rows: rows[1:],
        lambda rows: [[path, "", ""] for path, _, _ in rows],
        lambda rows: [[path, "md5=AAAA", size] for path, _, size in rows],
        lambda rows: [[path, rows[1][1], "999"] for path, _, _ in rows],
        lambda rows: [*rows, [], ["gone.py"]],
    ],
)
def test_gaps_in_upstreams_record_are_filled(tmp_path, out, damage, vouched):
    upstream = make_wheel(tmp_path, FILES, record=damage)
    validate(mend(upstream, out, sha256=sha256_of(upstream) if vouched else None).path)


@pytest.mark.parametrize("changes", [FIX, {"acme/b.so": b"new"}, {"acme/a.so": None}])
def test_the_same_inputs_give_the_same_bytes(tmp_path, changes):
    upstream = make_wheel(tmp_path, FILES | LARGE_FILES)
    first = mend(upstream, tmp_path / "a", changes).path
    validate(first)
    vouched = mend(upstream, tmp_path / "b", changes, sha256=sha256_of(upstream))
    plain = mend(upstream, tmp_path / "c", changes)
    assert first.read_bytes() == vouched.path.read_bytes() == plain.path.read_bytes()


def test_source_date_epoch_dates_every_member(upstream, out, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    dates = {info.date_time for info in entries(mend(upstream, out).path).values()}
    assert dates == {(2023, 11, 14, 22, 13, 20)}
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "today")
    with pytest.raises(InputError, match="SOURCE_DATE_EPOCH: 'today'"):
        mend(upstream, out)


def test_the_wheel_says_what_was_done_to_it(upstream, out):
    plan = plan_of(upstream="https://me:secret@example.org/12", status="backport")
    skipped = PatchResult("old", "Long gone.", Outcome.OUT_OF_RANGE)
    with open_wheel(upstream) as wheel:
        mended = write_mended(wheel, Plan((*plan.patches, skipped), FIX), out)
    files, dist_info = wheel_files(mended.path), f"acme-{mended.version}.dist-info"
    assert b"secret" not in mended.path.read_bytes()
    assert bytes(upstream.parent) not in mended.path.read_bytes()

    record = json.loads(files[f"{dist_info}/wheelmend/record.json"])
    assert (record["format"], record["version"]) == (2, str(mended.version))
    assert record["upstream"]["filename"] == upstream.name
    assert record["upstream"]["sha256"] == sha256_of(upstream)
    outcomes = [(patch["summary"], patch["outcome"]) for patch in record["patches"]]
    assert outcomes == [("It breaks.", "applied"), ("Long gone.", "out_of_range")]
    assert [file["path"] for file in record["files"]] == [f"{dist_info}/METADATA", "acme/core.py"]
    core = record["files"][1]
    assert core["after"]["sha256"] == hashlib.sha256(FIX["acme/core.py"]).hexdigest()
    original = files[f"{dist_info}/wheelmend/originals/{core['before']['sha256']}"]
    assert original == b"state = 'broken'\n"

    sbom = json.loads(files[f"{dist_info}/sboms/wheelmend.cdx.json"])
    assert (sbom["bomFormat"], sbom["specVersion"]) == ("CycloneDX", "1.6")
    component = sbom["metadata"]["component"]
    assert component["purl"] == f"pkg:pypi/acme@1.0%2B{mended.version.local}"
    (ancestor,) = component["pedigree"]["ancestors"]
    assert ancestor["hashes"] == [{"alg": "SHA-256", "content": sha256_of(upstream)}]
    defect = {"type": "defect", "id": "fix", "description": "It breaks."}
    assert component["pedigree"]["patches"] == [
        {"type": "backport", "resolves": [{**defect, "references": ["https://example.org/12"]}]}
    ]


@pytest.mark.parametrize(
    ("plan", "error"),
    [
        (plan_of({}), NothingToFixError),
        (plan_of({"acme/core.py": b"state = 'broken'\n", "absent": None}), NothingToFixError),
        (Plan((PatchResult("fix", "", Outcome.FAILED),), FIX), PatchError),
        (plan_of({"../x": b""}), InputError),
        (plan_of({"acme": b""}), InputError),
        (plan_of({METADATA: None}), PatchError),
        (plan_of({"acme-1.0.dist-info/RECORD": b""}), PatchError),
        (plan_of({"acme-1.0.dist-info/wheelmend/record.json": b""}), PatchError),
        (plan_of({"acme-2.0.dist-info/x": b""}), PatchError),
        (plan_of({"acme-2.0.data/data/x": b""}), PatchError),
    ],
)
def test_a_plan_that_makes_no_sound_wheel_writes_nothing(upstream, out, plan, error):
    with open_wheel(upstream) as wheel, pytest.raises(error):
        write_mended(wheel, plan, out)
    assert not out.exists()


def test_zip64_by_member_count(tmp_path, out):
    files = dict.fromkeys((f"acme/{number}" for number in range(65_536)), b"")
    upstream = make_wheel(tmp_path, FILES | files, compression=zipfile.ZIP_STORED)
    mended = mend(upstream, out, sha256=sha256_of(upstream)).path
    with zipfile.ZipFile(mended) as archive, read_wheel(mended.open("rb"), mended.name) as wheel:
        assert archive.namelist() == list(wheel)
        assert wheel.keys() > files.keys()
        assert archive.read("acme/core.py") == FIX["acme/core.py"]


@pytest.mark.parametrize("size", [160 << 20, pytest.param(4200 << 20, marks=pytest.mark.slow)])
def test_memory_does_not_grow_with_a_member(tmp_path, upstream, out, size):
    """Packs, verifies and mends. The slow case also needs ZIP64 sizes and offsets."""
    code = """
from wheelmend.wheels.pack import pack_wheel
upstream, huge, out = map(Path, sys.argv[1:])
files = [(path, data, False) for path, data in open_wheel(upstream).items()]
packed = pack_wheel([("acme/huge", huge, False), *files], huge.parent)
mend(packed, out)
packed.unlink()
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(size)
    peak_kib = python_output(code, upstream, tmp_path / "huge", out)
    (mended,) = out.glob("*.whl")
    assert int(peak_kib) < 100 * 1024
    assert entries(mended)["acme/huge"].file_size == size
    audit_wheel(mended)
    mended.unlink()
