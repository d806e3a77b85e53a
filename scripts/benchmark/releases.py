"""The jobs on real releases. Each prints a table, and returns the targets that it missed."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

from .diffs import changed_modules, write_diff
from .timing import BIN, Contender, compare, missed_targets, print_table, run
from .vendors import WHEELMEND, building, capturing, rebasing, specs_with

VLLM_EDIT = """
[[edit]]
op = "replace"
file = "vllm/lora/model_manager.py"
scope = "LoRAModelManager.create_dummy_lora"
match = 'module.__class__.__name__ == "FusedMoE3DWithLoRA"'
code = 'type(module).__name__.endswith("3DWithLoRA")'
"""
LARGE_ENVIRONMENT = [
    *("torch==2.13.0", "transformers==5.27.1", "diffusers==0.44.0", "pandas==3.1.2"),
    *("numpy==2.4.6", "scipy==1.17.1", "sympy==1.14.0"),
]
MERGED_FILES = 15
DECLARATION = re.compile(r"^(?:[a-zA-Z_].*|\s+(?:async )?def \w+\([^)]*\))", re.MULTILINE)
# A third of a release's changes uses names that the other two thirds add. The search for such
# places runs all the same.
PARTIAL_PATCH = '[[audit.known]]\nfile = "**"\nreason = "The patch is only for timing."\n'
# OpenSSL then hashes as it does on an x86 processor that has no SHA instructions.
WITHOUT_SHA = {"OPENSSL_ia32cap": ":~0x20000000"}
HASH_FILE = """
import hashlib, sys
digest = hashlib.sha256()
with open(sys.argv[1], "rb") as file:
    while chunk := file.read(2**20):
        digest.update(chunk)
