"""Changes that git would merge, through the real `rebase`. Each case is: base, ours, theirs, and
then words from the conflict's reason, or the right result. A version is acme/core.py, or files.
"""

import pytest


def run(*lines, name="run"):
    return f"def {name}(x, s):\n" + "".join(f"    {line}\n" for line in lines)


A, B, C, D, SYNC = "a = x.a()", "b = x.b()", "c = x.c()", "d = x.d()", "x.sync()"
CHECK = 'assert x.kind == "cuda", "needs CUDA"'
START = "\n\n" + run("x.go()", name="start")
LOAD = run("raw = open(x).read()", 'rows = raw.split(",")', "return rows[:10]", name="load")
FIXED = LOAD.replace("10", "99")
BASE = run(A, B, C, D)


def apart(ours, theirs, base=(A, B, C, D), wrap=run):
    """Return three versions in which we add lines near the top, and upstream at the end."""
    first, *rest = base
    return wrap(*base), wrap(first, *ours, *rest), wrap(*base, *theirs)


def both(ours, theirs, base=(A, B, C, D), wrap=run):
    """Return those three, and the version with the lines of both."""
    return *apart(ours, theirs, base, wrap), wrap(base[0], *ours, *base[1:], *theirs)


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


def init(*lines):
    return text("class C:", "    def __init__(self):", *(f"        {line}" for line in lines))


def listed(*items):
    return text("NAMES = [", *(f'    "{item}",' for item in items), "]")


def keywords(*names):
    return text("dict(", *(f"    {name}=1," for name in names), ")")


def decorated(*names):
    return text("import marks", *(f"@marks.{name}" for name in names), "def f(): ...")


def in_json(*lines):
    return {"acme/c.json": text("{", *(f"  {line}" for line in lines), '  "z": 0', "}")}


def in_file(name):
    return lambda *lines: {f"acme/{name}": text(*lines)}


def branches(*cases):
    lines = [line for case, n in cases for line in (f'elif x == "{case}":', f"    return {n}")]
    return run(lines[0].removeprefix("el"), *lines[1:])


FIELDS = [f"self.{name} = 1" for name in "abcd"]
OPTIONS = [f'x.add_argument("--{name}")' for name in "abcd"]
KEYS = [f'"{name}": 1,' for name in "abcd"]
SETTINGS = [f"{name} = 1" for name in "abcd"]
INI, FIXED_INI = text(*SETTINGS), text("a = 2", *SETTINGS[1:])
INIS = ["acme/a.ini", "acme/b.ini"]
CASES = [("a", 1), ("b", 2), ("c", 3)]
OPS = {"acme/ops/__init__.py": "", "acme/ops/a.py": LOAD, "acme/ops/names.py": listed("a", "b")}
KERNELS = {path.replace("ops", "kernels"): content for path, content in OPS.items()}
NPU = {"acme/ops/npu.py": "N = 1\n"}
APPEND, REPLACE = ["    for part in s:", "        x.parts.append(part)"], ["    x.parts = s"]
BOX = init("self.raw = [0]") + "\n    def fill(self, x):\n"
SINK = "class Sink:\n    def write(self, data): ...\ndef send(sink):\n    sink.write(1)\n"
MINE = "from acme.core import Sink\nclass Mine(Sink):\n    def write(self, data): ...\n"
JOB = {"acme/job.py": "class Job:\n    resumed: bool = False\n", "acme/other.py": "resumed = []\n"}
STARTER = "from acme.job import Job\ndef start(job: Job):\n    print(job)\n"
OPTS = 'class Opts:\n    size = 1\n    """How many."""\n'
OUR_OPT, THEIR_OPT = '\n    npu = 1\n    """Use it."""\n', '\n    depth = 2\n    """How deep."""\n'


def fill(*lines):
    return BOX + "".join(f"        {line}\n" for line in lines)


MOVED, COPY, TWICE = "upstream moved code", "new copy", "at another place"

