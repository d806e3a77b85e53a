"""Measure `capture` on real releases: whole releases replayed, and insertions carried forward."""

import argparse
import ast
import difflib
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile

from packaging.version import Version

from wheelmend.capturing.adding import NewPatches
from wheelmend.capturing.changes import Changes
from wheelmend.capturing.patch import CapturedPatch, Options
from wheelmend.formats.text import newline_of
from wheelmend.planner.planning import plan
from wheelmend.planner.release import Release
from wheelmend.planner.series import Series
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.tuning import tune_interpreter

NEIGHBOURS = ("vllm-ascend:0.13.0rc2:0.13.0rc3", "httpx:0.27.2:0.28.0", "peft:0.15.2:0.16.0")
REFORMATTED = "vllm-ascend:0.13.0:0.15.0rc1"
MARK = "inserted_here = 1"


class EveryName:
    def __contains__(self, name: object) -> bool:
        return True


EVERY_NAME = EveryName()


def python_files(package: str, version: str) -> dict[str, bytes]:
    """Return the Python files of a release, by path."""
    with Index() as index:
        download = index.fetch(package, version, Target("3.11", "manylinux_2_28_x86_64"))
    with ZipFile(download.path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if name.endswith(".py")}


def captured(files: Mapping[str, bytes], changes: Mapping[str, bytes | None]) -> CapturedPatch:
    """Capture the changes as a patch. Raise unless replaying it gives the same bytes."""
    vendor = Vendor("measured", {"vendor.toml": b'format = 2\npackage = "measured"\n'})
    new = NewPatches(
        Series.start(vendor, Release(Version("0"), files)),
        Options(allow_undefined=EVERY_NAME, allow_redefined=EVERY_NAME),
    )
    new.add("measured", {"summary": "Measured.", "versions": ">=0"}, Changes(changes))
    return new.finish()["measured"]


def measure_release(package: str, first: str, second: str) -> None:
    """Capture all changes between two releases, and print how many edits are structural."""
    old, new = python_files(package, first), python_files(package, second)
    changes = {path: new.get(path) for path in {*old, *new} if old.get(path) != new.get(path)}
    patch = captured(old, changes)
    ops = Counter(edit["op"] for edit in patch.edits)
    in_kept_files = ops.total() - len(old.keys() ^ new.keys())
    print(
        f"{package} {first} to {second}: {len(changes)} files replayed exactly, "
        f"{patch.structural} of {ops.total()} edits structural "
        f"({patch.structural / ops.total():.1%}; "
        f"{patch.structural / in_kept_files:.1%} without new and deleted files)\n"
        f"  {dict(ops.most_common())}"
    )


@dataclass(frozen=True, eq=False)
class Row:
    """A statement, or the start of a block.

    Rows come from CPython's parser, so that wheelmend does not judge its own results.
    """

    text: str  # a compound statement's header, or all of a simple one
    block: list[ast.stmt]
    index: int  # -1 for the start of the block

    def below(self, rows: list["Row"]) -> "Row | None":
        """Return the next row in the same block, if there is one."""
        return next((r for r in rows if r.block is self.block and r.index == self.index + 1), None)


def rows_of(node: ast.AST) -> Iterator[Row]:
    """Yield the rows inside a node, in source order."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        block = getattr(node, field, [])
        if field in ("handlers", "cases"):
            yield from (row for clause in block for row in rows_of(clause))
        elif block:
            yield Row(f"{field} of {head_of(node)}", block, -1)
            for index, statement in enumerate(block):
                yield Row(head_of(statement), block, index)
                yield from rows_of(statement)


def head_of(node: ast.AST) -> str:
    """Return the first line of a node, in a standard layout."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return f"def {node.name}"
    return ast.unparse(node).strip().partition("\n")[0]


@lru_cache(maxsize=4)
def functions_in(source: bytes) -> dict[str, list[Row]]:
    """Return the rows of each function and method, by name."""
    module = ast.parse(source).body
    bodies = [("", module), *((n.name, n.body) for n in module if isinstance(n, ast.ClassDef))]
    return {
        f"{name}.{node.name}": list(rows_of(node))
        for name, body in bodies
        for node in body
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    }


def successors(old: list[Row], new: list[Row]) -> dict[Row, Row]:
    """Map each old row to the same new row, or to the most similar one that replaced it."""
    found: dict[Row, Row] = {}
    matcher = difflib.SequenceMatcher(None, [r.text for r in old], [r.text for r in new], False)
    for tag, i, i_stop, j, j_stop in matcher.get_opcodes():
        others = {row.text: row for row in new[j:j_stop]}
        if tag == "equal":
            found.update(zip(old[i:i_stop], new[j:j_stop], strict=True))
        elif tag == "replace":
            for row in old[i:i_stop]:
                closest = difflib.get_close_matches(row.text, others, n=1)
                if closest:
                    found[row] = others[closest[0]]
    for row in old:  # a row whose text is unique on both sides is the same row, even if it moved
        twins = [[one for one in side if one.text == row.text] for side in (old, new)]
        if len(twins[0]) == len(twins[1]) == 1:
            found[row] = twins[1][0]
    return found


