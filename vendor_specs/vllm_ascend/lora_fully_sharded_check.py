"""Calls the real punica wrapper as vLLM's fully sharded layers do."""

from dense_lora import HIDDEN, RANK, adapters, deltas, punica_wrapper, torch

from wheelmend.testing import both_sides

SLOTS = [0, 0, 1, 0]
WIDTH = 5


def test_a_shard_adds_its_delta_to_its_own_columns():
    torch.manual_seed(0)
    x, (lora_a, lora_b) = torch.randn(len(SLOTS), HIDDEN), adapters(WIDTH)
    y, buffers = torch.zeros(len(SLOTS), 2 * WIDTH), torch.zeros(1, len(SLOTS), RANK)
    punica = punica_wrapper(SLOTS)

    punica.add_shrink(buffers, x, (lora_a,), 1.0)
    punica.add_expand(y, buffers, (lora_b,), (WIDTH,), offset_start=WIDTH, add_input=True)

    assert not y[:, :WIDTH].any()
    torch.testing.assert_close(y[:, WIDTH:], deltas(x, lora_a, lora_b, SLOTS))


@both_sides
def test_a_plain_linear_layer_still_gets_its_delta():
    torch.manual_seed(0)
    x, (lora_a, lora_b) = torch.randn(len(SLOTS), HIDDEN), adapters(WIDTH)
    y = torch.zeros(len(SLOTS), WIDTH)
    punica_wrapper(SLOTS).add_lora_linear(y, x, (lora_a,), (lora_b,), 1.0, (WIDTH,))
    torch.testing.assert_close(y, deltas(x, lora_a, lora_b, SLOTS))
