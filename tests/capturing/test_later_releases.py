"""A captured patch on a later release: it keeps upstream's change, or it fails."""

import random
import re
from textwrap import indent

import pytest

from tests.support.capturing import captured, edits_of, replayed
from tests.support.sampling import cases
from tests.support.specs import FILE, as_files, vendor_of
from wheelmend.planner.planning import plan


def function(body):
    return "from lib import *\n\ndef f(x):\n" + indent(f"{body}\n", "    ")


def on_later(old, new, later):
    """The result of the patch from `old` to `new` on `later`, where it needs proof."""
    patch = captured(old, new)
    settings = {"vendor.toml": 'format = 2\npackage = "acme"\n'}
    return plan(vendor_of(patch.text, payloads=patch.payloads | settings), "1", as_files(later))


@pytest.mark.parametrize(
    ("new", "later"),
    [
        ("b(x)\nc(x)\na(x)", "if x:\n    a(x)\nb(x)\nc(x)"),
        ("b(x)\nc(x)\na(x)", "a(x)\nb(x)\nif x:\n    c(x)"),
        ("a(x)\nb(x)\nc(x)\nclean(x)", "a(x)\nb(x)\nif x:\n    c(x)\nelse:\n    slow(x)"),
    ],
    ids=["a move out of it", "a move into it", "an insertion"],
)
def test_code_does_not_cross_the_edge_of_a_branch_that_upstream_added(new, later):
    result = on_later(function("a(x)\nb(x)\nc(x)"), function(new), function(later))
    assert (result.changes, str(result.patches[0].outcome)) == ({}, "failed")


@pytest.mark.parametrize(
    ("old", "new", "later"),
    [
        ("a(x)", "a(x)\nreturn x", "a(x)\nclose(x)"),
        (
            "if x:\n    a(x)\nb(x)",
            "if x:\n    a(x)\n    return\nb(x)",
            "if x:\n    a(x)\n    c(x)\nb(x)",
        ),
    ],
)
def test_an_appended_return_does_not_cut_off_what_upstream_appends(old, new, later):
    old, new = function(old), function(new)
    assert on_later(old, new, f"{old}y = 1\n").changes == as_files(f"{new}y = 1\n")
    assert not on_later(old, new, new).changes
    (problem,) = on_later(old, new, function(later)).patches[0].problems
    assert "no longer ends its block" in problem.what


STEPS = "".join(f"    step{number}(x)\n" for number in range(9))
# The old code, the old text and the user's text in it, and upstream's later code.
LOOKALIKES = {
    "the result is in the other branch": (
        "if x:\n    t = full\nelse:\n    t = half",
        ("= half", "= full"),
        "if x:\n    t = full\nelse:\n    t = tiny",
    ),
    "the branches were swapped": (
        "if x:\n    t = full\nelse:\n    t = half",
        ("= half", "= tiny"),
        "if x:\n    t = half\nelse:\n    t = full",
    ),
    "another statement has the else": (
        "if x:\n    a()\nelse:\n    t = half",
        ("= half", "= tiny"),
        "if x:\n    a()\nif y:\n    b()\nelse:\n    t = half",
    ),
    "the loop is in another branch": (
        "if x.up:\n    for y in x:\n        send(y, 0)",
        (", 0", ", 3"),
        "if x.pay:\n    for y in x:\n        send(y, 0)",
    ),
    "a keyword was renamed": ("load(x, kind=half)", (", kind=half", ""), "load(x, sort=half)"),
    "a keyword has another value": ("load(x, kind=half)", (", kind=half", ""), "load(x, kind=b)"),
    "an argument was renamed": ("return g(x, mask)", (", mask", ""), "return g(x, the_mask)"),
    "an argument would shift": ("return g(x, mask)", (", mask", ""), "return g(x, mask, scale)"),
    "an added argument would shift": ("return g(x)", ("g(x)", "g(x, y)"), "return g(x, z)"),
    "a keyword became positional": ("return g(x)", ("g(x)", "g(x, dim=-1)"), "return g(x, 1)"),
    "a value is in another slot": ("return g(x, 0, 8)", ("0", "1"), "return g(x, 4, 8, 0)"),
    "two slots were swapped": ("return g(x, 0, 8)", ("0", "1"), "return g(x, 8, 0)"),
    "a shape was transposed": ("size = (1, 8)", ("1", "2"), "size = (8, 1)"),
    "a call was changed and moved": ("a(x)\nneed()\nb(x)", ("need()\n", ""), "need(x)\na(x)\nb(x)"),
    "a call went into a branch": (
        "a(x)\nx.flush()\nb(x)",
        ("x.flush()\n", ""),
        "a(x)\nb(x)\nif x.dirty:\n    x.flush()",
    ),
    "a call is further down": (
        "a(x)\nx.flush()\nb(x)",
        ("x.flush()\n", ""),
        "a(x)\nb(x)\nx.flush()",
    ),
    "a call became a condition": (
        "a(x)\nx.verify()\nb(x)",
        ("x.verify()\n", ""),
        "a(x)\nif x.trusted or x.verify():\n    b(x)",
    ),
    "a call is in another branch": (
        "if x.up:\n    send(x, tries=0)",
        ("=0", "=3"),
        "if x.up:\n    stream(x, tries=0)\nif x.pay:\n    send(x, tries=0)",
    ),
    "a call sends something else": (
        "send(x.body, tries=0)",
        ("=0", "=3"),
        "stream(x.body, tries=0)\nsend(x.charge, tries=0)",
    ),
    "one of two twins was replaced": (
        "if x.a:\n    lock(t=1)\nif x.b:\n    lock(t=1)",
        ("t=1", "t=None"),
        "if x.a:\n    lock(t=1)\nif x.b:\n    get(t=1)\nif x.c:\n    lock(t=1)",
    ),
    "a long block grew": (
        f"a()\nif x:\n{STEPS}",
        (f"if x:\n{STEPS}", ""),
        f"a()\nif x:\n{STEPS}    z()",
    ),
    "a rewritten loop grew": (
        f"for y in x:\n{STEPS}",
        (f"for y in x:\n{STEPS}", "batch(x)\n"),
        f"for y in x:\n    check(y)\n{STEPS}",
    ),
    "an else gained an elif": (
        f"a()\nif x:\n{STEPS}else:\n    c()\nb()",
        (f"if x:\n{STEPS}else:\n    c()\n", ""),
        f"a()\nif x:\n{STEPS}elif y:\n    raise Denied\nelse:\n    c()\nb()",
    ),
    "a definition gained a decorator": (
        "a()\ndef g(): b()",
        ("def g(): b()", ""),
        "a()\n@register\ndef g(): b()",
    ),
    "a return type came from upstream": (
        "def g(): b()",
        ("g():", "g() -> int:"),
        "def g() -> str: b()",
    ),
    "a parameter gained a default": ("def g(a, b): c()", (", b", ""), "def g(a, b=1): c()"),
    "a decorator gained arguments": ("@jit\ndef g(): c()", ("@jit\n", ""), "@jit(a)\ndef g(): c()"),
}