@dataclass(frozen=True)
class Insertion:
    """A line below the statement `upper` of a function."""

    path: str
    function: str
    rows: list[Row]
    upper: Row

    @property
    def public_name(self) -> str:
        """The function's name without a leading underscore, which releases may add or drop."""
        return self.function.replace("._", ".")

    def made_in(self, source: bytes) -> bytes:
        """Return the source with the line inserted."""
        statement, lines = self.upper.block[self.upper.index], source.splitlines(keepends=True)
        at = statement.end_lineno or 0
        lines.insert(at, b" " * statement.col_offset + MARK.encode() + newline_of(source))
        return b"".join(lines)

    def neighbours_survive(self, later: bytes) -> bool:
        """Return whether both neighbours are unchanged and still adjacent in a later release."""
        rows = functions_in(later).get(self.function, [])
        became, lower = successors(self.rows, rows), self.upper.below(self.rows)
        kept = all(
            row in became and became[row].text == row.text for row in (self.upper, lower) if row
        )
        return kept and became[self.upper].below(rows) is (became[lower] if lower else None)

    def verdict(self, patched: bytes | None) -> str:
        """Return "right", "wrong" or "refused".

        The line is right directly below its upper neighbour, or directly above its lower one.
        """
        if patched is None:
            return "refused"
        try:
            functions = functions_in(patched)
        except SyntaxError:
            return "wrong"
        renamed = [name for name in functions if name.replace("._", ".") == self.public_name]
        rows = functions.get(self.function) or (functions[renamed[0]] if renamed else [])
        mark = next((row for row in rows if row.text == MARK), None)
        became = successors(self.rows, [row for row in rows if row is not mark])
        upper, lower = (
            became.get(self.upper),
            became.get(self.upper.below(self.rows) or self.rows[0]),
        )
        is_below = mark and upper and upper.below(rows) is mark
        is_above = mark and lower and mark.below(rows) is lower
        return "right" if is_below or is_above else "wrong"


def by_wheelmend(path: str, old: bytes, edited: bytes, later: bytes) -> bytes | None:
    """Apply an edit to a later release with wheelmend. Return None if it refuses."""
    patch = captured({path: old}, {path: edited})
    vendor = Vendor("", {"measured.toml": patch.text.encode(), **patch.payloads})
    return plan(vendor, "1", {path: later}).changes.get(path)


def by_gnu_patch(path: str, old: bytes, edited: bytes, later: bytes) -> bytes | None:
    """Apply an edit to a later release with GNU patch. Return None if it refuses."""
    before, after = old.splitlines(keepends=True), edited.splitlines(keepends=True)
    diff = b"".join(difflib.diff_bytes(difflib.unified_diff, before, after, b"old", b"new"))
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, Path(path).name)).write_bytes(later)
        run = subprocess.run(
            ["patch", "--force", "--binary", file], input=diff, capture_output=True, check=False
        )
        return None if run.returncode else file.read_bytes()


def insertions_in(path: str, source: bytes) -> Iterator[Insertion]:
    """Yield every place in a file's functions where a line can go below a statement."""
    lines = source.splitlines()
    for function, rows in functions_in(source).items():
        for row in rows:
            if row.index < 0 or row.text.startswith(("return", "raise", "break", "continue")):
                continue
            node = row.block[row.index]
            line = lines[node.lineno - 1]
            starts_line = not line[: node.col_offset].strip()  # unlike the `y` of `if x: y`
            if starts_line and not line.lstrip().startswith(b"elif"):
                yield Insertion(path, function, rows, row)


def measure_carry(package: str, first: str, second: str, samples: int, seed: int) -> None:
    """Insert lines at random places, and print where each tool puts them in a later release."""
    old, new = python_files(package, first), python_files(package, second)
    places: list[Insertion] = []
    for path in sorted(old.keys() & new.keys()):
        if old[path] != new[path]:
            places += insertions_in(path, old[path])
    tally: dict[tuple[str, bool], Counter[str]] = {}
    for place in random.Random(seed).sample(places, samples):
        source, later = old[place.path], new[place.path]
        survive = place.neighbours_survive(later)
        for name, carry in (("wheelmend", by_wheelmend), ("GNU patch", by_gnu_patch)):
            verdict = place.verdict(carry(place.path, source, place.made_in(source), later))
            tally.setdefault((name, survive), Counter())[verdict] += 1
            if verdict == "wrong" or (verdict, name, survive) == ("refused", "wheelmend", True):
                line = place.upper.block[place.upper.index].end_lineno
                print(f"  {name}, {verdict}: below {place.path}:{line}", flush=True)
    print(f"{package} {first} to {second}: {samples} of {len(places)} places, seed {seed}")
    for (name, survive), counts in sorted(tally.items(), reverse=True):
        verdicts = ", ".join(f"{counts[one]} {one}" for one in ("right", "refused", "wrong"))
        print(f"  {name}, neighbours {'survive' if survive else 'changed'}: {verdicts}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=["releases", "carry"])
    parser.add_argument("pairs", nargs="*", metavar="PACKAGE:OLD:NEW")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tune_interpreter()
    is_carry = options.measurement == "carry"
    for pair in options.pairs or ([REFORMATTED] if is_carry else NEIGHBOURS):
        package, first, second = pair.split(":")
        if is_carry:
            measure_carry(package, first, second, options.samples, options.seed)
        else:
            measure_release(package, first, second)


if __name__ == "__main__":
    main()
