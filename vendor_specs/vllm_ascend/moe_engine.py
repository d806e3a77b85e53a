"""For the checks: the plugin's real MoE layer and LoRA wrappers, and a dense reference."""

from types import SimpleNamespace

from npu_kernels import KERNELS

from wheelmend.testing import StandIn, load, needs

torch = needs("torch")

EXPERTS, TOP_K, HIDDEN, INNER, RANK, ADAPTERS = 5, 2, 8, 6, 3, 2
ADAPTER_OF_TOKEN = [0, -1, 1, 1, -1, 0, 1]  # -1: the token has none


class FusedMoEWithLoRA:
    """What the plugin inherits from vLLM, with random adapters. Alone, it adds no delta."""

    def __init__(self, base_layer):
        self._w13_slices = 2

    def set_mapping(self, punica_wrapper):
        self.punica_wrapper = punica_wrapper

    def create_lora_weights(self):
        def stacks(count, *shape):
            return [torch.randn(ADAPTERS, EXPERTS, *shape) / 2 for _ in range(count)]

        slices = self._w13_slices
        self.adapters = SimpleNamespace(
            w13_lora_a_stacked=stacks(slices, RANK, HIDDEN),
            w13_lora_b_stacked=stacks(slices, 2 * INNER // slices, RANK),
            w2_lora_a_stacked=stacks(1, RANK, INNER),
            w2_lora_b_stacked=stacks(1, HIDDEN, RANK),
            adapter_enabled=torch.ones(ADAPTERS),
        )

    def _build_lora_context(self):
        return SimpleNamespace(
            top_k=TOP_K, punica_wrapper=self.punica_wrapper, **vars(self.adapters)
        )


class FusedMoE3DWithLoRA(FusedMoEWithLoRA):
    """For checkpoints whose gate and up projections are one weight."""


class Engine:
    """The plugin's real modules, set up as vLLM would."""

    def __init__(self, fused_mc2=0):
        torch.manual_seed(0)
        self.tokens = torch.randn(len(ADAPTER_OF_TOKEN), HIDDEN)
        self.routing = torch.rand(len(self.tokens), EXPERTS).topk(TOP_K)
        self.registry = SimpleNamespace(_all_lora_classes=(FusedMoEWithLoRA, FusedMoE3DWithLoRA))
        stand_ins = {
            **KERNELS,
            "torch.npu": StandIn(),
            "vllm.lora.utils": self.registry,
            "vllm.lora.layers.base.BaseLayerWithLoRA": SimpleNamespace(
                __init__=StandIn(), set_mapping=FusedMoEWithLoRA.set_mapping
            ),
            "vllm.lora.layers.fused_moe.FusedMoEWithLoRA": FusedMoEWithLoRA,
            "vllm.lora.layers.fused_moe.FusedMoE3DWithLoRA": FusedMoE3DWithLoRA,
            "vllm_ascend.envs.VLLM_ASCEND_ENABLE_FUSED_MC2": fused_mc2,
            "vllm_ascend.utils.is_310p": lambda: False,
            "vllm_ascend.utils.vllm_version_is": lambda version: version == "0.23.0",
            "vllm_ascend.ops.fused_moe.experts_selector.select_experts": lambda **_: self.routing,
        }
        stages = [
            "fused_moe_0_23_0",
            "moe_comm_method",
            "moe_mlp",
            "moe_runtime_args",
            "moe_stage_contracts",
            "moe_stage_params",
            "token_dispatcher",
        ]
        real = ["torch", "vllm_ascend.lora", "vllm_ascend.quantization.quant_type"]
        real += [f"vllm_ascend.ops.fused_moe.{stage}" for stage in stages]
        self.moe = load("vllm_ascend.ops.fused_moe.fused_moe", real=real, stand_ins=stand_ins)
        config = StandIn(experts_per_token=TOP_K, num_experts=EXPERTS, num_local_experts=EXPERTS)
        self.moe._EXTRA_CTX.moe_comm_method = self.moe.AllGatherCommImpl(config)
        stand_ins["vllm_ascend.ops.fused_moe.fused_moe"] = self.moe
        punica = load("vllm_ascend.lora.punica_npu", real=real, stand_ins=stand_ins)
        self.punica = punica.PunicaWrapperNPU(len(self.tokens), 1, "cpu")
        self.punica.token_lora_indices = torch.tensor(ADAPTER_OF_TOKEN)

    def layer(self, **settings):
        layer = object.__new__(self.moe.AscendFusedMoE)
        vars(layer).update(
            w13_weight=torch.randn(EXPERTS, HIDDEN, 2 * INNER),
            w2_weight=torch.randn(EXPERTS, INNER, HIDDEN),
            moe_config=StandIn(),
            vllm_config=StandIn(model_config=None),
            swiglu_limit=0,
            quant_method=self.moe.AscendUnquantizedFusedMoEMethod(),
        )
        vars(layer).update(settings)
        return layer

    def add_adapters(self, layer, kind=FusedMoEWithLoRA):
        """Wrap the layer in the first registered class of its kind, and return its adapters."""
        is_3d = kind is FusedMoE3DWithLoRA
        wrapper = next(
            cls(layer)
            for cls in self.registry._all_lora_classes
            if issubclass(cls, kind) and issubclass(cls, FusedMoE3DWithLoRA) == is_3d
        )
        wrapper.create_lora_weights()
        wrapper.set_mapping(self.punica)
        return wrapper.adapters

    def forward(self, layer):
        method = layer.quant_method
        method.moe = StandIn(has_bias=False)
        return method.apply(layer, self.tokens, False, TOP_K, StandIn(), False).routed_out

    def reference(self, layer, adapters=None):
        """Token by token, with the token's adapter merged into each expert's weights."""
        out = torch.zeros_like(self.tokens)
        for token, slot in enumerate(ADAPTER_OF_TOKEN):
            for share, expert in zip(
                self.routing.values[token], self.routing.indices[token], strict=True
            ):
                w13, w2 = layer.w13_weight[expert].T, layer.w2_weight[expert].T
                if adapters and slot >= 0:
                    w13 = w13 + delta(
                        adapters.w13_lora_a_stacked, adapters.w13_lora_b_stacked, slot, expert
                    )
                    w2 = w2 + delta(
                        adapters.w2_lora_a_stacked, adapters.w2_lora_b_stacked, slot, expert
                    )
                gate, up = (w13 @ self.tokens[token]).chunk(2)
                out[token] += share * w2 @ (gate * gate.sigmoid() * up)
        return out


def delta(a_slices, b_slices, slot, expert):
    return torch.cat(
        [b[slot, expert] @ a[slot, expert] for a, b in zip(a_slices, b_slices, strict=True)]
    )


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
