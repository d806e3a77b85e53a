"""Code that works gives no error, and the same code without its reason gives one."""

import pytest

from tests.support.auditing import findings, package, symbols
from wheelmend.auditing.auditor import find_defects
from wheelmend.auditing.moves import homes_of

LAZY = {
    "host/__init__.py": """
        import sys
        from typing import TYPE_CHECKING
        from .lazy import Lazy
        if TYPE_CHECKING:
            from .models import Slow
        else:
            sys.modules[__name__] = Lazy({"models": ["Slow"]})
        """,
    "host/lazy.py": """
        class Lazy:
            def __getattr__(self, name):
                if name.endswith("Fast"):
                    return getattr(self, name[:-4])
                raise AttributeError(name)
        """,
    "host/models.py": "class Slow: ...",
}
LOGGER = {"host/logger.py": "class logger:\n    def warning(text): ...", "host/other.py": ""}
TAKES_ONE = "def f(a): ..."


@pytest.mark.parametrize(
    ("plugin", "host", "reason", "without"),
    [
        pytest.param(
            "from host import SlowFast", LAZY, "Fast", "Quick", id="lazy module's own case"
        ),
        pytest.param(
            "from host import logger\nlogger.warning",
            LOGGER | {"host/__init__.py": "from .logger import *"},
            "import logger\nlogger",
            "import other\nother",
            id="star import takes a submodule's name",
        ),
        pytest.param(
            "from host import f\nprint(TypeError, lambda: f())",
            TAKES_ONE,
            "TypeError",
            "KeyError",
            id="helper expects the error",
        ),
        pytest.param(
            "from host import f\nwith print(TypeError):\n    f()",
            TAKES_ONE,
            "TypeError",
            "KeyError",
            id="manager expects the error",
        ),
        pytest.param(
            "def is_internal():\n    return False\nif is_internal():\n    import host.fb",
            "",
            "False",
            "True",
            id="behind a function that returns False",
        ),
        pytest.param(
            "from host import Text",
            {"host/__init__.py": "", "host/__init__.pyi": "class Text: ..."},
            "Text",
            "Tex",
            id="named by the stub",
        ),
        pytest.param(
            "import host\nhost._get",
            "def get():\n    return _get()  # type: ignore[name-defined]",
            "_get",
            "_set",
            id="added by compiled code",
        ),
        pytest.param(
            "import host\nhost.added  # type: ignore[attr-defined]",
            "",
            "attr-defined",
            "misc",
            id="known to be invisible",
        ),
        pytest.param(
            "import host.lib.pkgconfig",
            {"host/__init__.py": "", "host/lib/pkgconfig/host.pc": ""},
            "pkgconfig",
            "include",
            id="folder without Python files",
        ),
    ],
)
def test_working_code_has_no_finding(plugin, host, reason, without):
    assert symbols(plugin, host) == []
    assert len(symbols(plugin.replace(reason, without), host)) == 1


@pytest.mark.parametrize(
    ("path", "top", "fails"),
    [
        pytest.param("plugin/tests/test_a.py", "", False, id="test"),
        pytest.param("plugin/templates/a.py", "", False, id="template"),
        pytest.param("plugin/_old.py", "", False, id="private and unused"),
        pytest.param("plugin/old.py", "", True, id="public"),
        pytest.param("plugin/_old.py", "from . import _old", True, id="private and imported"),
        pytest.param("plugin/_old.py", "MODELS = ['_old']", True, id="private and named"),
        pytest.param(
            "plugin/_old.py", "from pkgutil import iter_modules", True, id="folder is scanned"
        ),
        pytest.param(
            "plugin/test_client.py", "from . import test_client", True, id="named like a test"
        ),
    ],
)
def test_an_error_fails_only_in_code_that_a_user_can_run(path, top, fails):
    (finding,) = findings({"plugin/__init__.py": top, path: "import host.gone"})
    assert finding.fails is fails


