"""Measure the merge behind `rebase` on real releases, beside `git merge-file`.

The hunks between two releases are dealt at random to the patch, to upstream, or to both.
Merging the two sides must then give the later release: the same syntax tree, apart from the
margins of docstrings and parentheses after `del`, and the same comments in order.
"""

import argparse
import ast
import difflib
import inspect
import io
import random
import subprocess
import sys
import tempfile
import tokenize
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from measure_capture import python_files
from packaging.version import Version

from wheelmend.formats.markers import Labels
from wheelmend.merging.judging import Fault, Judge
from wheelmend.merging.release import merge_patch
from wheelmend.tuning import tune_interpreter
from wheelmend.workflows.git_merge import line_merge
from wheelmend.workflows.type_check import type_check

PAIRS = (
    "arrow:1.2.0:1.3.0",
    "bleach:5.0.1:6.1.0",
    "dash:2.14.0:2.18.0",
    "httplib2:0.20.4:0.22.0",
    "jsonschema:4.17.3:4.23.0",
    "oauthlib:3.1.0:3.2.2",
    "pluggy:1.0.0:1.5.0",
    "tox:4.11.0:4.21.0",
)
OWNERS = ("ours", "ours", "theirs", "theirs", "both")
VERDICTS = ("right", "conflict", "other comments", "wrong")
DEALS_TRIED = 10


def compiles(source: bytes) -> bool:
    """Return whether a file compiles."""
    try:
        compile(source, "side", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def deal(old: bytes, new: bytes, dice: random.Random, context: int) -> tuple[bytes, bytes] | None:
    """Return two sides that compile and differ, and that have all hunks between them.

    As in a diff, two changes are one hunk if their lines of context touch.
    """
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    hunks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for _ in range(DEALS_TRIED):
        ours = theirs = b""
        owner = dice.choice(OWNERS)
        for tag, start, stop, new_start, new_stop in hunks:
            unchanged, changed = b"".join(before[start:stop]), b"".join(after[new_start:new_stop])
            if tag == "equal" and stop - start > 2 * context:
                owner = dice.choice(OWNERS)
            ours += unchanged if owner == "theirs" else changed
            theirs += unchanged if owner == "ours" else changed
        if not {ours, theirs} & {old, new} and compiles(ours) and compiles(theirs):
            return ours, theirs
    return None


def reformatted(files: Mapping[str, bytes], line_length: int) -> dict[str, bytes]:
    """Return the files as `ruff format` leaves them."""
    with tempfile.TemporaryDirectory() as folder:
        copies = {path: Path(folder, f"{number}.py") for number, path in enumerate(files)}
        for path, copy in copies.items():
            copy.write_bytes(files[path])
        options = ["--isolated", "--no-cache", "--quiet", f"--line-length={line_length}"]
        subprocess.run([sys.executable, "-m", "ruff", "format", *options, folder], check=True)
        return {path: copy.read_bytes() for path, copy in copies.items()}


def tree_of(source: bytes) -> str:
    """Return a file's syntax tree, without what a formatter changes in strings and in `del`."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Constant(str(text)) as docstring):
                lines = inspect.cleandoc(text).strip().splitlines()
                docstring.value = "\n".join(line.rstrip() for line in lines)
            case ast.Delete([ast.Tuple(targets)]):
                node.targets = targets  # `del (a, b)`
            case ast.Constant():
                node.kind = None
    return ast.dump(tree)


def comments_of(source: bytes) -> list[str]:
    """Return the words of a file's comments, in order."""
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    comments = " ".join(token.string for token in tokens if token.type == tokenize.COMMENT)
    return comments.replace("#", " ").split()


def verdict(merged: bytes | None, expected: bytes) -> str:
    """Return one of VERDICTS. `merged` is None after a conflict."""
    if merged is None:
        return "conflict"
    if merged == expected:
        return "right"
    if not compiles(merged) or tree_of(merged) != tree_of(expected):
        return "wrong"
    return "right" if comments_of(merged) == comments_of(expected) else "other comments"


def measure(
    pair: str, seed: int, context: int, line_length: int, keep: Path | None
) -> Counter[tuple[str, ...]]:
    """Return how many files got each verdict, by layout and tool."""
    package, first, second = pair.split(":")
    old, new = python_files(package, first), python_files(package, second)
    ours, theirs = {}, {}
    for path in sorted(old.keys() & new.keys()):
        if old[path] == new[path]:
            continue
        if sides := deal(old[path], new[path], random.Random(f"{seed} {path}"), context):
            ours[path], theirs[path] = sides
    tally = Counter[tuple[str, ...]]()
    for layout, upstream in (("plain", theirs), ("reformatted", reformatted(theirs, line_length))):
        release = new | upstream
        merged = merge_patch(old, ours, release, line_merge=line_merge, labels=Labels())
        judge = Judge(old, ours, release, merged.changes, merged.moves, Version(second), type_check)
        found = judge.findings()
        reasons = {
            finding.path: finding.reason for finding in found if finding.fault is not Fault.DOUBT
        }
        reasons |= {conflict.path: conflict.reason for conflict in merged.conflicts}
        for move in merged.moves:  # a change that followed moved code may conflict there
            if move.new_path in reasons:
                reasons.setdefault(move.old_path, reasons[move.new_path])
        for path in ours:
            content = merged.changes.get(path, upstream[path])
            by_git = line_merge(old[path], ours[path], upstream[path], Labels())
            own = verdict(None if path in reasons else content, new[path])
            tally[layout, "wheelmend", own] += 1
            tally[
                layout, "git", verdict(by_git.content if by_git.is_clean else None, new[path])
            ] += 1
            if keep and own != "right":
                print(f"  {layout}, {own}: {path} {reasons.get(path, '')}")
                folder = keep / f"{package}-{seed}-{layout}" / path
                folder.mkdir(parents=True, exist_ok=True)
                versions = old[path], ours[path], upstream[path], new[path], content or b""
                names = "base", "ours", "theirs", "expected", "merged"
                for name, version in zip(names, versions, strict=True):
                    (folder / name).write_bytes(version)
    return tally


def report(title: str, tally: Counter[tuple[str, ...]]) -> None:
    """Print a line for each layout and tool."""
    print(title)
    for layout in ("plain", "reformatted"):
        for tool in ("wheelmend", "git"):
            counts = [tally[layout, tool, name] for name in VERDICTS]
            listed = ", ".join(f"{n} {name}" for n, name in zip(counts, VERDICTS, strict=True))
            share = counts[0] / max(sum(counts), 1)
            print(f"  {layout:11} {tool:9} {share:6.1%} of {sum(counts)}: {listed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", metavar="PACKAGE:OLD:NEW", default=PAIRS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--context", type=int, default=3, help="the lines of context of a hunk")
    parser.add_argument("--line-length", type=int, default=70)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="save the files that are not right"
    )
    options = parser.parse_args()
    tune_interpreter()
    warnings.simplefilter("ignore")
    total = Counter[tuple[str, ...]]()
    for pair in options.pairs:
        tally = measure(pair, options.seed, options.context, options.line_length, options.keep)
        report(f"{pair}, seed {options.seed}", tally)
        total += tally
    if len(options.pairs) > 1:
        report("all", total)


if __name__ == "__main__":
    main()
