"""Warm-up must treat a plugin's MoE layer as it treats the class that the layer extends."""

from types import SimpleNamespace

from wheelmend.testing import StandIn, both_sides, load

MOE, MOE_3D = "FusedMoEWithLoRA", "FusedMoE3DWithLoRA"
LAYER = "model.mlp.experts"
# Two experts of three projections each. Under expert parallelism, this rank holds the first.
PROJECTIONS = [f"{expert}.{name}" for expert in (0, 1) for name in ("gate", "down", "up")]
WEIGHTS = SimpleNamespace(
    LoRALayerWeights=StandIn(create_dummy_lora_weights=lambda name, *_: name),
    PackedLoRALayerWeights=StandIn(
        pack=lambda parts: ("flat", parts),
        pack_moe=lambda parts, *_, **__: ("by expert", parts),
    ),
    LoRAFullModuleWeights=StandIn(),
)


def warm_up(class_name, *, packed, from_plugin):
    """The dummy adapter of a model with one such layer: how each entry was made, by its name."""
    stand_ins = {"vllm.lora.lora_weights": WEIGHTS, "vllm.utils.cache.LRUCache": dict}
    module = load("vllm.lora.model_manager", real="vllm.lora.layers", stand_ins=stand_ins)
    module.LoRAModel.return_value.loras = {}
    # Older releases do not import the base class into this module.
    cls = next(cls for cls in module.FusedMoE3DWithLoRA.__mro__ if cls.__name__ == class_name)
    layer = StandIn(n_slices=3, lora_a_stacked=[StandIn()] * 6, lora_b_stacked=[StandIn()] * 6)
    layer.__class__ = type("PluginLayer", (cls,), {}) if from_plugin else cls
    manager = StandIn(
        packed_modules=[LAYER] if packed else [],
        packed_modules_mapping={"experts": PROJECTIONS},
        modules={LAYER: layer},
        lora_slots=2,
        _is_non_gated_moe=False,
        _filter_unsupported_mm_module=lambda name: False,
    )
    manager.model.named_modules.return_value = [(LAYER, layer)]
    return module.LoRAModelManager.create_dummy_lora(manager, 1, 8, {}).loras


def test_a_plugins_moe_layer_is_packed_by_expert():
    adapter = warm_up(MOE, packed=True, from_plugin=True)
    assert adapter[LAYER][0] == "by expert"
    assert adapter == warm_up(MOE, packed=True, from_plugin=False)


def test_a_plugins_3d_layer_gets_both_of_its_weights():
    assert set(warm_up(MOE_3D, packed=False, from_plugin=True)) == {LAYER, f"{LAYER}.base_layer"}


@both_sides
def test_vllms_own_classes_keep_their_branches():
    assert warm_up(MOE, packed=True, from_plugin=False)[LAYER][0] == "by expert"
    assert len(warm_up(MOE, packed=False, from_plugin=False)) == 1
    assert len(warm_up(MOE_3D, packed=False, from_plugin=False)) == 2


@both_sides
def test_a_3d_layer_never_takes_the_branch_of_its_base_class():
    assert warm_up(MOE_3D, packed=True, from_plugin=False)[LAYER][0] == "flat"
    assert warm_up(MOE_3D, packed=True, from_plugin=True)[LAYER][0] == "flat"
