"""Code that a condition or a `try` keeps from failing is not reported."""

from textwrap import dedent

import pytest

from tests.support.auditing import symbols

HOST = '__version__ = "1.0"'
PRELUDE = """\
import contextlib, importlib.metadata, sys
import host
from packaging.version import Version
from elsewhere import host_is, is_host_available, is_torch_available, min_version
"""
GUARDS = {"host_is": "host=={}"}


def reported(code):
    return symbols(PRELUDE + dedent(code), HOST, GUARDS) == ["host.gone"]


@pytest.mark.parametrize(
    ("condition", "in_body", "in_else"),
    [
        ("sys.argv", True, True),
        ("host_is('1.0')", True, False),
        ("not host_is('1.0')", False, True),
        ("host_is('0.9') or host_is('1.0')", True, False),
        ("sys.argv and host_is('0.9')", False, True),
        ("Version(host.__version__) >= Version('1.1')", False, True),
        ("Version(importlib.metadata.version('host')) < Version('2')", True, False),
        ("is_host_available()", True, False),
        ("is_torch_available()", True, True),
        ("min_version('host', '1.1')", False, False),
        ("hasattr(host, 'gone')", False, False),
        ("sys.platform == 'win32'", False, False),
    ],
)
def test_a_branch_is_reported_only_if_it_is_known_that_it_can_run(condition, in_body, in_else):
    assert reported(f"if {condition}:\n    host.gone") == in_body
    assert reported(f"if {condition}:\n    pass\nelse:\n    host.gone") == in_else
    assert reported(f"x = host.gone if {condition} else 1") == in_body
    assert reported(f"def f():\n    if {condition}:\n        return\n    host.gone") == in_else


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    host.gone\nexcept AttributeError:\n    pass",
        "try:\n    host.gone\nexcept (OSError, Exception):\n    pass",
        "try:\n    import new\nexcept ImportError:\n    host.gone",
        "with contextlib.suppress(AttributeError):\n    host.gone",
        "try:\n    import a\n    NEW = 1\nexcept ImportError:\n    NEW = 0\nif NEW: host.gone",
        "OLD = Version(host.__version__) < Version('1')\nif OLD:\n    host.gone",
        "def has_it():\n    return hasattr(host, 'gone')\nif has_it():\n    host.gone",
        "def old():\n    host.gone\nif host_is('0.9'):\n    old()",
        "def f():\n    try: import a\n    except ImportError: return\n    host.gone",
    ],
)
def test_guarded(code):
    assert symbols(PRELUDE + code, HOST, GUARDS) == []


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    host.gone\nexcept ImportError:\n    pass",
        "try:\n    host.gone\nexcept Exception:\n    print()\n    raise",
        "try:\n    pass\nexcept OSError:\n    host.gone",
        "def old():\n    host.gone\nif host_is('0.9'):\n    old()\nold()",
        "def f():\n    host.gone\ntry:\n    f()\nexcept Exception:\n    pass",
        "def f(layer):\n    if hasattr(layer, 'bias'):\n        host.gone",
    ],
)
def test_not_guarded(code):
    assert reported(code)


@pytest.mark.parametrize(("version", "found"), [("0.9", []), ("1.0", ["host.gone"])])
def test_a_module_is_as_guarded_as_its_imports(version, found):
    plugin = {
        "plugin/__init__.py": f"{PRELUDE}if host_is('{version}'):\n    from . import patches",
        "plugin/patches/__init__.py": "from . import one",
        "plugin/patches/one.py": "from host import gone",
    }
    assert symbols(plugin, HOST, GUARDS) == found


def test_a_guard_is_seen_from_inside_a_long_formatted_string():
    code = 'import host\ntry:\n    text = (\n"a"\nf"""b\n{host.gone}"""\nf"{host.lost}")\n'
    assert symbols(f"{code}except AttributeError:\n    pass") == []
    assert sorted(symbols(f"{code}finally:\n    pass")) == ["host.gone", "host.lost"]
