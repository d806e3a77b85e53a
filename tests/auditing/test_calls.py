"""Calls, overrides and monkey-patches."""

import itertools
from textwrap import dedent

import pytest

from tests.support.auditing import findings, symbols

SIGNATURES = [
    "",
    "a",
    "a, b=1",
    "a, /, b",
    "a, *, b",
    "*a, b=1",
    "a=1, **k",
    "a, /, **k",
    "*a, **k",
]
ARGUMENTS = ["", "1", "1, 2", "1, 2, 3", "a=1", "1, a=1", "1, b=1", "a=1, b=1", "1, c=1"]


def raises_type_error(code):
    try:
        exec(code, {})
    except TypeError:
        return True
    return False


@pytest.mark.parametrize(
    ("definition", "callee"),
    [
        ("def f({}): ...", "f"),
        ("class C:\n    def m(self, {}): ...", "C().m"),
        ("class C:\n    @staticmethod\n    def m({}): ...", "C().m"),
        ("class C:\n    @classmethod\n    def m(cls, {}): ...", "C.m"),
        ("class B:\n    def __init__(self, {}): ...\nclass C(B): ...", "C"),
    ],
)
def test_a_call_is_reported_exactly_if_python_rejects_it(definition, callee):
    for signature, arguments in itertools.product(SIGNATURES, ARGUMENTS):
        code = f"{definition.format(signature)}\n{callee}({arguments})"
        assert bool(symbols(code)) == raises_type_error(code), code


@pytest.mark.parametrize(
    "definition",
    [
        "@dataclass\nclass C:\n    a: int\n    b: int = 1",
        "@dataclass\nclass C:\n    a: int\n    b: int = field(init=False)\n    c: ClassVar = 1",
        "@dataclass\nclass C:\n    a: int\n    _: KW_ONLY\n    b: int = field(default=1)",
        "@dataclass(kw_only=True)\nclass B:\n    b: int\n@dataclass\nclass C(B):\n    a: int",
        "@dataclass\nclass B:\n    a: int = 1\n@dataclass\nclass D(B): a: int\nclass C(D): ...",
        "class C(NamedTuple):\n    a: int\n    b: int = 1",
    ],
)
def test_a_generated_constructor_is_read_as_python_generates_it(definition):
    imports = "from dataclasses import dataclass, field, KW_ONLY\n"
    imports += "from typing import ClassVar, NamedTuple\n"
    for arguments in ARGUMENTS:
        code = f"{imports}{definition}\nC({arguments})"
        assert bool(symbols(code)) == raises_type_error(code), code


WRAPPER = "def wrap(f):\n    def inner(*args, **kwargs):\n        {}\n    return inner\n"


@pytest.mark.parametrize(
    ("host", "found"),
    [
        ("import functools\n@functools.lru_cache(1)\ndef f(a): ...", ["host.f"]),
        ("def keep(f):\n    return f\n@keep\ndef f(a): ...", ["host.f"]),
        (WRAPPER.format("return f(*args, **kwargs)") + "@wrap\ndef f(a): ...", ["host.f"]),
        (
            WRAPPER.format("kwargs.pop('x'); return f(*args, **kwargs)") + "@wrap\ndef f(a): ...",
            ["host.f"],
        ),
        (
            WRAPPER.format("kwargs.pop('old'); return f(*args, **kwargs)") + "@wrap\ndef f(a): ...",
            [],
        ),
        (WRAPPER.format("return f(*args)") + "@wrap\ndef f(a): ...", []),
        ("import click\n@click.command()\ndef f(a): ...", []),
        ("if X:\n    def f(a): ...\nelse:\n    def f(a, old): ...", []),
        ("class f(metaclass=Meta):\n    def __init__(self, a): ...", []),
        ("from enum import Enum\nclass f(Enum):\n    def __init__(self, a): ...", []),
        ("from pydantic import BaseModel\nclass f(BaseModel):\n    a: int", []),
        ("import msgspec\nclass f(msgspec.Struct):\n    a: int", ["host.f"]),
    ],
)
def test_a_signature_counts_only_if_nothing_can_have_changed_it(host, found):
    assert symbols("import host\nhost.f(1, old=2)", host) == found


