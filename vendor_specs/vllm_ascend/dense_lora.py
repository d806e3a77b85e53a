"""For the checks: the plugin's real punica wrapper, on plain torch operations like vLLM's."""

from types import SimpleNamespace

from wheelmend.testing import StandIn, load, needs

torch = needs("torch")

ADAPTERS, HIDDEN, RANK = 2, 8, 3


def products(x, matrices, indices):
    """Multiply each row by its adapter's matrix. As in vLLM, -1 picks the last one."""
    chosen = matrices[indices].view(len(x), *matrices.shape[-2:])
    return (chosen @ x.unsqueeze(2)).squeeze(2)


def bgmv_shrink(x, matrices, out, indices, scale):
    out.copy_(scale * products(x, matrices, indices))


def bgmv_expand(x, matrices, out, indices, add_inputs):
    out += products(x, matrices, indices)


def bgmv_expand_slice(x, matrices, out, indices, offset, size, add_inputs):
    out[:, offset : offset + size] += products(x, matrices, indices)


def for_sequences(operation):
    def on_sequences(x, matrices, out, _starts, lengths, indices, _count, _longest, _total, *rest):
        operation(x, matrices, out, indices.repeat_interleave(lengths), *rest)

    return on_sequences


TORCH_OPS = SimpleNamespace(
    bgmv_shrink=bgmv_shrink,
    bgmv_expand=bgmv_expand,
    bgmv_expand_slice=bgmv_expand_slice,
    sgmv_shrink=for_sequences(bgmv_shrink),
    sgmv_expand=for_sequences(bgmv_expand),
    sgmv_expand_slice=for_sequences(bgmv_expand_slice),
)


def punica_wrapper(slots, *, is_prefill=True, on_310p=False):
    """Return the wrapper for a step whose tokens have these adapters. -1 stands for none."""
    stand_ins = {
        "vllm.lora.ops.torch_ops": TORCH_OPS,
        "vllm_ascend.utils.AscendDeviceType._310P": "310P",
        "vllm_ascend.utils.get_ascend_device_type": lambda: "310P" if on_310p else "A2",
        "vllm_ascend.device.hardware_profile.get_current_hardware_profile": lambda: StandIn(
            supports=lambda _capability: not on_310p
        ),
    }
    real = ["torch", "vllm_ascend.lora.lora_ops", "vllm_ascend.lora.torch_ops"]
    module = load("vllm_ascend.lora.punica_npu", real=real, stand_ins=stand_ins)
    config = StandIn(max_lora_rank=16 if on_310p else 128)
    punica = module.PunicaWrapperNPU(len(slots), 1, "cpu", lora_config=config)
    indices = torch.tensor(slots)
    by_sequence, lengths = indices.unique_consecutive(return_counts=True)
    vars(punica).update(
        no_lora=False,
        is_prefill=is_prefill,
        token_lora_indices=indices,
        _token_lora_indices=indices,
        sampler_indices=indices,
        _sampler_indices=indices,
        prefill_metadata=(None, lengths, by_sequence, len(lengths), max(lengths), len(slots)),
    )
    return punica


def adapters(width):
    """Return random A and B matrices, stacked as vLLM stacks them."""
    return torch.randn(ADAPTERS, 1, RANK, HIDDEN), torch.randn(ADAPTERS, 1, width, RANK)


def deltas(x, lora_a, lora_b, slots):
    """Return what each token's adapter adds, token by token."""
    out = torch.zeros(len(x), lora_b.shape[-2])
    for token, slot in enumerate(slots):
        if slot >= 0:
            out[token] = lora_b[slot, 0] @ lora_a[slot, 0] @ x[token]
    return out
