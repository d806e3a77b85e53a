"""The shortcuts for long lists give what reading and laying out every item gives."""

from random import Random

import libcst as cst
import pytest

from tests.support.specs import edit, run
from wheelmend.capturing.draft import Draft
from wheelmend.capturing.python_file import capture_python
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns import lists, shape
from wheelmend.patterns.items import Slot
from wheelmend.patterns.matcher import Matcher
from wheelmend.patterns.nodes import code_of

LENGTH = shape.LONG_LIST + 2
GAPS = ["", " ", " ", "\n    ", "\n    ", "  # beside\n    ", "\n\n    # above\n  "]


@pytest.fixture
def without_shortcuts(monkeypatch):
    """Return a function that calls another while no list counts as long."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            for module in (lists, shape):
                patch.setattr(module, "LONG_LIST", 10**9)
            return function(*arguments)

    return call


@pytest.mark.parametrize("brackets", ["[]", "()", "{}"])
def test_splicing_gives_the_same_layout(brackets, without_shortcuts):
    random = Random(brackets)
    items = ",".join(f"{random.choice(GAPS)}x{number}" for number in range(LENGTH))
    ending = random.choice(["", ","]) + random.choice(GAPS)
    owner = lists.CommaList(cst.parse_expression(brackets[0] + items + ending + brackets[1]))
    new = [Slot(cst.Element(cst.Name("new")))]
    for index in [*range(6), LENGTH // 2, *range(LENGTH - 6, LENGTH)]:
        for change in [(index, 1, []), (index, 1, new), (index, 0, new), (index + 1, 0, new * 2)]:
            assert code_of(owner.spliced(*change)) == code_of(
                without_shortcuts(owner.spliced, *change)
            )


@pytest.mark.parametrize(
    ("entry", "pattern"),
    [
        ("'ab' 'c'", '"abc"'),
        ("'abc'", '"a" "bc"'),
        ("f(0x10)", "f(16)"),
        ("f'a{b!r:>4}'", 'f"a{$_!r:>4}"'),
        ("f(key=1, other=2)", "f($$$, other=$_)"),
        ("f(**options)", "f($$$)"),
        ("{'a': 1, 'b': 2}", "{$$$, 'b': 2}"),
        ("{1, 2}", "g({$$$})"),
        ("x[(1, 2)]", "x[1, $_]"),
        ("lambda a, *, b=1: a", "lambda $$$: a"),
        ("(k, 1.0)", "(k, 1.00)"),
    ],
)
def test_an_entry_is_found_however_it_is_spelled(entry, pattern):
    entry = f"g({entry})" if pattern.startswith("g(") else entry
    head = f"X = [{'None, ' * LENGTH}"
    names = "f = g = b = k = x = options = 0\n"
    edits = [
        edit(op="replace", match=pattern, code="True"),
        edit(op="change_item", part="entries", match="X = $_", item=pattern, code="True"),
    ]
    for change in edits:
        _, files = run(f"{names}{head}{entry}]\n".encode(), change)
        assert list(files.values()) == [f"{names}{head}True]\n".encode()]


def test_capture_matches_no_more_nodes_in_a_list_four_times_as_long(monkeypatch):
    calls = []
    part = Matcher.part
    monkeypatch.setattr(Matcher, "part", lambda *arguments: calls.append(1) or part(*arguments))

    def matched(length):
        old = "TABLE = {\n" + "".join(f'    "k{n}": load({n}),\n' for n in range(length)) + "}\n"
        new = old.replace("load(5)", "load(5, lazy=True)").replace('    "k15": load(15),\n', "")
        new = new.replace("load(25),", 'load(25),\n    "new": 1,').replace("load(35)", "other")
        calls.clear()
        start = Draft("a.py", Workspace({"a.py": old.encode()}))
        assert len(capture_python(start, new.encode()).edits) == 4
        return len(calls)

    in_short_list = matched(40)
    assert 0 < matched(160) <= in_short_list
