"""Runs each activation as vLLM does on Kunlun, through `forward_cuda`.

Torch is a stand-in, with only the activation kernel that the plugin registers.
"""

from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, both_sides, load


def load_activations():
    stand_ins = {
        "torch.ops._C": SimpleNamespace(silu_and_mul=StandIn()),
        "vllm._custom_ops": SimpleNamespace(),
        "vllm._kunlun_ops": None,
    }
    return load("vllm_kunlun.ops.activation", stand_ins=stand_ins)


@pytest.mark.parametrize("name", ["MulAndSilu", "GeluAndMul", "NewGELU", "FastGELU", "QuickGELU"])
def test_an_activation_without_a_kernel_is_computed_in_plain_torch(name):
    activation = getattr(load_activations(), name)()
    activation.forward_native = lambda x: ("native", x)
    x = StandIn()
    assert activation.forward_cuda(x) == ("native", x)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_and_mul_takes_the_gelu_of_the_first_half(approximate):
    module = load_activations()
    x = StandIn(size=lambda _dimension: 8)
    x.contiguous().__getitem__.side_effect = lambda index: index[-1]
    module.GeluAndMul(approximate).forward_native(x)
    module.F.gelu.assert_called_once_with(slice(4), approximate=approximate)


@both_sides
def test_silu_and_mul_keeps_its_kernel():
    module = load_activations()
    module.SiluAndMul().forward_cuda(StandIn(shape=(2, 8)))
    module.torch.ops._C.silu_and_mul.assert_called_once()