@pytest.mark.parametrize(
    "code",
    [
        "if a:\n    name = 1",
        "a, name = 1, 2",
        "(a,\n name) = b",
        "with a as name: pass",
        "def f():\n    global name\n    name = 1\n",
    ],
    ids=["under an if", "in a tuple", "on a later line", "by a with", "by a function"],
)
def test_a_definition_is_found_however_it_is_bound(code):
    assert [home.name for home in homes_of("name", package("host", code))] == ["host"]


def test_new_takes_its_class_also_through_an_instance():
    code = "class A:\n    def __new__(cls, a): ...\n    def copy(self): self.__new__({})"
    assert symbols(code.format("A, 1")) == []
    assert symbols(code.format("1")) == ["self.__new__"]


@pytest.mark.parametrize(("python", "found"), [((3, 13), 1), ((3, 14), 0)], ids=["3.13", "3.14"])
def test_annotations_are_not_evaluated_since_python_3_14(python, found):
    plugin = package("plugin", "def f(a: Gone): ...")
    assert len(find_defects(plugin, [], python=python).findings) == found


@pytest.mark.parametrize(
    ("group", "target", "found"),
    [
        ("specs", "plugin.Disk", 0),
        ("specs", "plugin.Gone", 1),
        ("console_scripts", "plugin.Disk", 1),
    ],
    ids=["plugin", "missing", "script"],
)
def test_a_plugin_may_name_its_class_with_a_dot(group, target, found):
    points = {"plugin-1.0.dist-info/entry_points.txt": f"[{group}]\na = {target}\n"}
    assert len(findings({"plugin/__init__.py": "class Disk: ...", **points})) == found


def test_the_source_of_a_generated_file_is_a_template():
    files = {"plugin/__init__.py": "", "plugin/plan_a.py": "import host.gone"}
    assert [finding.fails for finding in findings(files)] == [True]
    files["plugin/a.py"] = "# This file was generated from src/plugin/plan_a.py."
    assert [finding.fails for finding in findings(files)] == [False]


def test_the_name_of_an_option_is_not_code():
    host = {"host/__init__.py": "", "host/io.py": ""}
    assert symbols("print('host.io:LIMIT', name='host.io:limit')", host) == []
    assert symbols("print('host.io:load')", host) == ["host.io:load"]


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("from urllib.request import urlparse", id="imported by the module itself"),
        pytest.param("from encodings import idna", id="a submodule"),
        pytest.param("import os\nos.startfile", id="another platform's"),
        pytest.param("import io\nif hasattr(io, 'Reader'):\n    io.Reader", id="asked for first"),
        pytest.param("import copy\ndef changed(a):\n    copy.replace(a)", id="for newer Pythons"),
        pytest.param("import sys\nsys.frozen", id="added by a program"),
        pytest.param("import socket\nsocket.SO_EXOTIC", id="a constant of some builds"),
        pytest.param("import time\nfrom fast import time\ntime.ticks", id="a rebound name"),
        pytest.param("def text(self):\n    return unicode(self)  # noqa", id="a bare noqa"),
    ],
)
def test_a_name_that_typeshed_lacks_may_still_work(code):
    assert find_defects(package("plugin", code), [], python=(3, 11)).findings == []


USES = "import host\n\ndef use():\n    return host.extra\n"
EXCUSES = {
    "a monkey-patch": "import host\n\ndef install():\n    host.extra = 1\n",
    "a guarded call": "from plugin.use import use\ntry: use()\nexcept AttributeError: pass",
    "a guarded import": "import host\nif hasattr(host, 'extra'):\n    import plugin.use\n",
}


@pytest.mark.parametrize("excuse", EXCUSES)
def test_an_excuse_in_another_file_counts(excuse):
    files = {"plugin/__init__.py": "", "plugin/use.py": USES}
    assert symbols(files) == ["host.extra"]
    assert symbols({**files, "plugin/other.py": EXCUSES[excuse]}) == []


