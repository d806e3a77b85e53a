"""What an edit newly shadows, redefines or duplicates."""

import sys

import pytest

from tests.support.capturing import captured
from tests.support.specs import FILE, as_files, edit, patch_toml
from wheelmend import Vendor, plan
from wheelmend.planner.soundness import RedefinedNameError, problems_in


def redefined(change):
    """The names that clash after a change. Its lines start with `+` if new, and `-` if gone."""
    lines = change.split("|")
    old = "\n".join(line.removeprefix("-") for line in lines if not line.startswith("+"))
    new = "\n".join(line.removeprefix("+") for line in lines if not line.startswith("-"))
    problems = problems_in(FILE, old.encode(), new.encode())
    assert {problem.kind for problem in problems} <= {"redefined_name", "undefined_name"}
    return [problem.name for problem in problems if isinstance(problem, RedefinedNameError)]


@pytest.mark.parametrize(
    "change",
    [
        "def f(x=None):|+  import x|  return x",
        "def f(*x):|+  import x|  return lambda: x",
        "+from a import x|x: int = 1",
        "+import x|x, y = 1, 2",
        "+import x|for x in y: pass",
        "+import x|with y as x: pass",
        "+import x|if y: x = 1",
        "+import x|if (x := y): pass",
        "+import x|try: pass|except E as x: pass",
        "+from a import x|from b import x",
        "from b import x|+from a import x",
        "from x import x|def f():|+  import x|  return x.now()",
        "x = 1|def f():|+  import x|  return x",
        "import x|def f():|  x.start()|+  import x",
        "import x|-def f():|+def f(x=None):|  return x.sep",
        "import x|def f():|+  x = 1|  return x.dumps()",
        "import x|def f():|+  for x in y: pass|  return x.dumps()",
        "class A:|-  def y(self): return 1|+  def x(self): return 1|  def x(self): return 2",
        "def x(): return 1|+def x(): return 1",
        "def x(): pass|y = x()|+class x: pass",
        "x = 1|+async def x(): pass",
        "if y:|  def x(): pass|else:|  def x(): return 1|+def x(): return 2",
        "class A:|  @property|  def x(self): pass|+  def x(self, y): pass",
        "x = y = 0|def f():|  global y|-  y = 1|+  x = 1",
        "class A(Enum):|  x = 1|+  x = 2",
        "class A:|  x: int = 1|+  x: int = 2",
        "y = {|  'x': 1,|+  \"x\": 2,|}",
        "def f():|  return {|+  x: 1,|  x: 2}",
        "-class A(x): pass|+class A(x, x): pass",
        "try: pass|except x: pass|+except x: raise",
        "match y:|  case 'x': pass|+  case 'x': y()",
        pytest.param(
            "import x|def f(p):|+  from a import x|  match p:|    case 1 if x(p): pass",
            id="read in a case guard",
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  def g(*, a=x): pass",
            id="read in a keyword-only default",
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  def g(a: x): pass", id="read in an annotation"
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  class A(metaclass=x): pass",
            id="read in a class keyword",
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  class A:|    def g(self): x()",
            id="read in an inner class",
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  return lambda x=x: x",
            id="read in a lambda's default",
        ),
        pytest.param(
            "import x|def f():|+  from a import x|  return [x for x in x]",
            id="read by a comprehension's first loop",
        ),
        pytest.param("import x|def f():|+  x: int|  return x", id="made local by an annotation"),
        pytest.param("+import x|match y:|  case [*x]: pass", id="bound by a star pattern"),
        pytest.param("+import x|match y:|  case {**x}: pass", id="bound by a mapping pattern"),
        pytest.param("+import x|z = [(x := a) for a in y]", id="bound inside a comprehension"),
        pytest.param("import x|class A:|  x: x = 1|+  x: x = 2", id="a field named like its type"),
    ],
)
def test_a_new_clash_is_found(change):
    assert redefined(change) == ["x"]


