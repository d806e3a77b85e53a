"""Calls both MoE methods with expert parallelism on, down to the routing kernel.

Torch, vLLM and the kernels are stand-ins.
"""

import functools

import pytest
from int8_moe import KernelReachedError

from wheelmend.testing import StandIn, load

METHODS = {
    "KunlunUnquantizedFusedMoEMethod": "vllm_kunlun.ops.fused_moe.layer",
    "KunlunMoeWNA16Method": "vllm_kunlun.ops.quantization.moe_wna16",
}
EXPERTS, RANKS, TOKENS, HIDDEN, TOP_K = 8, 2, 3, 16, 2
WEIGHT = StandIn(shape=(EXPERTS // RANKS, 2 * HIDDEN, HIDDEN))


def routing_kernel(logits, weights, _ids, _statistics):
    raise KernelReachedError(logits, weights)


@functools.lru_cache(maxsize=None)
def method_class(name):
    stand_ins = {
        "torch.empty": lambda *shape, **_: shape,
        "torch.ops._C.moe_softmax_topk": routing_kernel,
        "vllm_kunlun.ops.quantization.kernels.quant_ops.dequant_int4": lambda **_: WEIGHT,
    }
    module = load(METHODS[name], real=["vllm_kunlun.ops._kunlun_ops"], stand_ins=stand_ins)
    return getattr(module, name)


def apply(name, logits, w13_bias=None, **settings):
    method = object.__new__(method_class(name))
    method.moe = StandIn(use_ep=True, ep_rank=1, ep_size=RANKS)
    method.moe_quant_config = StandIn()
    layer = StandIn(w13_weight=WEIGHT, w13_bias=w13_bias)
    settings = {"top_k": TOP_K, "renormalize": True, "global_num_experts": EXPERTS, **settings}
    method.apply(layer, StandIn(shape=(TOKENS, HIDDEN)), logits, **settings)


@pytest.mark.parametrize("name", METHODS)
def test_tokens_are_routed_by_the_logits_that_vllm_passes(name):
    logits = StandIn()
    with pytest.raises(KernelReachedError) as reached:
        apply(name, logits)
    assert reached.value.args == (logits.float(), (TOKENS, TOP_K))


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("settings", "feature"),
    [
        ({"scoring_func": "sigmoid"}, "sigmoid routing"),
        ({"use_grouped_topk": True, "num_expert_group": 4}, "grouped routing"),
        ({"e_score_correction_bias": StandIn()}, "a routing bias"),
        ({"custom_routing_function": StandIn()}, "a custom routing function"),
        ({"apply_router_weight_on_input": True}, "routing weights on the input"),
        ({"activation": "swigluoai"}, "the swigluoai activation"),
        ({"w13_bias": StandIn()}, "experts with a bias"),
        ({"global_num_experts": EXPERTS + 1}, "an uneven split"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(name, settings, feature):
    with pytest.raises(NotImplementedError, match=feature):
        apply(name, StandIn(), **settings)
