"""The Kunlun fixes: on the real 0.11.1, and on stand-ins for the builds that no index has."""

from pathlib import Path
from textwrap import indent

import pytest

from tests.support.shipped import outcomes
from tests.support.wheels import make_wheel
from wheelmend.planner.planning import plan
from wheelmend.sources.request import Source
from wheelmend.workflows.build import build
from wheelmend.workflows.check import check
from wheelmend.workflows.vendors import load_vendor

VENDOR = load_vendor("vllm_kunlun", Path(__file__).parents[2] / "vendor_specs")
FILE = "vllm_kunlun/quantization/compressed_tensors/compressed_tensors_moe.py"
DEFAULTS = {
    "scoring_func": "softmax",
    "num_expert_group": None,
    "topk_group": None,
    "e_score_correction_bias": None,
    "routed_scaling_factor": 1.0,
}
ENTRY_POINTS = """
[console_scripts]
vllm-kunlun = vllm_kunlun.cmdline:main

[vllm.platform_plugins]
kunlun = vllm_kunlun:register
"""
FIRST = "hidden_states = x"
ROUTING = """
if scoring_func == "sigmoid":
    return torch.ops._C.moe_sigmoid_group_topk_norm(
        n_group=num_expert_group, topk_group=topk_group,
        bias=e_score_correction_bias, scale=routed_scaling_factor,
    )
return torch.ops._C.moe_softmax_topk_norm(x=router_logits)
"""


def build_with(*statements, parameters=DEFAULTS, routing=ROUTING):
    """A build whose two classes have the same method."""
    optional = "".join(f", {name}={value!r}" for name, value in parameters.items())
    method = f"    def apply_monolithic(self, layer, x, router_logits{optional}):\n"
    method += indent("\n".join([*statements, routing]), " " * 8)
    classes = ("KunlunCompressedTensorsW8A8Int8MoEMethod", "Other")
    source = "".join(f"\nclass {name}(Base):\n{method}" for name in classes)
    return {FILE: f"import torch\nfrom vllm import Base\n{source}".encode()}


def routing_patch(files, version="0.25.1"):
    dist_info = f"vllm_kunlun-{version}.dist-info"
    metadata = {
        f"{dist_info}/METADATA": b"",
        f"{dist_info}/entry_points.txt": ENTRY_POINTS.encode(),
    }
    planned = plan(VENDOR, version, {**files, **metadata})
    (result,) = (patch for patch in planned.patches if patch.id == "moe_routing_from_layer")
    return result, {FILE: planned.changes.get(FILE, files[FILE])}


@pytest.mark.releases
def test_each_fix_of_the_real_release_is_proven():
    results = check(VENDOR).checks
    assert [(result.summary, result.warnings) for result in results] == [
        ("reproduced, fixed", ())
    ] * 9


@pytest.mark.parametrize(
    ("routing", "reproduced"),
    [(ROUTING, 4), ("return scoring_func", 1)],
    ids=["with the kernels", "without"],
)
def test_the_fixes_of_a_later_build_are_proven(tmp_path, routing, reproduced):
    files = {"vllm_kunlun/__init__.py": "", **build_with(FIRST, routing=routing)}
    wheel = make_wheel(tmp_path, files, "vllm-kunlun", "0.15.1.dev0", entry_points=ENTRY_POINTS)
    script, result = check(VENDOR, Source(origin=str(wheel))).checks
    assert script.summary == "reproduced, fixed"
    assert (result.summary, len(result.reproduced)) == ("reproduced, fixed", reproduced)


@pytest.mark.releases
def test_the_real_release_leaves_no_patch_behind():
    assert set(outcomes("vllm_kunlun", "<=0.11.1")["0.11.1"].values()) == {"applied"}


def test_a_later_build_says_which_fixes_it_lacks(tmp_path):
    files = {"vllm_kunlun/__init__.py": "", **build_with(FIRST)}
    wheel = make_wheel(tmp_path, files, "vllm-kunlun", "0.15.1.dev0", entry_points=ENTRY_POINTS)
    built = build(VENDOR, Source(origin=str(wheel)), out=tmp_path / "dist", test=False)
    lacking = [patch for patch in built.plan.patches if patch.outcome != "applied"]
    assert len(lacking) == 8
    assert all(patch.reason.startswith("Not moved") for patch in lacking)


def test_only_the_int8_method_changes_and_only_once():
    before = build_with('"""A docstring."""', FIRST)
    first, after = routing_patch(before, "0.15.0.dev0")
    assert first.outcome == "applied"
    assert after[FILE].partition(b"class Other")[2] == before[FILE].partition(b"class Other")[2]
    assert routing_patch(after)[0].outcome == "already_applied"


def test_a_build_that_starts_otherwise_is_refused():
    result, _ = routing_patch(build_with("x = x.contiguous()", FIRST))
    assert result.outcome == "failed"
    assert "first statement" in str(result.problems[0])


@pytest.mark.parametrize("read", ["{0} = layer.{0}", "{0} = getattr(layer, '{0}', None)"])
@pytest.mark.parametrize("parameters", [DEFAULTS, {}], ids=["kept", "dropped"])
def test_a_build_that_reads_the_layer_is_fixed_upstream(read, parameters):
    files = build_with(FIRST, *map(read.format, DEFAULTS), parameters=parameters)
    assert routing_patch(files)[0].outcome == "fixed_upstream"


@pytest.mark.parametrize("forgotten", DEFAULTS)
def test_a_build_that_forgets_a_setting_is_not(forgotten):
    reads = [f"{name} = layer.{name}" for name in DEFAULTS if name != forgotten]
    assert routing_patch(build_with(FIRST, *reads))[0].outcome == "applied"


def test_a_build_without_the_parameters_has_nothing_left_to_set():
    files = build_with(FIRST, parameters={}, routing="return route(x, layer.scoring_func)")
    assert routing_patch(files)[0].outcome == "fixed_upstream"


def test_a_build_that_makes_a_router_from_the_layer_is_fixed_upstream():
    files = build_with(
        "layer.kunlun_moe_router = make_moe_router_for_layer(layer)",
        routing="return ops.fused_moe_int8(x, layer.kunlun_moe_router, bias=None)",
    )
    assert routing_patch(files)[0].outcome == "fixed_upstream"
