"""What each operation can prove, on fixed files and on near misses."""

import pytest

from tests.ops.test_examples import EXAMPLES
from tests.support.evidence import FAILED, PROVEN, UNPROVEN, planned, verdict
from tests.support.specs import edit, text
from wheelmend.editing.metadata import example_entry_points, example_metadata
from wheelmend.errors import ErrorKind

ONLY_ADD = ("insert", "move", "add_", "set_", "put_file", "backport")


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_only_an_edit_that_adds_or_ensures_is_proved_by_its_fixed_files(name, example):
    keys = text(example.edit)
    options = {"payloads": example.payloads, "releases": example.releases}
    found = verdict(example.after, f'op = "{name}"\n{keys}', **options)
    if name.startswith(ONLY_ADD) or "missing_ok" in keys or 'name = "torch"' in keys:
        assert found == PROVEN
    else:
        assert found == UNPROVEN


def arguments(op, call, **keys):
    return edit(op, part="arguments", match=f"{call}($$$)", **keys)


CAST = edit("replace", match="np.float", code="float")
WIDEN = edit("replace", match="kind = half", code="kind = single")
WRAP = edit("replace", match="ready()", code="ready() or forced()")
DROP = edit("delete", match="check()", follows="probe()", precedes="start()")
DROP_INSIDE = edit("delete", match="check()", within="if old:")
WARM = edit("insert", after="setup()", code="warm()\nlog()")
BRANCH = edit("insert", after="if a:", code="elif b:\n    y()")
MOVE = edit("move", match="use()", after="load()")
NO_DTYPE = arguments("remove_item", "load", item="dtype")
NO_JIT = edit("remove_item", scope="f", part="decorators", item="torch.compile")
PAD = arguments("change_item", "pad", item="0", code="1")
ORDER = edit("add_item", part="entries", match="ORDER = $_", after="'auth'", code="'csrf'")
KEYWORD = arguments("add_item", "f", after="a", code="b=2")
NO_IMPORT = edit("remove_import", match="from hub import cached, old")
NO_IMPORTS = edit("remove_import", file="acme/*.py", match="from hub import cached", count=2)
REDIRECT = edit("replace_import", match="from old import a, b", code="from new import a, b")
GUARD_CODE = "try:\n    import gpu\nexcept ImportError:\n    gpu = None\n"
GUARD = edit("replace_import", match="import gpu", code=GUARD_CODE)
TEXT = edit("replace_text", match="A = 5", code="A = 6", count=1)
BOTH_FILES = edit("insert", file="acme/*.py", after="a()", code="x()", count=2)
NO_FILE = edit("delete_file", file="acme/bad.py")
NEW_FILE = edit("put_file", file="acme/new.py", content="A = 1\n")
NO_BLACK = edit("remove_requirement", name="black")
SWAP = edit("change_requirement", name="cv", to="cv-headless")
NO_SCRIPT = edit("remove_entry_point", group="console_scripts", name="bench")


