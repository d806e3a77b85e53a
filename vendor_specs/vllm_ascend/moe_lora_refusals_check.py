"""Wraps MoE layers for LoRA as vLLM does. One whose method would add no delta must be refused."""

from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, both_sides, distribution, load, package_root

MINOR = int(distribution().version.split(".")[1])
UNQUANTISED = "ops.fused_moe." + ("routed_experts" if MINOR >= 27 else "fused_moe")
W8A8 = "quantization.methods.w8a8.w8a8_dynamic"


class VllmWrapper:
    """vLLM's own wrapper accepts any layer."""

    local_num_experts = 4

    def __init__(self, base_layer=None):
        pass


class Plugin:
    """The plugin's real LoRA wrapper and MoE methods."""

    def __init__(self, *, is_310p=False):
        self.stand_ins = {
            "vllm_ascend.ascend_config.get_ascend_config": lambda: StandIn(enable_fused_mc2=0),
            "vllm_ascend.envs.VLLM_ASCEND_ENABLE_FUSED_MC2": 0,
            "vllm_ascend.utils.is_310p": lambda: is_310p,
            "vllm_ascend.utils.vllm_version_is": lambda version: f"0.{MINOR}." in version,
            "vllm.lora.layers.base.BaseLayerWithLoRA": VllmWrapper,
            "vllm.lora.layers.fused_moe.FusedMoEWithLoRA": VllmWrapper,
            "vllm.config.get_current_vllm_config_or_none": lambda: None,
        }

    def method(self, module, name):
        name_of_module = f"vllm_ascend.{module}"
        real = ["vllm_ascend.ops.fused_moe.fused_moe_0_23_0"]
        loaded = load(name_of_module, real=real, stand_ins=self.stand_ins)
        self.stand_ins[name_of_module] = loaded
        return object.__new__(getattr(loaded, name))

    def wrap(self, method):
        layer = SimpleNamespace(moe_config=StandIn(enable_eplb=False), quant_config=StandIn())
        if MINOR >= 24:
            layer.routed_experts = SimpleNamespace(quant_method=method)
        else:
            layer.quant_method = method
        if not (package_root() / "vllm_ascend/lora/fused_moe.py").exists():
            return VllmWrapper(layer)
        module = load("vllm_ascend.lora.fused_moe", stand_ins=self.stand_ins)
        return module.AscendFusedMoEWithLoRA(layer)


@pytest.mark.parametrize(("is_310p", "setup"), [(False, "quantised experts"), (True, "the 310P")])
def test_a_layer_with_another_method_is_refused(is_310p, setup):
    with pytest.raises(AssertionError, match=setup):
        Plugin(is_310p=is_310p).wrap(SimpleNamespace(quant_method=object()))


@both_sides
def test_an_unquantised_layer_in_a_quantised_model_is_accepted():
    plugin = Plugin()
    assert plugin.wrap(plugin.method(UNQUANTISED, "AscendUnquantizedFusedMoEMethod"))


if MINOR >= 27:

    @both_sides
    def test_a_dynamic_w8a8_layer_is_accepted():
        plugin = Plugin()
        assert plugin.wrap(
            SimpleNamespace(quant_method=plugin.method(W8A8, "AscendW8A8DynamicFusedMoEMethod"))
        )
