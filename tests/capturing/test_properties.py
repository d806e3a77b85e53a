"""Random edits of a small program, whose statements repeat as real ones do."""

import random
import re
import warnings
from itertools import count, permutations
from textwrap import indent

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


ATOMS = [
    *("a", "b", "x.size", "0", "-1", "2.5", "None", "...", "()", "[]", "{}", "b'raw'"),
    *("'few'", '"too many. "', '"too many. " "Use fewer."', '"too many. " f"{a}"', "'$A'"),
    *('f"{a} of {b!r:>{x}}"', 'f"{a=}"', 'f"{a}" "!"', '"""One.\n  Two.\n"""', "r'\\d'"),
]
FORMS = [
    *("load(@)", "load(@, @)", "load(@, key=@)", "load(*@, **@)", "load(\n  @,  # why\n  @,\n)"),
    *("(@).run(@)", "(@).size", "x[@]", "x[@, @]", "x[@:@]", "x[@,]", "(@)", "(@,)", "(@, @)"),
    *("[@, @]", "[*@]", "{@, @}", "{@: @}", "{'k': @, **@}", "[\n  # why\n  @,\n\n  @\n]"),
    *("@ + @", "@ * @", "@ ** @", "@ % @", "-@", "not @", "@ and @", "@ or @", "@ < @", "@ in @"),
    *("@ if @ else @", "lambda: @", "lambda a, *, b=@: @", "(y := @)", "await @", "(yield @)"),
    *("[@ for a in @ if @]", "sum(@ for a in @)", "{@: @ for a in @}", "@ @", 'f"{@}"'),
    *("(@\n @)", "@ \\\n + @"),
]
LINES = [
    *("@", "y = @", "y = z = @", "y, z = @, @", "y += @", "y: @ = @", "y: @", "x[@] = @"),
    *("return @", "raise ValueError(@)", "raise @ from @", "assert @, @", "del x[@]", "@; @"),
    *("if @: @", "if @:\n>@\nelif @:\n>@", "while @:\n>@\nelse:\n>@", "for y in @:\n>@"),
    *("with @ as y, @:\n>@", "async with @:\n>@", "try:\n>@\nexcept @ as y:\n>@"),
    *("def inner(p=@, /, *q, r: @ = @, **s) -> @:\n>@", "class Inner(@, k=@):\n>@"),
    *("¤@\ndef inner(): @", "match @:\n>case [y, 1] if @: @\n>case _: @", "y = @  # why"),
]


def generated(choices, shape, noise, depth=0):
    """One of `choices`, with an expression for each `@`, and `@` for `¤`.

    Noise changes, wraps or unwraps it.
    """
    form = shape.choice(choices)
    seeds = [shape.random() for _ in range(5)]
    roll = noise.random()
    if roll < 0.02:
        form = noise.choice(choices)
    elif roll < 0.09:  # neighbours in the lists are alike
        form = choices[choices.index(form) - noise.choice([1, 2])]
    inner = [ATOMS if depth > 1 or seed < 0.4 else FORMS for seed in seeds]
    parts = (
        generated(c, random.Random(s), noise, depth + 1) for c, s in zip(inner, seeds, strict=True)
    )
    code = re.sub("@", lambda _: next(parts), form.replace("\n>", "\n    ")).replace("¤", "@")
    if depth and roll > 0.97:
        return re.sub("@", lambda _: noise.choice([code, noise.choice(ATOMS)]), noise.choice(FORMS))
    return code


def function(seed, variant):
    """A function of a few such lines, or None if it is not valid."""
    shape, noise = random.Random(seed), random.Random(f"{seed} {variant}")
    lines = [
        generated(LINES, random.Random(shape.random()), noise) for _ in range(shape.randint(1, 2))
    ]
    code = "async def main(a, b, x, load):\n" + indent("\n".join(lines), "    ") + "\n"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(code, FILE, "exec")
    except SyntaxError:
        return None
    return code.encode()


def two_versions(seed):
    attempts = ({function(f"{seed} {n}", variant) for variant in range(4)} for n in count())
    return next(sorted(found - {None})[:2] for found in attempts if len(found - {None}) > 1)


@pytest.mark.parametrize("seed", range(cases(30)))
def test_any_edit_of_expressions_is_given_back_byte_for_byte(seed):
    for old, new in permutations(two_versions(seed)):
        assert replayed(captured(old, new), {FILE: old}).changes == {FILE: new}
