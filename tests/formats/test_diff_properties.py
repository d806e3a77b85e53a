"""Generated diffs, judged by `git apply`. All cases share one folder, so git runs only twice."""

import random
import subprocess

from wheelmend.errors import PatchError
from wheelmend.formats.diffs.hunks import apply_hunks
from wheelmend.formats.diffs.reader import parse_diff
from wheelmend.formats.diffs.writer import write_diff

CASES = 400
HEADER = [b"# one", b"# two", b"# three", b"# four"]
LINES = [b"", b"pass", b"-- a", b"++ b", b"@@ c", b"\\ d", b"\xe9", b"def f():", b"    return"]
LINES += [b"x = %d" % number for number in range(20)]


def generate(rng):
    """Return a file, an edited copy, and the file that the diff between them is applied to."""
    old = rng.choices(LINES, k=rng.randint(1, 30))
    new = list(old)
    for _ in range(rng.randint(1, 3)):
        row = rng.randint(0, len(new))
        new[row : row + rng.randint(0, 2)] = rng.choices(LINES, k=rng.randint(0, 2))
    target = list(old)
    if rng.random() < 0.5:  # Upstream moved the code, or changed it.
        target.insert(rng.randint(0, len(old) - 1), b"upstream = 1")
        # Git never moves a hunk that starts at line 1. We do, so it cannot judge that case.
        old, new, target = HEADER + old, HEADER + new, HEADER + target
    old_ending, new_ending = rng.choices([b"\n", b""], weights=[9, 1], k=2)
    return (
        b"\n".join(old) + old_ending,
        b"\n".join(new) + new_ending,
        b"\n".join(target) + old_ending,
    )


def test_a_diff_that_applies_gives_the_same_file_as_git(tmp_path):
    rng = random.Random(0)
    accepted, results, moved = [], {}, 0
    for number in range(CASES):
        old, new, target = generate(rng)
        if old == new:
            continue
        path = f"{number}.txt"
        diff = write_diff({path: old}, {path: new}, was_executable=lambda _: False, executable={})
        (parsed,) = parse_diff(diff)
        try:
            patched = apply_hunks(target, parsed)
        except PatchError:
            assert target != old, diff
            continue
        assert patched is not None, diff
        assert patched == new or target != old, diff
        moved += target != old
        (tmp_path / path).write_bytes(target)
        accepted.append(diff)
        results[path] = patched

    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"]
    subprocess.run(command, cwd=tmp_path, input=b"".join(accepted), check=True)
    assert {path: (tmp_path / path).read_bytes() for path in results} == results
    assert len(results) >= CASES * 0.5
    assert moved >= CASES * 0.1
