"""Which modules and names are known to be missing, and which are only unknown."""

import pytest

from tests.support.auditing import findings, package, symbols
from wheelmend.auditing.auditor import find_defects

LAZY = """
    import sys
    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        from .core import Model
        from .misspelt import *
    else:
        sys.modules[__name__] = Lazy(globals()["__file__"], {"core": ["Model", "Listed"]})
    """
ATTACHED = '__getattr__, __dir__, __all__ = attach(__name__, {"core": ["Model", "Listed"]})'
TABLE = """
    NAMES = {"Model": 1, "Listed": 2}
    def __getattr__(name):
        value = NAMES.get(name)
        if value is not None:
            return value
        raise AttributeError(name)
    """


@pytest.mark.parametrize("init", [LAZY, ATTACHED, TABLE], ids=["replaced", "attached", "table"])
def test_a_lazy_module_has_the_names_of_its_table_and_no_others(init):
    host = {"host/__init__.py": init, "host/core.py": "class Model: ...\nclass Listed: ..."}
    assert symbols("from host import Model, Listed, Gone, core", host) == ["host.Gone"]


@pytest.mark.parametrize("init", [LAZY, ATTACHED], ids=["replaced", "attached"])
def test_a_call_is_followed_through_a_lazy_table(init):
    host = {"host/__init__.py": init, "host/core.py": "def Listed(a): ..."}
    assert symbols("import host\nhost.Listed(1, 2)", host) == ["host.Listed"]


@pytest.mark.parametrize(
    "init",
    [
        "def __getattr__(name):\n    return getattr(other, name)",
        "def __getattr__(name):\n    if name.startswith('G'):\n        return 1\n    raise E",
        "def __getattr__(name):\n    try:\n        return load(name)\n    except E:\n        raise",
        "from os import T\ndef __getattr__(n):\n    if n in T:\n        return 1\n    raise E",
        "T = {'a': 1}\nT.update(b())\ndef __getattr__(n):\n    if n in T: return 1\n    raise E",
        "from . import _C as Gone",
        "__getattr__ = make_hook()",
        "import sys\nsys.modules[__name__] = Anything()",
        "for name in NAMES:\n    globals()[name] = 1",
        "globals().update(load())",
        "populate(globals())",
        "from numpy import *",
        "from ._C import *",
        "def setup():\n    global Gone\n    Gone = 1",
        "try:\n    from fast import Gone\nexcept ImportError:\n    pass",
        "for Gone in ():\n    pass",
        "with open('a') as (one, *Gone):\n    pass",
        "if (Gone := 1):\n    pass",
        "this does not parse",
    ],
)
def test_a_module_that_may_have_the_name_is_not_reported(init):
    host = {"host/__init__.py": init, "host/_C.cpython-311-x86_64-linux-gnu.so": ""}
    assert symbols("from host import Gone\nimport host\nhost.Gone", host) == []


@pytest.mark.parametrize(
    "init",
    [
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from .core import Gone",
        "Gone: int",
        "from os import *\nROWS = [('Gone', 1)]\nOLD = {n: why for n, why in ROWS}\nROWS = []\n"
        "def __getattr__(n):\n    if n in OLD: raise E",
        "from .core import *",
        "def f():\n    Gone = 1",
        "from os import *\nOLD = {'Gone': 1}\ndef __getattr__(n):\n    if n in OLD: raise E",
    ],
)
def test_a_name_that_is_only_mentioned_is_missing(init):
    host = {"host/__init__.py": init, "host/core.py": "__all__ = ['a']\na = Gone = 1"}
    assert symbols("from host import Gone", host) == ["host.Gone"]


def test_a_compiled_module_has_any_name():
    host = {"host/__init__.py": "", "host/_C.abi3.so": ""}
    assert symbols("from host._C import kernel\nfrom host._C.ops import more", host) == []


@pytest.mark.parametrize(
    "supply",
    [
        "import sys\nsys.modules['host.old'] = object()",
        "import sys\nfor name in ['host.old']:\n    sys.modules[name] = object()",
        "import sys\nMAP = {'host.old': 'plugin.new'}\nsys.meta_path.append(MAP)",
    ],
)
def test_a_module_that_the_package_supplies_is_there(supply):
    plugin = {
        "plugin/__init__.py": supply,
        "plugin/use.py": "from host.old import a\nimport host.b",
    }
    assert symbols(plugin) == ["host.b"]