@pytest.mark.parametrize(("old", "change", "later"), LOOKALIKES.values(), ids=LOOKALIKES)
def test_changed_or_similar_code_is_refused(old, change, later):
    result = on_later(function(old), function(old.replace(*change)), function(later))
    assert result.patches[0].outcome == "failed"


@pytest.mark.parametrize("later", ["worker_wait: 50", "max_worker_wait: 5", "# worker_wait: 5"])
def test_text_is_matched_by_whole_lines(later):
    files = [{"a.yaml": f"{line}\nb: 2\n"} for line in ("worker_wait: 5", "worker_wait: 60", later)]
    assert on_later(*files).patches[0].outcome == "failed"


def test_a_file_that_upstream_changed_is_not_deleted():
    assert on_later({"a.txt": "old"}, {}, {"a.txt": "new"}).patches[0].outcome == "failed"


def test_a_renamed_function_keeps_what_upstream_adds_to_it():
    old = "def old(x):\n    check(x)\n    return x\n"
    new = "def new(x, first, second):\n    check(x)\n    log(first, second, level)\n    return x\n"
    old, new = (f"from lib import *\n{source}" for source in (old, new))
    grown = ("    check(x)\n", "    allow(x)\n    check(x)\n")
    result = on_later(old, new, old.replace(*grown))
    assert result.changes[FILE].decode() == new.replace(*grown)


def test_a_keyword_is_added_beside_one_that_upstream_added():
    old, new, later = (function(f"return g({it})") for it in ("x", "x, dim=1", "y, out=x"))
    assert on_later(old, new, later).changes[FILE].decode() == function("return g(y, out=x, dim=1)")


# `«old»new»` marks what the user destroys. BLOCK is a random block, and VALUE a random value.
DESTROYED = [
    "a()\n«if VALUE:\nBLOCK»»b()",
    "a()\n«for y in VALUE:\nBLOCK»batch(x)\n»b()",
    "a()\n«if x:\nBLOCKelif y:\nBLOCKelse:\nBLOCK»»b()",
    "if x:\n    a()\n«elif y:\nBLOCK»»else:\n    b()",
    "if x:\n    a()\n«else:\nBLOCK»»b()",
    "try:\n    a()\n«except OSError:\nBLOCK»»finally:\n    b()",
    "try:\n    a()\nexcept OSError:\n    c()\n«finally:\nBLOCK»»b()",
    "«try:\n    a()\nexcept OSError:\nBLOCK»a()\n»b()",
    "match x:\n    case 1:\n        a()\n«    case 2:\n        VALUE\n»»b()",
    "a()\n«def g(y=VALUE):\nBLOCK»»b()",
    "a()\n«def g():\nBLOCK»g = None\n»b()",
    "a()\n«def g():\nBLOCK»def h(z):\n    return z\n»b()",
    "a()\n«class G(VALUE):\nBLOCK»»b()",
    "a()\n«y = VALUE\nz = VALUE\n»»b()",
    "y = «VALUE»0»",
    "return g(x«, key=VALUE»»)",
    "return g(x, key=«VALUE»None»)",
    "return g(x, «VALUE»0», 1)",
    "y = {'a': 1«, 'b': VALUE»»}",
    "y = {'a': 1, 'b': «VALUE»2»}",
    "«@wrap(VALUE)\n»»def g(): pass",
    "def g(a«, b=VALUE»»): pass",
    "with a()«, hold(VALUE)»»:\n    b()",
]
MARKED = re.compile(r"«(.*?)»(.*?)»", re.DOTALL)


