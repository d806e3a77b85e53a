"""A rebalance must replace one expert's weights and nothing else, and tokens must follow it."""

from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, both_sides, load, needs

torch = needs("torch")

DENSE_LAYERS, LAYERS, EXPERTS, HIDDEN, RANK = 1, 3, 4, 6, 1
UNQUANTISED = {"w13_weight": (HIDDEN, 10), "w2_weight": (5, HIDDEN)}
W8A8 = {
    "w13_weight_list": (HIDDEN, 10),
    "w2_weight_list": (5, HIDDEN),
    "w13_weight_scale_fp32_list": (10,),
    "w2_weight_scale_list": (HIDDEN,),
    "w2_weight_scale_fp32_list": (HIDDEN,),
    "w13_weight_offset": (10,),
    "w2_weight_offset": (HIDDEN,),
}


def moe_block(number, shapes):
    """A `_list` holds a tensor for each expert, and any other weight is one stacked parameter."""
    experts = torch.nn.Module()
    for name, shape in shapes.items():
        stacked = torch.nn.Parameter(torch.zeros(EXPERTS, *shape), requires_grad=False)
        setattr(
            experts, name, [row.clone() for row in stacked] if name.endswith("_list") else stacked
        )
    experts.local_num_experts = EXPERTS
    experts.global_expert_map = torch.arange(2 * EXPERTS).view(2, EXPERTS) + 100 * number
    return torch.nn.ModuleDict({"experts": experts})


def adaptor_of_a_small_model(shapes):
    blocks = [
        torch.nn.Linear(HIDDEN, HIDDEN) if n < DENSE_LAYERS else moe_block(n, shapes)
        for n in range(LAYERS)
    ]
    layers = torch.nn.ModuleList(torch.nn.ModuleDict({"mlp": block}) for block in blocks)
    model = torch.nn.ModuleDict({"model": torch.nn.ModuleDict({"layers": layers})})
    model.config = SimpleNamespace(num_hidden_layers=LAYERS, first_k_dense_replace=DENSE_LAYERS)
    model.quant_config = None if shapes is UNQUANTISED else StandIn()
    model.get_log2phy_map = StandIn()
    module = load(
        "vllm_ascend.eplb.adaptor.vllm_adaptor",
        real="torch",
        stand_ins={
            "torch.distributed": SimpleNamespace(get_rank=lambda: RANK, get_world_size=lambda: 2)
        },
    )
    return module.VllmEplbAdaptor(model)


def assert_maps_come_from_the_moe_layers(adaptor):
    maps = [
        layer.mlp.experts.global_expert_map for layer in adaptor.model.model.layers[DENSE_LAYERS:]
    ]
    assert torch.equal(adaptor.get_global_expert_map(), torch.stack(maps))
    own = {layer: row.tolist() for layer, row in adaptor.expert_map_per_layer_cpu.items()}
    assert own == {layer: both[RANK].tolist() for layer, both in enumerate(maps, DENSE_LAYERS)}


@pytest.mark.parametrize("shapes", [UNQUANTISED, W8A8], ids=["unquantised", "w8a8"])
def test_a_rebalance_replaces_exactly_one_expert(shapes):
    adaptor = adaptor_of_a_small_model(shapes)
    received = dict(zip(adaptor.expert_weight_names, adaptor.buffer_tensor_list[0], strict=True))
    for buffer in received.values():
        buffer.copy_(torch.arange(1, buffer.numel() + 1).view_as(buffer))

    adaptor.do_update_expert_weight(2, local_expert_to_replace=3, buffer_tensor_id=0)

    for layer in range(DENSE_LAYERS, LAYERS):
        experts = adaptor.model.model.layers[layer].mlp.experts
        for name, buffer in received.items():
            for expert, weight in enumerate(getattr(experts, name)):
                wanted = buffer if (layer, expert) == (2, 3) else torch.zeros(shapes[name])
                assert torch.equal(weight, wanted), f"{name} of expert {expert} in layer {layer}"


def test_an_unquantised_models_expert_map_is_read_from_its_moe_layers():
    assert_maps_come_from_the_moe_layers(adaptor_of_a_small_model(UNQUANTISED))


@both_sides
def test_a_w8a8_models_expert_map_is_read_from_its_moe_layers():
    assert_maps_come_from_the_moe_layers(adaptor_of_a_small_model(W8A8))


def test_tokens_are_sent_to_an_experts_new_place():
    context, log2phy = StandIn(), torch.tensor([2, 0, 3, 1])
    moe = load(
        "vllm_ascend.ops.fused_moe.fused_moe",
        stand_ins={
            "vllm.forward_context.get_forward_context": lambda: context,
            "vllm_ascend.ops.fused_moe.experts_selector.select_experts": lambda **_: (
                StandIn(),
                StandIn(),
            ),
        },
    )
    moe.AscendUnquantizedFusedMoEMethod().apply(
        layer=StandIn(zero_expert_num=0),
        x=StandIn(),
        use_grouped_topk=False,
        top_k=2,
        router_logits=StandIn(),
        renormalize=True,
        log2phy=log2phy,
    )
    assert context.moe_comm_method.fused_experts.call_args.kwargs.get("log2phy") is log2phy
