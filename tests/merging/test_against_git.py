"""Random changes to different statements, whose right merge is known."""

import random

import pytest

from tests.merging.support import merge
from wheelmend.formats.markers import Labels
from wheelmend.workflows.git_merge import line_merge

COUNT = 12
CHANGES = (
    "print({n}, 'changed')\n",
    "print(\n    {n},\n    'old',\n    end='',\n)\n",
    "# about {n}\nprint({n}, 'old')\n",
    "print({n}, 'old')\nv{n} = {n}\n",
    "if v:\n    print({n}, 'old')\n",
    "",
)


def module(changes):
    statements = (changes.get(n, "print({n}, 'old')\n").format(n=n) for n in range(COUNT))
    lines = "".join(statements).splitlines(keepends=True)
    return "def run(v):\n" + "".join(f"    {line}" for line in lines)


@pytest.mark.parametrize("seed", range(4))
def test_it_settles_what_git_settles_and_is_never_wrong(seed):
    dice = random.Random(seed)
    beyond_git = 0
    for _ in range(15):
        changes = {n: dice.choice(CHANGES) for n in dice.sample(range(COUNT), 5)}
        numbers = list(changes)
        sides = [module({n: changes[n] for n in own}) for own in ([], numbers[:3], numbers[2:])]
        by_git = line_merge(*(side.encode() for side in sides), Labels())
        merged, conflicts = merge(*sides)
        if by_git.is_clean:
            assert (merged, conflicts) == (by_git.content.decode(), [])
        elif not conflicts:
            assert merged == module(changes)
            beyond_git += 1
    assert beyond_git
