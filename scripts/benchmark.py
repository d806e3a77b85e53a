"""Time whole commands beside their peers in one run, and print the tables of docs/benchmark.md."""

import argparse
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_STORED

from wheel.wheelfile import WheelFile

BIN = Path(sys.executable).parent
Command = Sequence[str | Path]

VLLM_EDIT = """
[[edit]]
op = "replace"
file = "vllm/lora/model_manager.py"
scope = "LoRAModelManager.create_dummy_lora"
match = 'module.__class__.__name__ == "FusedMoE3DWithLoRA"'
code = 'type(module).__name__.endswith("3DWithLoRA")'
"""
SYNTHETIC_EDIT = """
[[edit]]
op = "replace"
file = "acme/core.py"
scope = "f{0}"
match = "x + {0}"
code = "abs(x) + {0}"
"""


@dataclass(frozen=True)
class Cost:
    """The wall time and the peak memory of a run."""

    seconds: float
    megabytes: float

    def row(self, name: str, base: "Cost") -> str:
        """Return a table row, with the time as a ratio to `base`."""
        ratio = self.seconds / base.seconds
        return f"| {name} | {self.seconds:.2f} | {ratio:.2f} | {self.megabytes:.0f} |"


def run(commands: Sequence[Command], out: Path) -> Cost:
    """Empty `out`, run the commands, and return their total time and highest peak memory."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    os.sync()  # or one contender pays for writing out the other's files
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    peak, start = 0, time.perf_counter()
    for command in commands:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))


def compare(contenders: dict[str, Sequence[Command]], out: Path, rounds: int) -> dict[str, Cost]:
    """Return each contender's median cost. They take turns, after one round to warm the caches."""
    for commands in contenders.values():
        run(commands, out)
    costs = []
    for _ in range(rounds):
        costs.append({name: run(commands, out) for name, commands in contenders.items()})
    return {
        name: Cost(
            statistics.median(one[name].seconds for one in costs),
            max(one[name].megabytes for one in costs),
        )
        for name in contenders
    }


def build_command(work: Path, wheel: Path, edits: str) -> Command:
    """Write a vendor folder that pins the wheel, and return the command that builds it."""
    name, specs = wheel.name.partition("-")[0], Path(tempfile.mkdtemp(dir=work))
    (specs / name).mkdir()
    (specs / name / "vendor.toml").write_text(f'format = 1\npackage = "{name}"\n')
    (specs / name / "fix.toml").write_text(f'summary = "A fix."\nversions = ">=0"\n{edits}')
    common: Command = [name, "--specs", specs, "--from", wheel]
    subprocess.run([BIN / "wheelmend", "pin", *common], check=True, stdout=subprocess.DEVNULL)
    return [BIN / "wheelmend", "build", *common, "--no-test", "--out", work / "out"]


def vllm_wheel() -> Path:
    """Download vLLM's wheel, and return its path.

    Another process downloads it, because a child's peak memory starts from its parent's.
    """
    code = (
        "from wheelmend.sources.index.releases import Index\n"
        "from wheelmend.sources.target import Target\n"
        "with Index() as index: print(index.fetch('vllm', '0.25.1', Target()).path)"
    )
    return Path(subprocess.check_output([sys.executable, "-c", code], text=True).strip())


def against_peers(work: Path, rounds: int) -> bool:
    """Print how a build of vLLM compares with other tools, and return whether the targets hold."""
    wheel, out = vllm_wheel(), work / "out"
    edit: Command = [
        BIN / "editwheel",
        "edit",
        wheel,
        "--version",
        "0.25.1+x",
        "-o",
        out / wheel.name,
    ]
    costs = compare(
        {
            "wheelmend build": [build_command(work, wheel, VLLM_EDIT)],
            "editwheel edit --version": [edit],
            "cp": [["cp", wheel, out]],
        },
        out,
        rounds,
    )
    unpack: Command = [BIN / "wheel", "unpack", wheel, "-d", out]
    costs["wheel unpack, wheel pack"] = run(
        [unpack, [BIN / "wheel", "pack", out / "vllm-0.25.1", "-d", out]], out
    )
    ours, editwheel, _, repack = costs.values()
    print("| Command | Seconds | Against wheelmend | Peak MB |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(cost.row(f"`{name}`", ours))
    return (
        repack.seconds >= 20 * ours.seconds
        and ours.seconds <= 1.5 * editwheel.seconds
        and ours.megabytes < 100
    )


def synthetic_wheel(folder: Path, megabytes: int, members: int) -> Path:
    """Write a wheel with this much binary data and this many modules, and return its path."""
    folder.mkdir()
    files = {f"acme/m{n // 100}/f{n}.py": f"VALUE = {n}\n" for n in range(members)}
    files["acme/core.py"] = "".join(f"def f{n}(x):\n    return x + {n}\n\n\n" for n in range(500))
    files["acme-1.0.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n"
    files["acme-1.0.dist-info/WHEEL"] = (
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    path = folder / "acme-1.0-py3-none-any.whl"
    with WheelFile(path, "w", compression=ZIP_STORED) as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
        for number in range(megabytes):
            wheel.writestr(f"acme/blob{number}.so", random.Random(number).randbytes(2**20))
    return path


def at_ten_times(work: Path, rounds: int) -> bool:
    """Print the cost of ten times the size, files and edits. Return whether the targets hold."""
    jobs = {
        "100 MB, 2,000 members, 50 edits": (100, 2_000, 50),
        "1,000 MB": (1_000, 2_000, 50),
        "20,000 members": (100, 20_000, 50),
        "500 edits in one file": (100, 2_000, 500),
    }
    contenders: dict[str, Sequence[Command]] = {}
    for number, (name, (megabytes, members, edits)) in enumerate(jobs.items()):
        with ProcessPoolExecutor(1) as maker:  # keeps this process, and so its children, small
            wheel = maker.submit(synthetic_wheel, work / str(number), megabytes, members).result()
        contenders[name] = [
            build_command(work, wheel, "".join(map(SYNTHETIC_EDIT.format, range(edits))))
        ]
    costs = compare(contenders, work / "out", rounds)
    base = next(iter(costs.values()))
    print("| Job | Seconds | Against the first | Peak MB |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(cost.row(name, base))
    return all(
        cost.seconds <= 10 * base.seconds and cost.megabytes < 100 for cost in costs.values()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, medians of {rounds}\n")
    with tempfile.TemporaryDirectory() as work:
        held = [against_peers(Path(work), rounds)]
        print()
        held.append(at_ten_times(Path(work), min(rounds, 3)))
    print("\nAll targets hold." if all(held) else "\nA target was missed.")


if __name__ == "__main__":
    main()
