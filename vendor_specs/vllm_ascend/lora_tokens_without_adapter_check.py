"""In a batch that mixes tokens with and without adapters, each must get only its own delta."""

import pytest
from dense_lora import HIDDEN, RANK, adapters, deltas, punica_wrapper, torch

SLOTS = [0, 0, -1, -1, 1, -1]
WIDTH = 5
STEPS = pytest.mark.parametrize("is_prefill", [True, False], ids=["prefill", "decode"])


def layer():
    torch.manual_seed(0)
    return torch.randn(len(SLOTS), HIDDEN), torch.zeros(len(SLOTS), WIDTH), *adapters(WIDTH)


@STEPS
@pytest.mark.parametrize("on_310p", [True, False], ids=["310P", "rank 128"])
def test_a_linear_layer(is_prefill, on_310p):
    x, y, lora_a, lora_b = layer()
    punica = punica_wrapper(SLOTS, is_prefill=is_prefill, on_310p=on_310p)
    punica.add_lora_linear(y, x, (lora_a,), (lora_b,), 1.0, (WIDTH,))
    torch.testing.assert_close(y, deltas(x, lora_a, lora_b, SLOTS))


@STEPS
def test_an_embedding(is_prefill):
    x, y, _, lora_b = layer()
    identity = torch.eye(RANK).expand(len(lora_b), 1, RANK, RANK)
    punica_wrapper(SLOTS, is_prefill=is_prefill).add_lora_embedding(y, x[:, :RANK], lora_b)
    torch.testing.assert_close(y, deltas(x[:, :RANK], identity, lora_b, SLOTS))


def test_the_logits():
    x, y, lora_a, lora_b = layer()
    punica_wrapper(SLOTS).add_lora_logits(y, x, lora_a, lora_b, 1.0)
    torch.testing.assert_close(y, deltas(x, lora_a, lora_b, SLOTS))


# Older releases have no MoE LoRA.
if hasattr(punica_wrapper(SLOTS), "add_lora_fused_moe"):

    def test_a_moe_layer_with_one_expert():
        x, y, lora_a, lora_b = layer()
        punica_wrapper(SLOTS).add_lora_fused_moe(
            y,
            x,
            (lora_a,),
            (lora_b,),
            expert_ids=torch.zeros(len(SLOTS)),
            adapter_enabled=torch.ones(len(lora_a)),
        )
        torch.testing.assert_close(y, deltas(x, lora_a, lora_b, SLOTS))
