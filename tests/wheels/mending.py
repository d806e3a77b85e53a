"""What the tests of this layer share."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.progress import Reporter
from wheelmend.wheels.reader import open_wheel
from wheelmend.wheels.undo import restore_upstream
from wheelmend.wheels.writer import stage_wheel, write_mended

FILES = {"acme/__init__.py": "__version__ = '1.0'\n", "acme/core.py": "state = 'broken'\n"}
FIX = {"acme/core.py": b"state = 'fixed'\n"}
METADATA = "acme-1.0.dist-info/METADATA"


class Warnings(Reporter):
    def __init__(self):
        self.seen = []

    def warn(self, message):
        self.seen.append(message)


def plan_of(changes=FIX, executable=None, **patch):
    result = PatchResult("fix", "It breaks.", Outcome.APPLIED, paths=tuple(changes), **patch)
    return Plan((result,), changes, executable or {})


def mend(path, out, changes=FIX, *, executable=None, sha256=None, **options):
    reporter = options.setdefault("reporter", Reporter())
    with open_wheel(path, checked_sha256=sha256, reporter=reporter) as wheel:
        return write_mended(restore_upstream(wheel), plan_of(changes, executable), out, **options)


@contextmanager
def staged(path, out, changes=FIX):
    with open_wheel(path) as wheel, stage_wheel(wheel, plan_of(changes), out) as hidden:
        yield hidden


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def start_python(code, *arguments):
    """Run code in a child that has this module's names, with pipes on both ends."""
    program = f"import sys\nfrom tests.wheels.mending import *\n{code}"
    return subprocess.Popen(
        [sys.executable, "-u", "-c", program, *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def python_output(code, *arguments):
    with start_python(code, *arguments) as child:
        output = child.communicate()[0]
    assert child.returncode == 0
    return output
