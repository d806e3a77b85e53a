"""vLLM's torch operations for LoRA, made to skip the tokens that have no adapter.

Such a token has the index -1. The NPU kernels skip it, but torch reads -1 as the last slot.
A row of zeros gets no delta from any slot, so each function here clears those rows of its input.
"""

from vllm.lora.ops import torch_ops


def _by_token(expand):
    """Wrap an operation that takes one adapter index for each token."""

    def skipping(inputs, weights, output, indices, *args, **kwargs):
        inputs = inputs.masked_fill(indices.lt(0).unsqueeze(1), 0)
        return expand(inputs, weights, output, indices, *args, **kwargs)

    return skipping


def _by_sequence(expand):
    """Wrap an operation that takes one adapter index for each sequence."""

    def skipping(inputs, weights, output, starts, lengths, indices, *args, **kwargs):
        inputs = inputs.masked_fill(indices.repeat_interleave(lengths).lt(0).unsqueeze(1), 0)
        return expand(inputs, weights, output, starts, lengths, indices, *args, **kwargs)

    return skipping


bgmv_expand = _by_token(torch_ops.bgmv_expand)
bgmv_expand_slice = _by_token(torch_ops.bgmv_expand_slice)
sgmv_expand = _by_sequence(torch_ops.sgmv_expand)
sgmv_expand_slice = _by_sequence(torch_ops.sgmv_expand_slice)
