"""Calls the real `causal_conv1d_fn` as vLLM's Mamba mixers do. Triton is a stand-in."""

import pytest

from wheelmend.testing import StandIn, load, needs

torch = needs("torch")

CHANNELS, WIDTH = 4, 3
PREFIX_CACHING = (
    "block_idx_first_scheduled_token",
    "block_idx_last_scheduled_token",
    "initial_state_idx",
    "num_computed_tokens",
)


def convolve(x, weight, states, blocks):
    """Run two sequences, of 4 and 5 tokens. The second continues from its state."""
    module = load(
        "vllm_ascend.ops.triton.mamba.causal_conv1d",
        real=["torch"],
        stand_ins={
            "vllm.attention.backends.utils.PAD_SLOT_ID": -1,
            "vllm.v1.attention.backends.utils.PAD_SLOT_ID": -1,
            "vllm.distributed.get_pcp_group": lambda: StandIn(world_size=1, rank_in_group=0),
            "vllm.forward_context.get_forward_context": lambda: StandIn(attn_metadata=None),
        },
    )
    return module.causal_conv1d_fn(
        x,
        weight,
        None,
        activation=None,
        conv_states=states,
        has_initial_state=torch.tensor([False, True]),
        cache_indices=torch.tensor([1, 0]),
        query_start_loc=torch.tensor([0, 4, 9]),
        block_size_to_align=2048,
        **dict.fromkeys(PREFIX_CACHING, blocks),
    )


def inputs():
    torch.manual_seed(0)
    shapes = [(CHANNELS, 9), (CHANNELS, WIDTH), (2, CHANNELS, WIDTH - 1)]
    return [torch.randn(shape) for shape in shapes]


def reference(x, weight, earlier):
    windows = torch.cat([earlier, x], dim=1).unfold(1, WIDTH, 1)
    return (windows * weight.unsqueeze(1)).sum(dim=2)


def test_a_prefill_equals_the_reference_and_keeps_its_last_tokens():
    x, weight, states = inputs()
    first = reference(x[:, :4], weight, torch.zeros(CHANNELS, WIDTH - 1))
    second = reference(x[:, 4:], weight, states[0])

    out = convolve(x, weight, states, blocks=None)

    torch.testing.assert_close(out, torch.cat([first, second], dim=1))
    torch.testing.assert_close(states, torch.stack([x[:, 7:], x[:, 2:4]]))


def test_prefix_caching_is_refused():
    with pytest.raises(NotImplementedError, match="prefix caching"):
        convolve(*inputs(), blocks=torch.tensor([0, 0]))