CONFLICTS = {
    "a deleted call that moved": (run(A, B, C, D, SYNC), BASE, run(A, SYNC, B, C, D), MOVED),
    "a deleted assert that moved": (run(A, CHECK, B, C, D), BASE, run(A, B, C, CHECK, D), MOVED),
    "a deleted assert that moved into an if": (
        run(A, CHECK, B, C, D),
        BASE,
        run(A, B, C, "if c:", f"    {CHECK}", D),
        MOVED,
    ),
    "a deleted assert that moved to another function": (
        run(A, CHECK, B) + START,
        run(A, B) + START,
        run(A, B) + START + f"    {CHECK}\n",
        MOVED,
    ),
    "a deleted assert that moved to another file": (
        run(A, CHECK, B),
        run(A, B),
        {"acme/core.py": run(A, B), "acme/new.py": run(CHECK)},
        MOVED,
    ),
    "a deleted import that was sorted elsewhere": (
        text("import os", "import flash", "import sys", "", "X = 1"),
        text("import os", "import sys", "", "X = 1"),
        text("import os", "import sys", "", "import flash", "", "X = 1"),
        MOVED,
    ),
    "a deleted item that moved": (listed(*"xabcd"), listed(*"abcd"), listed(*"abcdx"), MOVED),
    "a deleted assert that moved and was reworded": (
        run(CHECK, A, B),
        run(A, B),
        run(A, B, CHECK.replace("needs", "needs a")),
        MOVED,
    ),
    "a deleted import that moved into a function": (
        f"import flash\n{BASE}",
        BASE,
        run("import flash", A, B, C, D),
        MOVED,
    ),
    "a deleted keyword that moved": (
        keywords(*"xabcd"),
        keywords(*"abcd"),
        keywords(*"abcdx"),
        MOVED,
    ),
    "a deleted setting that moved": (
        *(
            in_file("c.ini")(*lines)
            for lines in (["x = 2", *SETTINGS], SETTINGS, [*SETTINGS, "x = 2"])
        ),
        MOVED,
    ),
    "a deleted file whose function went into another": (
        {"acme/old.py": LOAD, "acme/core.py": BASE},
        BASE,
        f"{BASE}\n\n{LOAD}",
        MOVED,
    ),
    "a moved call that upstream deleted": (
        run(A, B, C, D, SYNC),
        run(A, SYNC, B, C, D),
        BASE,
        "the patch moves",
    ),
    "a moved statement that upstream moved and changed": (
        fill(A, B, "self.raw[0] = x", C, D),
        fill("self.raw[0] = x", A, B, C, D),
        fill(A, B, C, D, "self.raw[0] = x").replace("raw", "sizes"),
        "the patch moves",
    ),
    "one increment": (*apart(["x.count += 1"], ["x.count += 1"]), TWICE),
    "one increment, spelled out": (*apart(["s += 1"], ["s = s + 1"]), "the same conversion"),
    "one increment, turned round": (*apart(["s = 1 + s"], ["s += 1"]), "the same conversion"),
    "one flag, turned round": (*apart(["s |= x"], ["s = x | s"]), "the same conversion"),
    "one increment, once in place": (
        run(A, B, C, "x.send(s)"),
        run("s += 1", A, B, C, "x.send(s)"),
        run(A, B, C, "x.send(s + 1)"),
        "the same conversion",
    ),
    "one lock around different lines": (
        BASE,
        run("with x.lock:", f"    {A}", B, C, D),
        run(A, B, C, "with s, x.lock:", f"    {D}"),
        "the same `with`",
    ),
    "a copy of the patched data file": (
        in_json(*KEYS),
        in_json(*KEYS, '"n": 1,'),
        in_json(*KEYS) | {"acme/new.json": in_json(*KEYS[1:], '"e": 2,')["acme/c.json"]},
        "new copy of acme/c.json",
    ),
    "one scaling": (*apart(["x = x * s"], ["x = x * s"]), TWICE),
    "one registration": (
        *apart(['print("npu")'], ['print("npu")'], [f"print({n})" for n in range(4)], text),
        TWICE,
    ),
    "one item": (*apart("n", "n", "abcd", listed), TWICE),
    "one attribute": (
        *apart(["self.limit = 10"], ["self.limit = 99"], FIELDS, init),
        "`self.limit`",
    ),
    "one branch": (*apart([("n", 10)], [("n", 99)], CASES, branches), TWICE),
    "one option": (
        *apart(*([f'x.add_argument("--n", default={n})'] for n in (1, 2)), OPTIONS),
        TWICE,
    ),
    "one key of a table": (*apart(['x["n"] = 1'], ['x["n"] = 2']), TWICE),
    "one JSON key": (*apart(['"n": 10,'], ['"n": 99,'], KEYS, in_json), TWICE),
    "one TOML key": (*apart(["n = 10"], ["n = 10"], SETTINGS, in_file("c.toml")), TWICE),
    "one conversion": (
        run("t = s", A, B, "x.wait(t)"),
        run("t = s / 1000", A, B, "x.wait(t)"),
        run("t = s", A, B, "x.wait(t / 1000)"),
        "the same conversion",
    ),
    "one change of unit, in a caller and in what it calls": (
        run("t = s", "start(x, t)") + START + "    x.wait(s)\n",
        run("t = s * 0.001", "start(x, t)") + START + "    x.wait(s)\n",
        run("t = s", "start(x, t)") + START + "    x.wait(s / 1000, poll=True)\n",
        "the same conversion",
    ),
    "one decorator": (*apart("n", "n", "abcd", decorated), TWICE),
    "one conversion, once in place": (
        run(A, B, C, "x.send(s)"),
        run("s = s.encode()", A, B, C, "x.send(s)"),
        run(A, B, C, "x.send(s.encode())"),
        "the same conversion",
    ),
    "a feature that upstream made in its own way": (
        run("for step in s:", "    x = step(x)", "return x"),
        run(
            "seen = []", "for step in s:", "    seen.append(x)", "    x = step(x)", "return x, seen"
        ),
        run("seen = []", "for step in s:", "    x = step(x, record=seen)", "return x, seen"),
        "in its own way",
    ),
    "an assert in branches that we swapped": (
        run("if not x.restarted:", *APPEND, "else:", *REPLACE),
        run("if x.restarted or x.forced:", *REPLACE, "else:", *APPEND),
        run("if not x.restarted:", *APPEND, "else:", "    assert not x.parts", *REPLACE),
        "swapped these branches",
    ),
    "a copy of the patched function": (
        LOAD,
        FIXED,
        {"acme/core.py": LOAD, "acme/v2.py": LOAD},
        COPY,
    ),
    "a copy of the patched constant": (
        "N = 10\n",
        "N = 99\n",
        {"acme/core.py": "N = 10\n", "acme/v2.py": "N = 10\n"},
        COPY,
    ),
    "a copy of the patched statement": (
        run("x.load(s)", A, B, C),
        run("x.load(s, safe=True)", A, B, C),
        run("x.load(s)", A, B, C, "if c:", "    x.load(s)"),
        COPY,
    ),
    "a new file in a renamed folder": (OPS, OPS | NPU, KERNELS, "to acme/kernels/"),
    "a new file and its entry in a renamed folder": (
        OPS,
        OPS | NPU | {"acme/ops/names.py": listed("a", "b", "npu")},
        KERNELS,
        "to acme/kernels/",
    ),
    "an override with the old signature": (
        SINK,
        {"acme/core.py": SINK, "acme/mine.py": MINE},
        SINK.replace("data", "data, flush").replace("(1)", "(1, True)"),
        "write",
    ),
    "a field of a parameter that is gone": (
        JOB | {"acme/core.py": STARTER},
        JOB | {"acme/core.py": STARTER + "    assert not job.resumed\n"},
        JOB | {"acme/core.py": STARTER, "acme/job.py": "class Job:\n    restarts: int = 0\n"},
        "resumed",
    ),
}