RUNNER = """
    class Runner:
        def run(self, a): ...

    def make() -> "Runner | None": ...
    """


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("def f(r: Runner):\n    r.run()", ["r.run"]),
        (
            "class A:\n    def f(self):\n        self.r = make()\n        self.r.run()",
            ["self.r.run"],
        ),
        ("class A(Runner):\n    def run(self):\n        super().run()", ["super().run"]),
        ("def f(r: Runner, *a):\n    r.run(*a)", []),
        ("def f(r: Runner):\n    r = other(r)\n    r.run()\ndef other(r): ...", []),
        ("class A(Runner):\n    def run(self): ...\ndef f(r: Runner):\n    r.run()", []),
        ("class A(Runner):\n    def f(self):\n        self.run = print\n        self.run()", []),
        ("class A(Runner):\n    @classmethod\n    def f(self):\n        self.run(self, 1)", []),
        ("import npu\nclass A(Runner, npu.Runner):\n    def f(self):\n        self.run()", []),
        ("class A:\n    field = Runner()\n    def f(self):\n        self.field.run()", []),
        ("import typing\nclass P(typing.Protocol):\n    def m(self): ...\ndef f(p: P): p.m(1)", []),
        ("Runner.run = print\nRunner().run()", []),
    ],
)
def test_a_method_is_checked_only_if_its_definition_is_certain(code, found):
    assert symbols(f"from host import Runner, make\n{code}", RUNNER) == found


def test_a_bad_call_shows_the_real_signature():
    (finding,) = findings("import host\nhost.f(1, c=2)", "\n\ndef f(a, *, b=1): ...")
    assert finding.message == "`f` has no parameter `c` in host 1.0"
    assert finding.instead == "host/__init__.py:2 has `f(a, *, b=...)`."


WORKERS = """
    class Runner:
        def load(self, scale=1): ...
        def sampler(self, data=None): ...
        def loader(self):
            return build(make=self.sampler)

    def build(make):
        return make("data")

    class Base:
        def start(self): ...

    class Worker(Base):
        def start(self):
            self.runner: Runner = Runner()
            self.runner.load(scale=2)
            convolve(1, stride=2)

    def convolve(x, stride=1): ...

    def other(socket):
        socket.load(1, 2, 3)
    """


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("class R(host.Runner):\n    def load(self): ...", ["R.load"]),
        ("class R(host.Runner):\n    def load(self, **kwargs): ...", []),
        ("class R(host.Runner):\n    def sampler(self): ...", ["R.sampler"]),
        ("def load(self): ...\nhost.Runner.load = load", ["host.Runner.load"]),
        ("def mine(x): ...\nhost.convolve = mine", ["host.convolve"]),
        (
            "class R(host.Runner):\n    def load(self): ...\n"
            "class W(host.Base):\n    def start(self): ...",
            [],
        ),
    ],
)
def test_a_replacement_must_take_the_calls_that_reach_it(code, found):
    assert symbols(f"import host\n{code}", WORKERS) == found


@pytest.mark.parametrize(
    ("host", "found"),
    [
        ("", ["host.gone"]),
        ("def load(name):\n    import host\n    return getattr(host, name)", []),
        ("def run():\n    return globals().get('gone')", []),
    ],
)
def test_a_monkey_patch_of_a_name_that_is_nowhere(host, found):
    assert symbols("import host\ndef mine(): ...\nhost.gone = mine", host) == found


METHODS = {
    "host/__init__.py": """
    class Method:
        def apply(self, layer, x): ...

    class Layer:
        def forward(self, method: Method, x):
            return method.apply(layer=self, x=x)
    """,
    "host/fp8.py": """
    from host import Method

    class Fp8(Method):
        def apply(self, layer, x):
            return layer.scoring_func, layer.topk_group
    """,
}
ROUTING = """
    from host import Method

    class Int8(Method):
        def apply(self, layer, x, scoring_func="softmax", topk_group=None, cache=None):
            {}
            return scoring_func, topk_group, cache
    """


def test_a_stale_default_names_each_parameter_that_the_host_reads_elsewhere():
    (finding,) = findings(ROUTING.format("pass"), METHODS)
    assert (finding.rule, finding.severity) == ("stale-default", "warning")
    assert "`scoring_func`, `topk_group`:" in finding.message
    assert "`layer.scoring_func`, `layer.topk_group`" in finding.instead


def test_a_default_is_not_stale_if_it_is_assigned_first_or_the_package_passes_it():
    assigned = "scoring_func, topk_group = layer.scoring_func, layer.topk_group"
    assert findings(ROUTING.format(assigned), METHODS) == []
    passed = dedent(ROUTING.format("pass")) + "Int8().apply(1, 2, 'sigmoid', topk_group=1)"
    assert findings(passed, METHODS) == []


def test_a_class_body_sees_a_global_until_a_method_takes_its_name():
    plugin = """
    class Node:
        def __init__(self, mailbox=None): ...

    class Mailbox:
        node_cls = Node

        def Node(self):
            return self.node_cls(mailbox=self)
    """
    assert findings(plugin, "") == []
