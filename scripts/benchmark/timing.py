"""Time commands, and print their costs as a Markdown table."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

BIN = Path(sys.executable).parent
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Contender:
    """Commands that are timed together.

    Attributes:
        commands: They run one after the other, in the output folder.
        starts_from: A folder that is copied to the output folder first, outside the timing.
        environment: Variables to set for the commands.
        statuses: The exit statuses of a command that has done its work.
    """

    commands: Sequence[Command]
    starts_from: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    statuses: Collection[int] = (0,)


@dataclass(frozen=True)
class Cost:
    """The wall time, the CPU time and the peak memory of a run."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def run(contender: Contender, out: Path) -> Cost:
    """Run a contender in a new folder `out`, and return its cost."""
    shutil.rmtree(out, ignore_errors=True)
    if contender.starts_from:
        shutil.copytree(contender.starts_from, out, symlinks=True)
    else:
        out.mkdir()
    os.sync()  # or one contender pays for writing out the other's files
    costs = [_run_command(command, contender, out) for command in contender.commands]
    return Cost(
        seconds=sum(cost.seconds for cost in costs),
        cpu_seconds=sum(cost.cpu_seconds for cost in costs),
        megabytes=max(cost.megabytes for cost in costs),
    )


def _run_command(command: Command, contender: Contender, folder: Path) -> Cost:
    environment = {**os.environ, **contender.environment}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in contender.statuses:
            log.seek(0)
            sys.exit(f"{log.read()}\nfailed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def compare(contenders: Mapping[str, Contender], work: Path, rounds: int) -> dict[str, Cost]:
    """Return each contender's median times and highest peak memory. They take turns."""
    runs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            runs[name].append(run(contender, work / "out"))
    return {
        name: Cost(
            seconds=statistics.median(cost.seconds for cost in costs),
            cpu_seconds=statistics.median(cost.cpu_seconds for cost in costs),
            megabytes=max(cost.megabytes for cost in costs),
        )
        for name, costs in runs.items()
    }


def print_table(*groups: Mapping[str, Cost]) -> None:
    """Print the costs. Each time is also shown as a ratio to the first of its group."""
    print("| Run | Seconds | Ratio | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for group in groups:
        base = next(iter(group.values()))
        for name, cost in group.items():
            times = f"{cost.seconds:.2f} | {cost.seconds / base.seconds:.2f}"
            print(f"| {name} | {times} | {cost.cpu_seconds:.2f} | {cost.megabytes:.0f} |")


def missed_targets(
    costs: Mapping[str, Cost], ratios: Mapping[str, float], *, megabytes: float
) -> Iterator[str]:
    """Yield a line for each run in `ratios` that is too slow beside the first, or too large."""
    base = next(iter(costs.values()))
    for name, ratio in ratios.items():
        if costs[name].seconds > ratio * base.seconds:
            yield f"{name} took more than {ratio:g} times as long as the first of its group"
        if costs[name].megabytes > megabytes:
            yield f"{name} used more than {megabytes:g} MB"
