"""Chooses the two MoE kernels that some builds of ixformer lack.

Each is the first that exists of:

1. the one named, as `module:function`, in VLLM_MOE_TOPK_SOFTMAX_KERNEL or
   VLLM_MOE_ALIGN_BLOCK_SIZE_KERNEL;
2. ixformer's;
3. the PyTorch fallback below.

The fallbacks keep the contract of vLLM's CUDA kernels. They read no value back to the host, which
would stall the device and break graph capture.
"""

import functools
import importlib
import logging
import os

import ixformer.functions as ixformer_functions
import torch

logger = logging.getLogger(__name__)


def topk_softmax(topk_weights, topk_ids, token_expert_indicies, gating_output):
    """Each row's k likeliest experts. The caller renormalises, if the model asks for that."""
    rows, k = topk_weights.shape
    probabilities = torch.softmax(gating_output.float(), dim=-1)
    # Of equal experts the kernel takes the lowest, which torch.topk does not promise.
    weights, experts = torch.sort(probabilities, dim=-1, descending=True, stable=True)
    topk_weights.copy_(weights[:, :k])
    topk_ids.copy_(experts[:, :k])
    token_expert_indicies.copy_(torch.arange(k * rows, device=topk_ids.device).view(k, rows).t())


def align_block_size(
    topk_ids, num_experts, block_size, sorted_token_ids, experts_ids, num_tokens_post_pad
):
    """Flat token positions by expert, each expert padded to whole blocks.

    The padding, and the blocks beyond the total, keep what the caller put there.
    """
    experts, positions = torch.sort(topk_ids.flatten().long(), stable=True)
    counts = experts.new_zeros(num_experts).scatter_add_(0, experts, torch.ones_like(experts))
    padding = -counts % block_size
    padding_before = padding.cumsum(0) - padding
    slots = torch.arange(experts.numel(), device=experts.device) + padding_before[experts]
    sorted_token_ids.scatter_(0, slots, positions.to(sorted_token_ids.dtype))

    ends = (counts + padding).cumsum(0)
    block_starts = torch.arange(experts_ids.numel(), device=experts.device) * block_size
    owners = torch.searchsorted(ends, block_starts, right=True).to(experts_ids.dtype)
    experts_ids.copy_(torch.where(owners < num_experts, owners, experts_ids))
    num_tokens_post_pad.copy_(ends[-1])


_FALLBACKS = {"topk_softmax": topk_softmax, "align_block_size": align_block_size}


@functools.lru_cache(maxsize=None)
def moe_kernel(name):
    """The implementation of a kernel, chosen and logged at its first use."""
    variable = f"VLLM_MOE_{name.upper()}_KERNEL"
    reference = os.environ.get(variable, "").strip()
    candidates = (
        (reference, reference and _resolve(reference)),
        ("ixformer", getattr(ixformer_functions, f"vllm_moe_{name}", None)),
        ("the PyTorch fallback", _FALLBACKS[name]),
    )
    origin, kernel = next(candidate for candidate in candidates if callable(candidate[1]))
    if reference and origin != reference:
        message = "MoE kernel %s: using %s, since %s=%s names no function (write module:function)"
        logger.warning(message, name, origin, variable, reference)
    else:
        logger.info("MoE kernel %s: using %s", name, origin)
    return kernel


def _resolve(reference):
    """What `module:function` names, or None. A module that is there and fails to load raises."""
    module, _, path = reference.partition(":")
    if not all(part.isidentifier() for part in f"{module}.{path}".split(".")):
        return None
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return None
        raise
    for attribute in path.split("."):
        found = getattr(found, attribute, None)
    return found