@pytest.mark.parametrize("supply", ["host.added = 1", "setattr(host, 'added', 1)"])
def test_an_attribute_that_the_package_supplies_is_there(supply):
    assert symbols(f"import host\n{supply}\nfrom host import added\nhost.other") == ["host.other"]


@pytest.mark.parametrize(
    "host",
    [
        {"host/part/__init__.py": ""},
        {"host/__init__.py": "__path__ = extend_path(__path__, __name__)"},
        {"host/__init__.py": "import sys\nfor n in ['other']:\n    sys.modules['host.' + n] = 1"},
        {"host/__init__.py": "", "host/other.py": "import sys\nsys.meta_path.append(1)"},
    ],
    ids=["namespace", "extended path", "aliases", "hook"],
)
def test_a_folder_that_may_gain_modules_is_not_reported(host):
    assert symbols("import host.other.part", host) == []


def test_a_module_that_the_build_would_write_is_not_missing_from_an_sdist():
    plugin = package("plugin", "from ._version import v\nfrom .gone import x")
    plugin.build_scripts = b"write_to = 'plugin/_version.py'"
    assert [finding.symbol for finding in find_defects(plugin, []).findings] == ["plugin.gone"]


def test_the_relative_imports_of_a_payload_are_not_the_packages():
    payload = "from .a import x\nfrom .b import y\nfrom .c import z\nfrom host import gone"
    files = {"plugin/__init__.py": "", "plugin/payload.py": payload}
    assert symbols(files) == ["host.gone"]
    assert len(symbols(files | {"plugin/__init__.py": "from . import payload"})) == 4


def test_a_file_that_does_not_parse_is_named_and_the_others_are_read():
    plugin = package("plugin", {"plugin/a.py": "print 'old'", "plugin/b.py": "undefined"})
    assert [finding.symbol for finding in find_defects(plugin, []).findings] == ["undefined"]
    assert list(plugin.unparsed) == ["plugin/a.py"]


def test_only_the_needed_modules_of_a_dependency_are_read():
    class Counting(dict):
        read = ()

        def __getitem__(self, path):
            self.read += (path,)
            return super().__getitem__(path)

    host = package("host", {"host/__init__.py": "", "host/a.py": "x = 1", "host/b.py": "y = 1"})
    host.files = Counting(host.files)
    assert find_defects(package("plugin", "from host.a import x"), [host]).findings == []
    assert "host/b.py" not in host.files.read


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    return [y for x in () for y in x if (z := y)], z",
        "class A:\n    x = 1\n    y = [one for one in x]",
        "f = lambda a, *b, c=1, **d: (a, b, c, d)",
        "try:\n    pass\nexcept OSError as error:\n    error",
        "match 1:\n    case [a, *b] | {'k': a, **b}:\n        a, b",
        "from __future__ import annotations\ndef f(a: Gone) -> Gone: ...",
        "from __future__ import annotations as _annotations\nx: Gone",
        "import sys\nif sys.version_info[0] == 2:\n    unicode",
        "try:\n    gone\nexcept NameError:\n    pass",
        "from os import *\ngetcwd()",
        "gone  # noqa: F821",
    ],
)
def test_a_name_that_is_bound_or_never_looked_up_is_not_undefined(code):
    assert symbols(code) == []


@pytest.mark.parametrize(
    "code",
    [
        "class A:\n    gone = 1\n    def f(self):\n        return gone",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import gone\ndef f(a: gone): ...",
        "import torch\nif torch.__version__ > '2.1':\n    gone()",
        "@gone\ndef f(): ...",
    ],
)
def test_an_undefined_name(code):
    assert symbols(code) == ["gone"]


def test_a_moved_name_is_traced_and_has_a_remedy_only_if_one_module_defines_it():
    host = {
        "host/__init__.py": "",
        "host/new.py": "def f(): ...",
        "host/user.py": "from .new import f",
    }
    (moved,) = findings("from host import f as g", host)
    assert moved.instead == "`f` is defined in `host.new`."
    assert [edit["code"] for edit in moved.remedy] == ["from host.new import f as g"]
    (unclear,) = findings("from host import f", host | {"host/other.py": "def f(): ..."})
    assert not unclear.remedy


def test_what_imports_reach_comes_first():
    plugin = {
        "plugin/__init__.py": "MODELS = {'a': 'plugin.zoo:Model'}",
        "plugin/dead.py": "one",
        "plugin/zoo.py": "class Model(two): ...",
    }
    assert [(f.symbol, f.reachable) for f in findings(plugin)] == [("two", True), ("one", False)]
