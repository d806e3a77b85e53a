"""The jobs that make one dimension ten times larger. It should cost at most ten times as much."""

import random
import re
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from zipfile import ZIP_STORED

from wheel.wheelfile import WheelFile

from .diffs import write_diff
from .timing import Contender, compare, missed_targets, print_table
from .vendors import building, capturing, importing, specs_with

DIST_INFO = {
    "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
    "acme-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
SCOPED_EDIT = """
[[edit]]
op = "replace"
file = "acme/core{file}.py"
scope = "f{number}"
match = "x + {number}"
code = "abs(x) + {number}"
"""
GLOB_EDIT = """
[[edit]]
op = "replace"
file = "acme/**/*.py"
match = "x + 1"
code = "abs(x) + 1"
count = "all"
"""


def wheel_growth(work: Path, rounds: int) -> list[str]:
    """Build with ten times the bytes, the members, the edits and the edited files."""

    def job(
        megabytes: int = 100, members: int = 2_000, edits: int = 50, files: int = 5
    ) -> Contender:
        modules = {f"acme/m{n // 100}/f{n}.py": f"VALUE = {n}\n" for n in range(members)}
        modules |= {f"acme/core{file}.py": _functions(100) for file in range(files)}
        wheel = _wheel(work, modules, megabytes)
        tables = [SCOPED_EDIT.format(file=n % files, number=n // files) for n in range(edits)]
        return building(specs_with("".join(tables), work, wheel), wheel)

    contenders = {
        "100 MB, 2,000 members, 50 edits in 5 files": job(),
        "1,000 MB": job(megabytes=1_000),
        "20,000 members": job(members=20_000),
        "500 edits in 5 files": job(edits=500),
        "500 edits in 50 files": job(edits=500, files=50),
    }
    return _report(work, rounds, contenders)


def glob_growth(work: Path, rounds: int) -> list[str]:
    """Build with one edit whose glob hits ten times the files."""

    def job(files: int) -> Contender:
        modules = {f"acme/m{n // 100}/f{n}.py": f"N = {n}\n{_functions(5)}" for n in range(files)}
        wheel = _wheel(work, modules)
        return building(specs_with(GLOB_EDIT, work, wheel), wheel)

    return _report(work, rounds, {"a glob that edits 200 files": job(200), "2,000": job(2_000)})


def capture_growth(work: Path, rounds: int) -> list[str]:
    """Capture ten times the files, the edits, and the entries of one dict."""

    def job(old: str, new: str, files: int) -> Contender:
        headings = {f"acme/core{n}.py": f"N = {n}\n" for n in range(files)}
        wheel = _wheel(work, {name: heading + old for name, heading in headings.items()})
        changes = [(name, heading + old, heading + new) for name, heading in headings.items()]
        return capturing(write_diff(wheel.with_name("fix.patch"), changes), work, wheel)

    def in_functions(files: int, edits: int) -> Contender:
        old = _functions(100)
        return job(old, old.replace("return x", "return abs(x)", edits), files)

    def in_dict(entries: int, edits: int) -> Contender:
        lines = [f'    "key{n}": load({n}),\n' for n in range(entries)]
        old = f"TABLE = {{\n{''.join(lines)}}}\n"
        for n in range(0, entries, entries // edits):
            lines[n] = f'    "key{n}": load({n}, lazy=True),\n'
        return job(old, f"TABLE = {{\n{''.join(lines)}}}\n", files=1)

    functions = {
        "20 edits in 4 files": in_functions(files=4, edits=5),
        "200 edits in 4 files": in_functions(files=4, edits=50),
        "200 edits in 40 files": in_functions(files=40, edits=5),
    }
    dicts = {
        "5 edits in a dict of 250": in_dict(entries=250, edits=5),
        "50 edits in a dict of 2,500": in_dict(entries=2_500, edits=50),
    }
    return _report(work, rounds, functions, dicts)


def import_growth(work: Path, rounds: int) -> list[str]:
    """Import ten times the one-line diffs. It may take twelve times the CPU time."""

    def job(count: int, place: Callable[[int], tuple[int, int]]) -> Contender:
        modules = {f"acme/core{file}.py": _functions(100) for file in range(100)}
        wheel = _wheel(work, modules)
        diffs = []
        for n in range(count):
            file, function = place(n)
            name, start = f"acme/core{file}.py", f"def f{function}(x):\n    return "
            old = modules[name]
            modules[name] = re.sub(f"(?<={re.escape(start)}).*", f"x * {n}", old)
            diffs.append(write_diff(wheel.with_name(f"fix{n}.patch"), [(name, old, modules[name])]))
        return importing(diffs, work, wheel)

    places: dict[str, Callable[[int], tuple[int, int]]] = {
        "of different files": lambda n: (n, 0),
        "of one file": lambda n: (0, n),
        "of one line": lambda n: (0, 0),
    }
    costs = [
        compare({f"{count} diffs {name}": job(count, place) for count in (10, 100)}, work, rounds)
        for name, place in places.items()
    ]
    print_table(*costs)
    return [
        f"{name} took more than 12 times the CPU time of 10"
        for (_, few), (name, many) in (group.items() for group in costs)
        if many.cpu_seconds > 12 * few.cpu_seconds
    ]


def _report(work: Path, rounds: int, *groups: Mapping[str, Contender]) -> list[str]:
    """Print the costs of each group, and return the runs that cost over ten times its first."""
    costs = [compare(group, work, rounds) for group in groups]
    print_table(*costs)
    missed: list[str] = []
    for group in costs:
        missed += missed_targets(group, dict.fromkeys(group, 10), megabytes=300)
    return missed


def _functions(count: int) -> str:
    return "".join(f"\n\ndef f{n}(x):\n    return x + {n}\n" for n in range(count))


def _wheel(work: Path, modules: Mapping[str, str], megabytes: int = 0) -> Path:
    """Write a wheel with these modules and this much binary data, and return its path."""
    path = Path(tempfile.mkdtemp(dir=work), "acme-1.0-py3-none-any.whl")
    with ProcessPoolExecutor(1) as writer:  # keeps this process, and so its children, small
        writer.submit(_write_wheel, path, modules, megabytes).result()
    return path


def _write_wheel(path: Path, modules: Mapping[str, str], megabytes: int) -> None:
    with WheelFile(path, "w", compression=ZIP_STORED) as wheel:
        for name, text in {**modules, **DIST_INFO}.items():
            wheel.writestr(name, text)
        for number in range(megabytes):
            wheel.writestr(f"acme/blob{number}.so", random.Random(number).randbytes(2**20))
