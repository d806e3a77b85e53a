"""Run the benchmark's jobs: `python -m scripts.benchmark [JOB]...`."""

import argparse
import os
import platform
import tempfile
import time
from pathlib import Path

from . import growth, releases

# Each job, and how many rounds it runs by default.
JOBS = {
    "one-edit": (releases.one_edit, 21),
    "real-patch": (releases.real_patch, 7),
    "real-merges": (releases.real_merges, 3),
    "audit": (releases.audit, 5),
    "audit-environment": (releases.audit_environment, 1),
    "wheel-growth": (growth.wheel_growth, 1),
    "glob-growth": (growth.glob_growth, 1),
    "capture-growth": (growth.capture_growth, 5),
    "import-growth": (growth.import_growth, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time whole commands beside their peers.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, help="how often each command is timed")
    options = parser.parse_args()
    for name in set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {name}")

    print(f"Python {platform.python_version()}, {os.cpu_count()} cores")
    missed = []
    for name in options.jobs or JOBS:
        job, default_rounds = JOBS[name]
        rounds = options.rounds or default_rounds
        print(f"\n## {name}\n", flush=True)
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as work:
            missed += [f"{name}: {target}" for target in job(Path(work), rounds)]
        print(f"\nRounds: {rounds}. The job took {time.perf_counter() - start:.0f} s.", flush=True)
    print("\n".join(["\nMissed targets:", *missed]) if missed else "\nAll targets hold.")


if __name__ == "__main__":
    main()
