"""Editing files ahead of the plan, each by itself, gives the same plan."""

import pickle
from contextlib import contextmanager
from dataclasses import replace
from random import Random

import pytest

from tests.support.specs import as_files, edit, patch_toml, vendor_of
from wheelmend.errors import SpecError
from wheelmend.planner.planning import trace
from wheelmend.progress import Reporter

MODULE = "import os\n\n\ndef f(x):\n    y = x + 1\n    return y\n"
PATHS = [f"acme/{name}.py" for name in "abcde"]
FILES = as_files(dict.fromkeys(PATHS, MODULE))
DIFF = "--- a/acme/a.py\n+++ b/acme/a.py\n@@ -1,2 +1,2 @@\n-import os\n+import re\n \n"


def doubling(path):
    return edit("replace", file=path, match="x + 1", code="x * 2")


def random_edit(random):
    path, name = random.choice(PATHS), f"z{random.randrange(9)}"
    risky = [
        {"op": "replace", "match": "x + 1", "code": "x * 2"},
        {"op": "replace", "match": "x * 2", "code": "x * 3"},
        {"op": "replace", "match": "return y", "code": f"return {name}"},
        {"op": "insert", "after": "return y", "code": "y = 0"},
        {"op": "add_import", "code": random.choice(["import os", "import re"])},
        {"op": "replace_text", "match": "(x):", "code": "(x):  # f", "count": 1},
        {"op": "delete", "match": f"{name} = y"},
    ]
    safe = {"op": "insert", "before": "return y", "code": f"{name} = y"}
    return edit(file=path, **(random.choice(risky) if random.random() < 0.3 else safe))


def planned(vendor, **options):
    """Return a plan, with each of its errors as text."""
    plan = trace(vendor, "1.0", FILES, **options).plan
    patches = [replace(one, problems=tuple(map(str, one.problems))) for one in plan.patches]
    return [replace(one, doubts=tuple(map(str, one.doubts))) for one in patches], plan.changes


class Pickling:
    """Maps as another process would, and records which files it finished."""

    def __init__(self):
        self.finished = set()

    def __call__(self, function, works):
        for work in works:
            result = function(pickle.loads(pickle.dumps(work)))
            if result:
                self.finished.add(work.path)
            yield result


def test_random_series_give_the_same_plan():
    finished = built = 0
    for seed in range(25):
        random = Random(seed)
        series = [[random_edit(random) for _ in range(random.randint(1, 4))] for _ in range(3)]
        vendor = vendor_of(*(patch_toml(*edits) for edits in series))
        map_files = Pickling()
        results, changes = planned(vendor, map_files=map_files)
        assert (results, changes) == planned(vendor), seed
        finished += bool(map_files.finished)
        built += bool(map_files.finished and changes)
    assert finished > built > 2


@pytest.mark.parametrize(
    ("other", "finished"),
    [
        (edit("insert", file="acme/a.py", at="end", code="f(1)"), PATHS),
        (edit("insert", file="acme/a*.py", at="end", code="f(1)"), PATHS[1:]),
        (edit("insert", file=["acme/a.py", "acme/z.py"], at="end", code="f(1)"), PATHS[1:]),
        (edit("insert", file="acme/a.py", at="end", code="undefined()"), PATHS[1:]),
        (edit("delete_file", file="acme/a.py"), PATHS[1:]),
        (edit("apply_diff", source="files/a.patch"), []),
    ],
)
def test_a_file_is_left_to_the_plan_unless_it_stands_alone_and_is_sound(other, finished):
    patches = patch_toml(*map(doubling, PATHS)), patch_toml(other)
    vendor = vendor_of(*patches, payloads={"files/a.patch": DIFF})
    map_files = Pickling()
    assert planned(vendor, map_files=map_files) == planned(vendor)
    assert sorted(map_files.finished) == finished


def test_a_patch_that_upstream_has_fixed_leaves_nothing_in_the_next_one_s_files():
    fixed = '[[fixed_when]]\nfile = "acme/a.py"\nmatch = "import os"'
    later = edit("insert", file="acme/a.py", at="end", code="f(1)")
    vendor = vendor_of(patch_toml(*map(doubling, PATHS), head=fixed), patch_toml(later))
    _, changes = planned(vendor, map_files=Pickling())
    assert changes == {"acme/a.py": f"{MODULE}\n\nf(1)\n".encode()}


def test_progress_counts_each_edit_and_each_file():
    counts = {}

    class Counting(Reporter):
        @contextmanager
        def counted_work(self, label, total):
            done = []
            yield lambda: done.append(None)
            counts[label] = len(done), total

    last = edit("insert", file="acme/*.py", at="end", code="f(1)", count="all")
    trace(vendor_of(patch_toml(*map(doubling, PATHS), last)), "1.0", FILES, reporter=Counting())
    assert counts == {"Making edits": (6, 6), "Parsing files": (5, 5), "Checking files": (5, 5)}


@pytest.mark.parametrize("keys", [{}, {"versions": ">9"}], ids=["in range", "out of range"])
def test_an_invalid_edit_is_reported_as_without_the_work_ahead(keys):
    invalid = edit("replace", file=PATHS[0], match="x + 1", code="$UNKNOWN", **keys)
    messages = set()
    for options in ({}, {"map_files": Pickling()}):
        with pytest.raises(SpecError) as raised:
            planned(vendor_of(patch_toml(*map(doubling, PATHS[1:]), invalid)), **options)
        messages.add(str(raised.value))
    (message,) = messages
    assert "`$UNKNOWN` is not captured" in message


@pytest.mark.parametrize(
    "folder_edit",
    [
        edit("put_file", file="acme", source="files/acme", replaces="any"),
        edit("delete_file", file="acme"),
    ],
    ids=["put_file", "delete_file"],
)
def test_an_edit_of_a_whole_folder_is_not_overwritten(folder_edit):
    series = patch_toml(folder_edit), patch_toml(*map(doubling, PATHS))
    vendor = vendor_of(*series, payloads={"files/acme/a.py": MODULE + "NEW = 1\n"})
    assert planned(vendor, map_files=Pickling()) == planned(vendor)
