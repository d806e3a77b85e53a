"""Calls the real `apply_monolithic` as vLLM does, and records the routing kernel that it reaches.

Torch and the kernels are stand-ins.
"""

import pytest
from int8_moe import SIGMOID, SOFTMAX, first_kernel

from wheelmend.testing import StandIn, both_sides, only_if, package_root

MODULE = "vllm_kunlun.quantization.compressed_tensors.compressed_tensors_moe"
SOURCE = (package_root() / f"{MODULE.replace('.', '/')}.py").read_text(encoding="utf-8")


def through(kernel):
    return only_if(f"_C.{kernel}" in SOURCE, f"this build has no {kernel}")


def route(scoring_func, groups=None, top_groups=None, bias=None, scale=1.0):
    settings = {
        "scoring_func": scoring_func,
        "num_expert_group": groups,
        "topk_group": top_groups,
        "e_score_correction_bias": bias,
        "routed_scaling_factor": scale,
    }
    return first_kernel(MODULE, "apply_monolithic", settings)


@through(SIGMOID)
@pytest.mark.parametrize("scale", [1.0, 2.5])
def test_deepseek_r1_is_routed_by_its_own_settings(scale):
    bias = StandIn(name="bias")
    kernel, given = route("sigmoid", groups=8, top_groups=4, bias=bias, scale=scale)
    assert kernel == SIGMOID
    assert [given[key] for key in ("n_group", "topk_group", "bias", "scale")] == [8, 4, bias, scale]


@through(SIGMOID)
def test_an_ungrouped_sigmoid_layer_reaches_its_kernel():
    assert route("sigmoid")[0] == SIGMOID


def test_another_scoring_function_is_refused():
    with pytest.raises(NotImplementedError, match="sqrtsoftplus"):
        route("sqrtsoftplus")


@both_sides
@through(SOFTMAX)
def test_a_softmax_layer_reaches_its_kernel():
    assert route("softmax")[0] == SOFTMAX
