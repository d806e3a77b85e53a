"""Wraps MoE layers for LoRA as vLLM does. One whose method would add no delta must be refused."""

import pytest
from moe_engine import Engine

from wheelmend.testing import StandIn, both_sides


@pytest.mark.parametrize(("is_310p", "setup"), [(False, "quantised experts"), (True, "the 310P")])
def test_a_layer_with_another_method_is_refused(is_310p, setup):
    engine = Engine(is_310p=is_310p)
    with pytest.raises(AssertionError, match=setup):
        engine.add_adapters(engine.layer(quant_method=StandIn()))


def test_a_runner_is_judged_by_its_experts():
    engine = Engine()
    runner = engine.layer(routed_experts=engine.layer(quant_method=StandIn()))
    with pytest.raises(AssertionError, match="quantised experts"):
        engine.add_adapters(runner)


@both_sides
def test_an_unquantised_layer_in_a_quantised_model_is_accepted():
    engine = Engine()
    assert engine.add_adapters(engine.layer(quant_config=StandIn()))
