"""Loads each kind of weight through the real `QKVParallelLinear.weight_loader`.

Torch and vLLM are stand-ins. Each kind must reach vLLM's helper for it, and then be copied in.
"""

from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, load

KINDS = {
    "adjust_scalar_to_fused_array": {"output_dim": None, "needs_scalar_to_array": True},
    "adjust_marlin_shard": {"output_dim": 0, "packed_dim": 0, "packed_factor": 8},
    "adjust_bitsandbytes_4bit_shard": {"output_dim": 0, "use_bitsandbytes_4bit": True},
}


@pytest.mark.parametrize("name", KINDS)
def test_the_weight_is_loaded(name):
    tensor = StandIn()
    tensor.narrow.return_value = tensor
    helper = StandIn(return_value=(tensor, tensor))
    linear = load(
        "vllm_kunlun.ops.linear", stand_ins={f"vllm.model_executor.layers.linear.{name}": helper}
    )
    layer = linear.QKVParallelLinear(64, head_size=16, total_num_heads=4, disable_tp=True)
    layer.tp_rank = 0

    layer.weight_loader(SimpleNamespace(data=tensor, **KINDS[name]), tensor, "q")

    helper.assert_called_once()
    tensor.copy_.assert_called_once_with(tensor)