MERGES = {
    "a deleted return, and a new one elsewhere": (
        run(A, "return None") + START,
        run(A) + START,
        run(A, "return None") + START + "    return None\n",
        run(A) + START + "    return None\n",
    ),
    "two increments": both(["x.count += 1"], ["x.total += 1"]),
    "two locks": (
        BASE,
        run("with x.lock:", f"    {A}", B, C, D),
        run(A, B, C, "with s.lock:", f"    {D}"),
        run("with x.lock:", f"    {A}", B, C, "with s.lock:", f"    {D}"),
    ),
    "a copy of a data file that has the fix": (
        {"acme/a.ini": INI},
        {"acme/a.ini": FIXED_INI},
        *({"acme/a.ini": old, "acme/b.ini": FIXED_INI} for old in (INI, FIXED_INI)),
    ),
    "a copy of a data file that the patch leaves alone": (
        *({"acme/a.ini": old, "acme/b.ini": f"{INI}e = 1\n"} for old in (INI, FIXED_INI)),
        *(
            {"acme/a.ini": old, "acme/b.ini": f"{INI}e = 1\n", "acme/c.ini": f"{INI}e = 1\n"}
            for old in (INI, FIXED_INI)
        ),
    ),
    "one statement in two functions": (
        BASE + START,
        run(A, SYNC, B, C, D) + START,
        BASE + START + f"    {SYNC}\n",
        run(A, SYNC, B, C, D) + START + f"    {SYNC}\n",
    ),
    "one plain test around different code": both(["if s:", "    x.f()"], ["if s:", "    x.g()"]),
    "two attributes": both(["self.low = 10"], ["self.high = 99"], FIELDS, init),
    "two branches": both([("n", 10)], [("m", 99)], CASES, branches),
    "two options": both(['x.add_argument("--n")'], ['x.add_argument("--m")'], OPTIONS),
    "one JSON key in two objects": both(
        ['"e": {', '  "n": 1', "},"], ['"f": {', '  "n": 2', "},"], KEYS, in_json
    ),
    "one TOML key in two tables": both(
        ["n = 1"], ["n = 2"], [*SETTINGS, "[other]"], in_file("c.toml")
    ),
    "one function for two new values": both(["m = len(a)"], ["n = len(d)"]),
    "two conversions": (
        run("t = s", A, B, "x.wait(t)"),
        run("t = s / 1000", A, B, "x.wait(t)"),
        run("t = s", A, B, "x.wait(t + 1)"),
        run("t = s / 1000", A, B, "x.wait(t + 1)"),
    ),
    "a feature of which upstream took only a part": (
        BASE,
        *(run("seen = []", A, B, C, D, *use) for use in (["x.f(seen)"], [], ["x.f(seen)"])),
    ),
    "one more copy of what has copies already": (
        {"acme/core.py": LOAD, "acme/a.py": LOAD},
        {"acme/core.py": FIXED, "acme/a.py": LOAD},
        {"acme/core.py": LOAD, "acme/a.py": LOAD, "acme/b.py": LOAD},
        {"acme/core.py": FIXED, "acme/a.py": LOAD, "acme/b.py": LOAD},
    ),
    "a copy that has the fix": (
        LOAD,
        FIXED,
        *({"acme/core.py": core, "acme/v2.py": FIXED} for core in (LOAD, FIXED)),
    ),
    "a new file in a folder that lost one": (
        OPS,
        OPS | NPU,
        *({**dict(list(OPS.items())[:2]), **more} for more in ({}, NPU)),
    ),
    "documented attributes": (OPTS, OPTS + OUR_OPT, OPTS + THEIR_OPT, OPTS + THEIR_OPT + OUR_OPT),
    "a wrapped loop that upstream reformatted": (
        run("for n in s:", "    # one", "    # two", "    x.f(n,", "        1)"),
        run(
            "if x:",
            "    for n in s:",
            "        # one",
            "        # two",
            "        x.f(n,",
            "            1)",
        ),
        run("for n in s:", "    # one two", "    x.f(n, 1)"),
        run(
            "if x:",
            "    for n in s:",
            "        # one",
            "        # two",
            "        x.f(n,",
            "            1)",
        ),
    ),
}


