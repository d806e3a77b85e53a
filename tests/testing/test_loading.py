"""The kit, as a check's author meets it."""

import json
import sys
from textwrap import dedent
from types import SimpleNamespace

import packaging.version
import pytest

from wheelmend.testing import StandIn, distribution, load, needs, package_root
from wheelmend.testing.marks import MissingPackageError
from wheelmend.testing.package import ROOT_VARIABLE


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes modules into a package whose `__init__` must never run."""
    monkeypatch.setenv(ROOT_VARIABLE, str(tmp_path))
    (tmp_path / "acme").mkdir()

    def write(**modules):
        for name, code in modules.items():
            (tmp_path / f"acme/{name}.py").write_text(dedent(code))

    write(__init__="raise RuntimeError('needs the hardware')")
    return write


def test_typical_vendor_code_loads_and_its_kernel_calls_are_recorded(write):
    write(
        ops="""
        from __future__ import annotations
        import json, dataclasses, typing
        import npu.kernels as kernels
        from npu.layers import Base, Mixin, register
        from .sibling import helper

        Maybe = typing.Optional[kernels.Tensor], kernels.Tensor | None

        @dataclasses.dataclass
        class Settings:
            scale: float = 1.0

        @register("layer")
        class Layer(Base, Mixin, flavour="x"):
            def __init__(self):
                super().__init__(1, two=2)

            @kernels.no_grad()
            def forward(self, x):
                from npu.kernels import matmul
                with kernels.stream():
                    return matmul(x, scale=Settings().scale)
        """
    )
    before = set(sys.modules)
    ops = load("acme.ops")
    layer = ops.Layer()
    layer.forward(3)

    ops.kernels.matmul.assert_called_once_with(3, scale=1.0)
    assert ops.json is json
    assert isinstance(ops.helper, StandIn)
    assert isinstance(layer, ops.Base)
    assert issubclass(ops.Layer, ops.Mixin)
    assert not isinstance(layer, ops.register)
    assert not hasattr(layer, "weight")
    assert not {name for name in set(sys.modules) - before if name.startswith(("acme", "npu"))}
    load("acme.ops").kernels.matmul.assert_not_called()


def test_given_values_take_their_places(write):
    write(
        ops="""
        import npu.functions as F
        from npu.deep.down import LIMIT
        try:
            import optional
        except ImportError:
            optional = "absent"
        """
    )
    functions = SimpleNamespace()
    given = {"npu.functions": functions, "npu.functions.add": sum, "npu.deep.down.LIMIT": 8}
    ops = load("acme.ops", stand_ins={**given, "optional": None})
    assert (ops.F, ops.F.add, ops.LIMIT, ops.optional) == (functions, sum, 8, "absent")
    assert not hasattr(ops.F, "other")


def test_real_modules_of_the_package_may_import_each_other(write):
    write(
        first="from . import second\nimport acme.third\nNAME = 'first'",
        second="import acme.first\ndef name(): return acme.first.NAME",
        third="raise RuntimeError",
    )
    assert load("acme.first", real=["acme.second"]).second.name() == "first"


def test_a_real_package_runs_its_own_init(write):
    write(__init__="from .ops import run\nLIMIT = 8", ops="import acme\nrun = lambda: acme.LIMIT")
    assert load("acme.ops", real=["acme"]).run() == 8


def test_a_value_laid_over_an_installed_package_is_seen_only_by_the_loaded_code(write):
    write(ops="import packaging.version\nfrom packaging.version import Version, parse")
    given = {"packaging.version.parse": len, "packaging.npu.kernel": abs}
    ops = load("acme.ops", real=["packaging"], stand_ins=given)
    assert (ops.parse, ops.packaging.version.parse, ops.packaging.npu.kernel) == (len, len, abs)
    assert ops.Version is packaging.version.Version
    assert packaging.version.parse is not len
    assert not hasattr(packaging, "npu")


def test_what_is_not_there_is_named(write):
    write(ops="import no_such")
    with pytest.raises(ModuleNotFoundError, match=r"no module 'acme\.other'"):
        load("acme.other")
    with pytest.raises(MissingPackageError, match="needs no_such"):
        load("acme.ops", real=["no_such"])
    assert needs("json") is json


def test_a_replaced_kernel_is_recorded_too():
    kernel = StandIn(side_effect=lambda kind: kind.__name__)
    assert kernel(int) == "int"
    kernel.assert_called_once_with(int)


@pytest.mark.usefixtures("write")
def test_metadata():
    (package_root() / "acme-1.0.dist-info").mkdir()
    (package_root() / "acme-1.0.dist-info/METADATA").write_text("Name: acme\nRequires-Dist: six\n")
    assert distribution().requires == ["six"]


def test_outside_a_check_the_kit_says_how_to_run_one(monkeypatch):
    monkeypatch.delenv(ROOT_VARIABLE, raising=False)
    with pytest.raises(RuntimeError, match="wheelmend test"):
        load("acme")
