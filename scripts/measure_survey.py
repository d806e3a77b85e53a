"""Measure `wheelmend survey` from an empty cache: time, CPU time and the bytes that it stores."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def cpu_seconds() -> float:
    """Return the CPU time that finished child processes have used so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(vendor: str, versions: str) -> float:
    """Print one cold run's figures, and return its seconds."""
    command = [
        sys.executable,
        "-m",
        "wheelmend",
        "survey",
        vendor,
        "--versions",
        versions,
        "--json",
    ]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"WHEELMEND_CACHE_DIR": cache}
        started, cpu_before = time.perf_counter(), cpu_seconds()
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_before
        stored = sum(path.stat().st_size for path in Path(cache).rglob("*") if path.is_file())
    if run.returncode:
        sys.exit(run.stderr)
    releases = json.loads(run.stdout)["releases"]
    unread = [release["version"] for release in releases if release["error"]]
    if unread:
        sys.exit(f"could not read {', '.join(unread)}")
    print(f"{len(releases)} releases: {seconds:.1f} s, {cpu:.1f} s of CPU, {stored / 1e6:.1f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendor", nargs="?", default="vllm")
    parser.add_argument("--versions", default=">=0.13.0,<=0.35.0")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    seconds = [measure(options.vendor, options.versions) for _ in range(options.runs)]
    print(f"median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