@pytest.mark.parametrize(
    ("change", "files", "expected"),
    [
        # The new code is there for another reason, and the defect has another spelling.
        (CAST, "def scale(x: float):\n    return numpy.float(x)\n", UNPROVEN),
        (WIDEN, "if cpu:\n    kind = single\nelse:\n    kind = float16\n", UNPROVEN),
        (WRAP, "a = ready() or forced()\nb = is_ready()\n", UNPROVEN),
        (PAD, "pad(x, 2, 1)\n", UNPROVEN),
        (TEXT, "A = 0x5\nDATA = 6\n", UNPROVEN),
        (REDIRECT, "from old import c as a\ndef f():\n    from new import a, b\n", UNPROVEN),
        (GUARD, f"import gpu.kernels as k\n{GUARD_CODE}", UNPROVEN),
        (SWAP, example_metadata("Requires-Dist: cv2", "Requires-Dist: cv-headless"), UNPROVEN),
        # Upstream renamed it.
        (CAST, "numpy.double(x)\n", FAILED),
        (DROP, "probe()\nverify()\nstart()\n", UNPROVEN),
        (DROP, "check(device)\nprobe()\nstart()\n", UNPROVEN),
        (WARM, "prepare()\nwarm()\nlog()\n", UNPROVEN),
        (MOVE, "load()\nconsume()\n", FAILED),
        (NO_DTYPE, "load(path, torch_dtype=half)\n", UNPROVEN),
        (NO_DTYPE, "load(path, half)\n", UNPROVEN),
        (NO_DTYPE, "load(path, dtypes=half)\n", UNPROVEN),
        (NO_JIT, "@maybe_compile\ndef f(): ...\n", UNPROVEN),
        (NO_IMPORT, "from hub import fetch, legacy_download\n", UNPROVEN),
        (NO_FILE, {"acme/worse.py": ""}, UNPROVEN),
        (NO_BLACK, example_metadata("Requires-Dist: black-nightly"), UNPROVEN),
        (NO_SCRIPT, example_entry_points("[console_scripts]\nbench2 = b:main\n"), UNPROVEN),
        # Upstream moved it.
        (DROP, "probe()\nstart()\ncheck()\n", FAILED),
        (DROP_INSIDE, "check()\nif old:\n    pass\n", UNPROVEN),
        (WARM, "warm()\nlog()\nsetup()\n", "applied"),
        (BRANCH, "if a:\n    x()\nelif c:\n    z()\nelif b:\n    y()\n", FAILED),
        (MOVE, "load()\nother()\nuse()\n", "applied"),
        (ORDER, "ORDER = ['auth', 'cache', 'csrf']\n", FAILED),
        (ORDER, "ORDER = ['csrf', 'auth']\n", FAILED),
        (KEYWORD, "f(a=1, c=3, b=2)\n", UNPROVEN),
        (NEW_FILE, {"acme/other.py": "A = 1\n"}, "applied"),
        # Upstream has half of it.
        (WRAP, "a = ready() or forced()\nb = ready()\n", FAILED),
        (WARM, "setup()\nwarm()\n", "applied"),
        (KEYWORD, "f(a=1, b=3)\n", FAILED),
        (NO_IMPORT, "from hub import old, fetch\n", FAILED),
        (REDIRECT, "from old import b\ndef f():\n    from new import a, b\n", FAILED),
        (NEW_FILE, {"acme/new.py": "A = 1\nB = 2\n"}, FAILED),
        # One file does not speak for another.
        (NO_IMPORTS, {"acme/a.py": "from hub import f\n", "acme/b.py": "import hub\n"}, UNPROVEN),
        (BOTH_FILES, {"acme/a.py": "a()\nx()\n", "acme/b.py": "b()\nx()\n"}, FAILED),
        (BOTH_FILES, {"acme/a.py": "a()\nx()\n", "acme/b.py": "a()\n"}, FAILED),
        (BOTH_FILES, {"acme/a.py": "a()\nx()\n", "acme/b.py": "a()\nx()\n"}, PROVEN),
    ],
)
def test_near_misses(change, files, expected):
    assert verdict(files, change) == expected


def test_a_transformers_result_elsewhere_is_no_proof():
    payloads = {"noop.py": "import libcst\nclass Noop(libcst.CSTTransformer): ...\n"}
    change = edit("transform", transformer="noop.py:Noop", result="$_.npu")
    assert verdict("a.gpu\nb.npu\n", change, payloads=payloads) == UNPROVEN
    assert verdict("a.gpu\n", change, payloads=payloads) == FAILED


def test_a_backport_is_not_proved_by_a_definition_of_the_same_name():
    change = edit("backport", from_version="2", definition="f")
    releases = {"2": "def f():\n    return 2\n"}
    assert verdict("def f():\n    return 1\n", change, releases=releases) == FAILED


def test_one_edits_proof_does_not_cover_another():
    insert = edit("insert", after="setup()", code="warm()")
    delete = edit("delete", match="check()", follows="warm()")
    assert verdict("setup()\nwarm()\nlog()\ncheck()\n", insert, delete) == FAILED
    (result,) = planned("setup()\nwarm()\nverify()\n", [insert, delete]).patches
    assert [(one.kind, one.edit) for one in result.problems] == [(ErrorKind.UNPROVEN, 2)]


def test_the_message_shows_the_replacement_that_stands_there_already():
    (result,) = planned("other()\nkind = single\n", [WIDEN]).patches
    (problem,) = result.problems
    assert "its replacement stands there already" in problem.what
    assert problem.line == 2
    assert "kind = single" in problem.details


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_format_1_is_judged_as_format_2_is(name, example):
    def judged(spec_format):
        settings = {"vendor.toml": f'format = {spec_format}\npackage = "acme"\n'}
        options = {"payloads": {**example.payloads, **settings}, "releases": example.releases}
        change = f'op = "{name}"\n{text(example.edit)}'
        (result,) = planned(example.after, [change], **options).patches
        return result.outcome, list(map(str, result.problems)), result.warnings

    assert judged(1) == judged(2)