def files_of(version):
    files = {"acme/core.py": version} if isinstance(version, str) else version
    return {"acme/__init__.py": "", "acme/core.py": "", **files}


def prepare(project, base, ours, theirs):
    """Publish the base and upstream's version, and capture ours as a patch."""
    base, ours, theirs = map(files_of, (base, ours, theirs))
    project.release("1.0", files=base)
    project.release("2.0", files=theirs)
    project.json("unpack", "acme", "--version", "1.0", "--out", "work")
    for path in base.keys() - ours.keys():
        (project.root / "work" / path).unlink()
    for path, content in ours.items():
        (project.root / "work" / path).write_text(content)
    project.json("capture", "acme", "fix", "--edited", "work", "--summary", "A fix.")


@pytest.mark.parametrize("case", CONFLICTS)
def test_it_stops(project, case):
    *versions, words = CONFLICTS[case]
    prepare(project, *versions)
    assert words in " ".join(found["reason"] for found in project.rebase(status=1)["conflicts"])


@pytest.mark.parametrize("case", MERGES)
def test_a_near_miss_merges(project, case):
    *versions, expected = MERGES[case]
    prepare(project, *versions)
    project.rebase()
    files = project.files("2.0").items()
    assert {path: new.decode() for path, new in files if path.startswith("acme/")} == files_of(
        expected
    )


def test_a_deleted_call_that_is_really_gone_is_absorbed(project):
    prepare(project, run(A, SYNC, B, C, D), BASE, run(A, B, C) + START)
    assert project.results() == ["absorbed"]


BACKPORTS = {
    "a function that went to another file": (
        {"acme/core.py": f"{BASE}\n\n{LOAD}", "acme/io.py": "N = 1\n"},
        {"acme/core.py": BASE, "acme/io.py": f"N = 1\n\n\n{LOAD}"},
        {},
    ),
    "a statement that a call took over": (
        {"acme/core.py": run(A, CHECK, B)},
        {"acme/core.py": run(A, "x.check()", B)},
        {"acme/new.py": run(CHECK)},
    ),
    "a changed function and a copy of the old one": (
        {"acme/core.py": LOAD},
        {"acme/core.py": FIXED, "acme/legacy.py": LOAD},
        {},
    ),
}


@pytest.mark.parametrize(("base", "both", "upstreams"), BACKPORTS.values(), ids=BACKPORTS)
def test_a_change_that_upstream_made_too_is_absorbed(project, base, both, upstreams):
    prepare(project, base, both, both | upstreams)
    assert set(project.results()) == {"absorbed"}


def test_a_copy_of_a_data_file_gets_the_fix_by_hand(project):
    prepare(project, {"acme/a.ini": INI}, {"acme/a.ini": FIXED_INI}, dict.fromkeys(INIS, INI))
    project.rebase(status=1)
    project.resume(status=1)
    (project.work / "acme/b.ini").write_text(FIXED_INI)
    project.resume()
    assert [project.files("2.0")[path].decode() for path in INIS] == [FIXED_INI, FIXED_INI]