def test_an_audit_keeps_no_tree_of_a_file_that_is_sound():
    plugin = package("plugin", {"plugin/a.py": "def f(): return 1", "plugin/b.py": "missing"})
    assert [finding.symbol for finding in find_defects(plugin, []).findings] == ["missing"]
    assert [name for name, module in plugin.modules.items() if "scope" in vars(module)] == [
        "plugin.b"
    ]


WORKING = {
    "a module that puts another object in its place": (
        "from host import reactor\nreactor.run()",
        {"host/__init__.py": "", "host/reactor.py": "import sys\ndel sys.modules['host.reactor']"},
    ),
    "a package that a submodule fills": (
        "from host import merge\nimport host.curried",
        {
            "host/__init__.py": "from . import _build",
            "host/_build.py": "import sys\nfill(sys.modules['host'])",
        },
    ),
    "an interface without self": (
        "from host import IWorker\ndef run(worker: IWorker):\n    worker.do(1)",
        "class IWorker:\n    def do(task):\n        'Do it.'",
    ),
    "a class that a metaclass makes": (
        "from host import Meta\nBase = Meta('Base', (), {})\nBase.__new__(Base)",
        "class Meta(type):\n    def __new__(cls, name, bases, attrs): return 1",
    ),
    "a function that an overload implements": (
        "from host import dot\ndot(1, 2)",
        "def dot(): pass\n@overload(dot)\ndef real(a, b): return a",
    ),
    "an alias of what a star import gave": (
        "from host import *\nold = say\ndef say(): return old(1)",
        "def say(text): print(text)",
    ),
    "a name to print": ("class A:\n    def __repr__(self): return 'host.messages.Any'", ""),
    "an abstract method that no class implements": (
        "from host import Model\ndef run(model: Model):\n    model.make(name=1)",
        "import abc\nclass Model:\n    @abc.abstractmethod\n    def make(self): ...",
    ),
    "an import from __init__": ("from host.__init__ import test", "test = 1"),
    "a name that is not code": ("ANY_TYPE_NAME = 'host.messages.Any'", ""),
}


@pytest.mark.parametrize("case", WORKING)
def test_what_works_by_other_means_is_not_reported(case):
    assert symbols(*WORKING[case]) == []


@pytest.mark.parametrize(
    ("code", "is_dormant"),
    [
        pytest.param("class A:\n    def __cmp__(a, b): cmp(a, b)", True, id="a method of Python 2"),
        pytest.param("def _unused(): gone", True, id="a private function"),
        pytest.param("def _used(): gone\n_used()", False, id="one that is called"),
        pytest.param("@print\ndef _hook(): gone", False, id="one that is registered"),
        pytest.param("def public(): gone", False, id="a public function"),
    ],
)
def test_a_function_that_nothing_calls_is_dormant(code, is_dormant):
    assert [finding.dormant for finding in findings(code)] == [is_dormant]


@pytest.mark.parametrize(
    ("constants", "users", "found"),
    [
        pytest.param("fill(current_module())", 3, [], id="many own uses, and it runs code"),
        pytest.param("fill(current_module())", 1, ["host.constants.c"], id="few own uses"),
        pytest.param("a0=a1=a2=a3=b0=b1=b2=1\nrun()", 6, ["host.constants.c"], id="it has most"),
        pytest.param("g = 1", 3, ["host.constants.c"], id="it runs no code"),
    ],
)
def test_a_module_that_its_own_package_takes_unseen_names_from_is_unknown(constants, users, found):
    use = "from host import constants as k\nfrom host.constants import a{0}\nk.b{0}"
    host = {f"host/user{number}.py": use.format(number) for number in range(users)}
    host |= {"host/__init__.py": "", "host/constants.py": constants}
    assert symbols("from host.constants import c", host) == found


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("path = sys.modules['host'].__path__", id="it reads an attribute"),
        pytest.param("def top():\n    return sys.modules['host']", id="in a function"),
    ],
)
def test_a_module_that_is_only_looked_up_is_still_checked(code):
    host = {"host/__init__.py": "", "host/core.py": f"import sys\n{code}"}
    assert symbols("import host\nhost.float_", host) == ["host.float_"]
