"""A MoE layer with adapters must equal a dense reference, from `apply` down to the kernels."""

import pytest
from moe_engine import Engine, FusedMoE3DWithLoRA, FusedMoEWithLoRA, assert_close

from wheelmend.testing import both_sides


@pytest.mark.parametrize("kind", [FusedMoEWithLoRA, FusedMoE3DWithLoRA])
def test_two_adapters_and_tokens_without_one_equal_the_reference(kind):
    engine = Engine()
    layer = engine.layer()
    adapters = engine.add_adapters(layer, kind)
    assert_close(engine.forward(layer), engine.reference(layer, adapters))


def test_each_layer_uses_only_its_own_adapters():
    engine = Engine()
    layers = [engine.layer() for _ in range(3)]
    adapters = [engine.add_adapters(layers[0]), engine.add_adapters(layers[1]), None]
    for layer, own in zip(layers, adapters, strict=True):
        assert_close(engine.forward(layer), engine.reference(layer, own))


@both_sides
def test_a_layer_without_adapters_is_unchanged():
    engine = Engine()
    layer = engine.layer()
    assert_close(engine.forward(layer), engine.reference(layer))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("use_ep", "expert parallelism"),
        ("dynamic_eplb", "dynamic EPLB"),
        ("_shared_experts", "shared_experts"),
        ("multistream_overlap_gate", "multistream_overlap_gate"),
    ],
)
def test_an_unsupported_layer_is_refused(setting, message):
    engine = Engine()
    layer = engine.layer(**{setting: True})
    with pytest.raises(AssertionError, match=message):
        engine.add_adapters(layer)


def test_fused_mc2_is_refused():
    engine = Engine(fused_mc2=1)
    with pytest.raises(AssertionError, match="FusedMC2"):
        engine.add_adapters(engine.layer())