def random_value(rng):
    items = [f"v{rng.randrange(999)}" for _ in range(rng.choice([1, 2, 12]))]
    separator = ",\n        " if len(items) > 2 else ", "
    return rng.choice(["make({})", "[{}]", "make(key=[{}])"]).format(separator.join(items))


def random_block(rng):
    forms = ["    use({})\n", "    w = {}\n", "    if {}:\n        use(v0)\n"]
    return "".join(rng.choice(forms).format(random_value(rng)) for _ in range(rng.choice([1, 4])))


def mutations(code):
    """Yield the code with each of upstream's changes, which all bring the name `upstream`."""
    for pattern, change in [
        (r"\bv\d+", "upstream"),
        (r"\bv\d+(?=[,)\]])", r"\g<0>, upstream"),
        (r"(?m)^ +(?=use|w =|if )", r"\g<0>upstream()\n\g<0>"),
        (r"(?m)^(?=def|class)", "@upstream\n"),
        (r"(?m)^(def .*\)):", r"\1 -> upstream:"),
        (r"(?m)(?<=\n)else:", "elif upstream:\n    pass\nelse:"),
    ]:
        for found in re.finditer(pattern, code):
            yield code[: found.start()] + found.expand(change) + code[found.end() :]


@pytest.mark.parametrize("seed", range(2 * len(DESTROYED)))
def test_upstreams_change_inside_destroyed_code_is_never_lost(seed):
    rng = random.Random(seed)
    makers = {"BLOCK": random_block, "VALUE": random_value}
    marked = re.sub("BLOCK|VALUE", lambda it: makers[it[0]](rng), DESTROYED[seed // 2])
    above, destroyed, written, below = MARKED.split(marked)
    old = function(above + destroyed + below)
    patch = captured(old, function(above + written + below))
    assert patch.structural == len(patch.edits)
    changed = list(mutations(destroyed))
    for mutant in [changed[-1], *rng.sample(changed, min(len(changed), cases(5)))]:
        later = function(above + mutant + below)
        compile(later, "later", "exec")
        result = replayed(patch, as_files(later))
        assert b"upstream" in result.changes.get(FILE, later.encode()), patch.text


ROWS = "".join(f"    'row{number}',\n" for number in range(8))
PROSE = "".join(f"    This is row{number}.\n" for number in range(8))


@pytest.mark.parametrize(
    "code",
    [
        f'"""Title.\n\n{PROSE}"""\nreturn x',
        f'return g(f"""{{x}}\n{PROSE}""")',
        f"raise Error(\n{ROWS.replace(',', '')})",
        f"y = [\n{ROWS}]",
        f"x += [\n{ROWS}]",
        f"return (\n{ROWS})",
        f"g(x, names={{\n{ROWS}}})",
        f"y = sorted([\n{ROWS}]) + x",
        f"y: Literal[\n{ROWS}] = x",
        f"for y in [\n{ROWS}]:\n    a(y)",
        f"if x in (\n{ROWS}):\n    a()",
    ],
)
def test_one_changed_line_does_not_repeat_the_others(code):
    patch = captured(function(code), function(code.replace("row4", "other")))
    assert len(patch.edits) == 1
    assert "row7" not in patch.text


@pytest.mark.parametrize(
    ("old", "new", "ops"),
    [
        ("from m import b, d", "from m import a, b, c, d", ["add_import", "add_import"]),
        ("from m import a, c, d", "from m import a, b, d", ["remove_import", "add_import"]),
        (
            "from m import (\n    a,\n    c,\n)",
            "from m import (\n    a,\n    b,\n    c,\n)",
            ["add_import"],
        ),
        ("from m import a, c", "from m import (\n    a,\n    b,\n    c,\n)", ["add_import"]),
        (
            "if 1:\n    from m import a",
            "if 1:\n    from m import (\n        a,\n        b,\n    )",
            ["add_import"],
        ),
        ("y = 1\nfrom m import a", "y = 1\nfrom m import a, b", ["add_import"]),
        ("if 1:\n    from m import a, c", "if 1:\n    from m import a, b, c", ["add_import"]),
    ],
)
def test_names_in_an_import_are_import_edits(old, new, ops):
    assert [edit["op"] for edit in edits_of(f"{old}\n", f"{new}\n")] == ops
