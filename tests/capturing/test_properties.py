"""Random edits of a small program, whose statements repeat as real ones do."""

import random

import pytest

from tests.support.capturing import captured, replayed
from tests.support.sampling import cases
from tests.support.specs import FILE

SIMPLE = [
    "x = load(a, b)",
    "x = load(a, b, fast=True)  # hot",
    "y = {'k': 1, 'l': [a, b]}",
    "save(x,\n{0}     y)",
    "a += 1; b += 1",
    "return x",
    "pass",
    "import os",
    "from os import path, sep",
    "assert x, f'{x} $y'",
    "z: int = x.size(0) if x else (a, b)",
    '"""Text."""',
]
COMPOUND = [
    ["if x:"],
    ["if x and ready(a):", "elif y:", "else:"],
    ["if x:", "else:"],
    ["for a in b:"],
    ["try:", "except OSError as error:", "finally:"],
    ["try:", "except OSError as error:"],
    ["with lock(a), other:"],
    ["def inner(a, *, b=1):"],
    ["@cache\n{0}async def inner(a, b) -> int:"],
]


def program(shape, noise, indent="    ", depth=0):
    """`shape` decides the program, and `noise` where it departs from that."""
    lines = []
    for _ in range(shape.randint(1, 4)):
        own = random.Random(shape.random())
        if noise.random() < 0.12:
            if lines and noise.random() < 0.4:
                continue
            lines += statement(random.Random(noise.random()), noise, indent, depth)
            if noise.random() < 0.5:
                continue
        lines += statement(own, noise, indent, depth)
    return lines


def statement(own, noise, indent, depth):
    above = own.choice([[], [], [], [""], [f"{indent}# Note."], ["", f"{indent}# Part."]])
    is_simple, simple, clauses = own.random() < 0.6, own.choice(SIMPLE), own.choice(COMPOUND)
    if noise.random() < 0.08:
        simple, clauses = noise.choice(SIMPLE), noise.choice(COMPOUND)
    if is_simple or depth == 2:
        return [*above, indent + simple.replace("{0}", indent)]
    for clause in clauses:
        above = [
            *above,
            indent + clause.replace("{0}", indent),
            *program(own, noise, f"{indent}    ", depth + 1),
        ]
    return above


def source(seed, variant):
    body = program(random.Random(seed), random.Random(f"{seed} {variant}"))
    return "\n".join(["def main(a, b, x, y):", *body, ""]).encode()


@pytest.mark.parametrize("seed", range(cases(24)))
def test_any_edit_is_given_back_byte_for_byte_and_never_as_a_whole_file(seed):
    old = source(seed, "old")
    new = next(new for variant in range(99) if (new := source(seed, variant)) != old)
    patch = captured(old, new)
    assert replayed(patch, {FILE: old}).changes == {FILE: new}
    assert not patch.payloads