"""


def download(package: str, version: str) -> Path:
    """Download a wheel, and return its path.

    Another process downloads it, because a child's peak memory starts from its parent's.
    """
    code = (
        "import sys\n"
        "from wheelmend.sources.index.releases import Index\n"
        "from wheelmend.sources.target import Target\n"
        "with Index() as index: print(index.fetch(*sys.argv[1:], Target()).path)"
    )
    command = [sys.executable, "-c", code, package, version]
    return Path(subprocess.check_output(command, text=True).strip())


def repacking(wheel: Path, diff: Path | None = None) -> Contender:
    """Return the commands that unpack a wheel, apply a diff if there is one, and pack it again."""
    folder = "-".join(wheel.name.split("-")[:2])
    unpack = [str(BIN / "wheel"), "unpack", str(wheel)]
    pack = [str(BIN / "wheel"), "pack", folder]
    if diff is None:
        return Contender([unpack, pack])
    return Contender([unpack, ["patch", "-p1", "-d", folder, "-i", diff], pack])


def one_edit(work: Path, rounds: int) -> list[str]:
    """Compare one edit in vLLM's wheel with editwheel, with and without SHA instructions.

    Loading LibCST is timed too, since no build can take less. So is the wheel's SHA-256.
    """
    wheel = download("vllm", "0.25.1")
    build = building(specs_with(VLLM_EDIT, work, wheel), wheel)
    editwheel = Contender(
        [[BIN / "editwheel", "edit", wheel, "--version", "0.25.1+x", "-o", wheel.name]]
    )
    run(build, work / "out")  # warms the caches and the bytecode
    contenders = {
        "`editwheel edit --version`": editwheel,
        "`wheelmend build`": build,
        "`cp`": Contender([["cp", wheel, "."]]),
        "`import libcst`": Contender([[sys.executable, "-c", "import libcst"]]),
    }
    costs = compare(contenders, work, rounds)
    costs["`wheel unpack`, `wheel pack`"] = run(repacking(wheel), work / "out")
    contenders = {
        "`editwheel`, no SHA instructions": replace(editwheel, environment=WITHOUT_SHA),
        "`wheelmend build`, no SHA instructions": replace(build, environment=WITHOUT_SHA),
        "SHA-256 of the wheel, no SHA instructions": Contender(
            [[sys.executable, "-c", HASH_FILE, wheel]], environment=WITHOUT_SHA
        ),
    }
    masked = compare(contenders, work, rounds)
    print_table(costs, masked)
    return [
        *missed_targets(costs, {"`wheelmend build`": 2.5}, megabytes=100),
        *missed_targets(masked, {"`wheelmend build`, no SHA instructions": 2.5}, megabytes=100),
    ]


def real_patch(work: Path, rounds: int) -> list[str]:
    """Compare a patch of 36 files in SGLang with unpacking, patching and packing its wheel."""
    base, fixed = download("sglang", "0.5.6.post1"), download("sglang", "0.5.6.post2")
    diff = write_diff(work / "fix.patch", islice(changed_modules(base, fixed), 0, None, 3))
    specs = work / "specs"
    capture = capturing(diff, work, base, PARTIAL_PATCH)
    run(capture, specs)
    contenders = {
        "`wheel unpack`, `patch`, `wheel pack`": repacking(base, diff),
        "`wheelmend build`": building(specs, base),
        "`wheelmend capture`": capture,
        "`wheelmend rebase`": rebasing(specs, base, fixed),
    }
    costs = compare(contenders, work, rounds)
    print_table(costs)
    ratios = {"`wheelmend build`": 3, "`wheelmend capture`": 6, "`wheelmend rebase`": 10}
    return list(missed_targets(costs, ratios, megabytes=300))


def real_merges(work: Path, rounds: int) -> list[str]:
    """Compare a rebase across a release in which upstream changed each patched file again.

    The patch takes back what one release of SGLang changed inside some files' functions.
    """
    older, base, new = (download("sglang", name) for name in ("0.5.6", "0.5.6.post1", "0.5.7"))
    changed_again = {name for name, _, _ in changed_modules(base, new)}
    reverts = [
        (name, current, old)
        for name, current, old in changed_modules(base, older)
        if name in changed_again and DECLARATION.findall(current) == DECLARATION.findall(old)
    ]
    diff = write_diff(work / "fix.patch", reverts[:MERGED_FILES])
    specs = work / "specs"
    run(capturing(diff, work, base), specs)
    contenders = {
        "`wheel unpack`, `patch`, `wheel pack`": repacking(base, diff),
        # It exits with 1, because some changes conflict.
        "`wheelmend rebase`": replace(rebasing(specs, base, new), statuses=(1,)),
    }
    costs = compare(contenders, work, rounds)
    print_table(costs)
    return list(missed_targets(costs, {"`wheelmend rebase`": 10}, megabytes=500))


def audit(work: Path, rounds: int) -> list[str]:
    """Compare an audit of vllm-ascend with a type check of the same files."""
    for package in ("vllm-ascend", "vllm"):
        wheel = download(package, "0.13.0")
        shutil.unpack_archive(wheel, work / package, "zip")
    check = [str(BIN / "ty"), "check", "--project", str(work / "vllm-ascend")]
    check += ["--extra-search-path", str(work / "vllm"), "--output-format", "concise"]
    release = ["--version", "0.13.0", "--against", "vllm==0.13.0"]
    # Both exit with 1, because they find errors.
    ours = Contender([[WHEELMEND, "audit", "vllm_ascend", *release]], statuses=(0, 1))
    contenders = {"`ty check`": Contender([check], statuses=(0, 1)), "`wheelmend audit`": ours}
    run(ours, work / "out")  # reads the index once
    costs = compare(contenders, work, rounds)
    print_table(costs)
    return list(missed_targets(costs, {"`wheelmend audit`": 5}, megabytes=500))


def audit_environment(work: Path, rounds: int) -> list[str]:
    """Compare an audit of a large environment with a type check of all that is installed there.

    Set BENCHMARK_VENV to a virtual environment that has the packages, to save installing them.
    """
    venv = Path(os.environ.get("BENCHMARK_VENV") or work / "venv").absolute()
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        install = [sys.executable, "-m", "pip", "--python", str(venv), "install", "--no-compile"]
        subprocess.run([*install, "--quiet", *LARGE_ENVIRONMENT], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    check = [str(BIN / "ty"), "check", "--project", str(site), "--python", str(venv)]
    check += ["--no-respect-ignore-files", "--output-format", "concise"]
    ours = Contender([[WHEELMEND, "audit", "--from", f"env:{site}"]], statuses=(0, 1))
    contenders = {"`ty check`": Contender([check], statuses=(0, 1)), "`wheelmend audit`": ours}
    costs = compare(contenders, work, rounds)
    print_table(costs)
    return list(missed_targets(costs, {"`wheelmend audit`": 2}, megabytes=1500))