@pytest.mark.parametrize(
    "change",
    [
        "x = 1|+x = 2",
        "import x|+x = None",
        "def f(x):|+  x = x or 1|  return x",
        "x = 1|def f():|+  x = 2|  return x",
        "x = 30|-def f():|+def f(x):|  return x",
        "import x|def f():|+  import x.y|  return x",
        "import x|def f():|+  from a import x|+  x()|  return 1",
        "def f(x):|+  import x|  return 1",
        "def f(x):|+  if x is None:|+    import x|  return x",
        "x = None|def f():|+  global x|+  import x|  return x",
        "x = y = 0|def f():|-  global y|-  y = 1|+  global x|+  x = 1",
        "+@overload|+def x(y: int): ...|def x(y): pass",
        "class A:|  @property|  def x(self): pass|+  @x.setter|+  def x(self, y): pass",
        "@f.register|def _(y): pass|+@f.register|+def _(z): pass",
        "-import x|+try: import x|+except ImportError: x = None",
        "-from a import x|+try: from b import x|+except ImportError: from a import x",
        "if y:|  def x(): pass|+else:|+  def x(): return 1",
        "def x(): pass|+if y:|+  def x(): return 1",
        "x = None|+try: import x|+except ImportError: pass",
        "def x(): pass|+original = x|+def x(): original()",
        "from a import x|+class x(x): pass",
        "+from a import x|x = x.bind()",
        "+import x|y = [x for x in z]",
        "if TYPE_CHECKING: from a import x|def f():|+  x = load()|  return x",
        "if TYPE_CHECKING: import x|else: x = None|def f():|+  import x|  return x",
        "def f():|  if y:|    from a import x|    return x|+  from b import x|+  return x()",
        "-class A:|+class B:|  def x(self): pass|  def x(self): return 1",
        "-def x(): pass|+def x(): return 2|def x(): return 1",
        "y = {|  'x': 1,|-  'x': 2,|+  'x': 3,|}",
        "y = {|  x(): 1,|+  x(): 2,|}",
        pytest.param(
            "from a import x|+def x(*, old=x): old()", id="kept in a keyword-only default"
        ),
        pytest.param("+import x|z = lambda: (x := 1)", id="bound inside a lambda"),
    ],
)
def test_what_authors_mean_is_no_clash(change):
    assert redefined(change) == []


@pytest.mark.skipif(sys.version_info < (3, 11), reason="`except*` is new in Python 3.11")
def test_except_star_is_read_as_except_is():
    assert redefined("-import x|+try: from a import x|+except* ImportError: from b import x") == []
    assert redefined("try: pass|except* x: pass|+except* x: y()") == ["x"]


def result_of(source, *edits, head=""):
    settings = 'format = 2\npackage = "acme"\n'
    specs = as_files({"vendor.toml": settings, "fix.toml": patch_toml(*edits, head=head)})
    return plan(Vendor("acme", specs), "1.0", as_files(source)).patches[0]


def test_a_deliberate_override_needs_allow_redefined():
    source = "def f(): pass\ndef g(): return 1\n"
    override = edit("replace", match="def g():", code="def f():")
    (problem,) = result_of(source, override).problems
    assert (problem.kind, problem.edit) == ("redefined_name", 1)
    assert 'allow_redefined = ["f"]' in problem.hint
    assert result_of(source, override, head='allow_redefined = ["f"]').outcome == "applied"


def test_new_code_that_a_later_definition_replaces_fails():
    dead = edit("replace", match="def g():", code="def f():")
    assert result_of("def g(): return 1\ndef f(): pass\n", dead).outcome == "failed"


def test_a_file_that_did_not_compile_before_must_compile_after_the_edit():
    source = "T = 5\nreturn T\n"
    result = result_of(source, edit("replace_text", match="T = 5", code="T = 6", count=1))
    assert "It did not before the edit either" in result.problems[0].hint
    mended = result_of(source, edit("replace_text", match="return T", code="T", count=1))
    assert mended.outcome == "applied"
    broken = result_of(source, edit("replace_text", match="T = 5", code="T = (", count=1))
    assert broken.problems[0].kind == "syntax_error"


def test_an_undefined_name_is_upstreams_only_in_the_block_that_had_it():
    source = "def f(a):\n    if a:\n        gone(1)\n    return 2\n"
    assert result_of(source, edit("replace", match="1", code="gone")).outcome == "applied"
    assert result_of(source, edit("replace", match="2", code="gone")).outcome == "failed"


def test_capture_allows_what_the_edited_file_redefines():
    before = "def f():\n    return 1\n"
    patch = captured({FILE: before}, {FILE: before + "\n\ndef f():\n    return 2\n"})
    assert patch.redefined == ("f",)
    assert "allow_redefined" in patch.text
