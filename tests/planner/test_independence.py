"""A patch's outcome depends on another patch only through code that the other really changed."""

from random import Random

import pytest

from tests.planner.test_properties import generated_case
from tests.support import random_edits
from tests.support.evidence import planned
from tests.support.sampling import cases
from tests.support.specs import FILE, edit

ELSEWHERE = "def elsewhere():\n    anchor()\n"


def assert_independent(source, change, other):
    """Check the change on its source and on its own result, before and after the other patch."""
    for _ in range(2):
        alone = planned(source, [change])
        expected = alone.patches[0].outcome
        assert planned(source, [change], [other]).patches[0].outcome == expected, source
        assert planned(source, [other], [change]).patches[1].outcome == expected, source
        source = alone.changes.get(FILE, source)


@pytest.mark.parametrize("seed", range(cases(60)))
def test_a_patch_that_adds_lookalikes_elsewhere_changes_no_outcome(seed):
    random = Random(seed)
    calls = [f"{name}()" for name in random.sample("abcd", 4)]
    first, second, third = random.sample(calls, 3)
    side = random.choice(["before", "after"])
    neighbour = random.choice(["follows", "precedes"])
    changes = [
        edit("insert", scope="f", code=first, **{side: second}),
        edit("insert", scope="f", code="new()", between=[first, second]),
        edit("move", scope="f", match=first, **{side: second}),
        edit("delete", scope="f", match=first, **{neighbour: second}),
        edit("replace", scope="f", match=first, code="new()", **{neighbour: second}),
    ]
    source = "def f():\n" + "".join(f"    {call}\n" for call in calls) + ELSEWHERE
    other = edit("insert", after="anchor()", code=third)
    assert_independent(source, changes[seed % len(changes)], other)


@pytest.mark.parametrize(
    "generate",
    [
        random_edits.replace_statement,
        random_edits.insert,
        random_edits.delete,
        random_edits.move,
        random_edits.edit_keyword_argument,
    ],
)
def test_a_patch_of_another_function_changes_no_generated_edits_outcome(generate):
    tried = 0
    for seed in range(12):
        source, case, _ = generated_case(generate, seed)
        if "scope" in case.keys:
            other = edit("insert", after="anchor()", code="fresh(a)")
            assert_independent(source + b"\n" + ELSEWHERE.encode(), edit(**case.keys), other)
            tried += 1
    assert tried
