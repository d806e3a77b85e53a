"""EPLB must find a model's MoE layers from the fields of its config, whatever its type."""

from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, both_sides, load

LAYERS, EXPERTS = 5, 8
WEIGHTS = [f"{w}_weight{part}" for w in ("w13", "w2") for part in ("", "_scale", "_offset")]


def start_eplb(**fields):
    """Register a W8A8 model and build its adaptor, as the model runner does."""
    config = SimpleNamespace(num_hidden_layers=LAYERS, **fields)
    layers = [
        SimpleNamespace(mlp=SimpleNamespace(experts=StandIn(moe_load=n))) for n in range(LAYERS)
    ]
    for dense in layers[: fields.get("first_k_dense_replace", 0)]:
        del dense.mlp.experts
    names = [f"model.layers.{n}.mlp.experts.{name}" for n in range(LAYERS) for name in WEIGHTS]
    model = SimpleNamespace(
        config=config,
        quant_config=StandIn(),
        model=SimpleNamespace(layers=layers),
        named_parameters=lambda: [(name, StandIn()) for name in names],
    )
    utils = load("vllm_ascend.eplb.utils", stand_ins={"torch.stack": lambda rows, dim: rows})
    utils.model_register(model, SimpleNamespace(hf_config=config, hf_text_config=config))
    return load("vllm_ascend.eplb.adaptor.vllm_adaptor").VllmEplbAdaptor(model)


@pytest.mark.parametrize(
    ("fields", "moe_layers"),
    [
        ({"model_type": "qwen2_moe", "num_experts": EXPERTS}, [0, 1, 2, 3, 4]),
        (
            {"model_type": "glm4_moe", "n_routed_experts": EXPERTS, "first_k_dense_replace": 1},
            [1, 2, 3, 4],
        ),
        (
            {"model_type": "bailing_moe", "num_experts": EXPERTS, "first_k_dense_replace": 2},
            [2, 3, 4],
        ),
    ],
    ids=["num_experts", "n_routed_experts", "num_experts_after_dense_layers"],
)
def test_another_family_is_balanced_on_its_moe_layers(fields, moe_layers):
    adaptor = start_eplb(**fields)
    assert list(adaptor.expert_param_per_layer) == moe_layers
    assert adaptor.get_rank_expert_workload() == moe_layers
    assert len(adaptor.model.get_all_expert_map(len(moe_layers))) == len(moe_layers)
    adaptor.model.clear_all_moe_loads()
    assert all(
        layer.mlp.experts.clear_moe_load.called
        for layer in adaptor.model.model.layers[moe_layers[0] :]
    )
    if hasattr(adaptor, "get_init_expert_map_from_file"):  # gone since 0.13.0rc2
        assert adaptor.global_expert_num == EXPERTS
        adaptor.determine_expert_map_all = StandIn()
        adaptor.get_init_expert_map_from_file(len(moe_layers), None)
        assert list(adaptor.expert_map_per_layer_cpu) == moe_layers


@both_sides
def test_the_two_known_families_keep_their_layers():
    qwen = start_eplb(model_type="qwen3_moe", num_experts=EXPERTS)
    deepseek = start_eplb(
        model_type="deepseek_v2", n_routed_experts=EXPERTS, first_k_dense_replace=3
    )
    assert list(qwen.expert_param_per_layer) == [0, 1, 2, 3, 4]
    assert list(deepseek.expert_param_per_layer) == [3, 4]


@both_sides
def test_a_model_without_experts_is_refused():
    with pytest.raises(NotImplementedError, match="EPLB"):
        start_eplb(model_type="llama")
