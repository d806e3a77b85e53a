"""Runs the real `vllm._custom_ops` on CPU torch, with an ixformer that lacks the two kernels.

The results must equal plain loops, for up to 256 experts with top 8, idle experts, ties and an
empty batch. A run on the meta device shows that no value is read back to the host.
"""

import logging
import math
import sys
from types import SimpleNamespace

import pytest

from wheelmend.testing import StandIn, both_sides, load, needs

torch = needs("torch")

UNTOUCHED = -7
SHAPES = [(1, 4, 1), (5, 8, 2), (3, 64, 6), (67, 256, 8), (4, 3, 3), (0, 8, 2)]  # rows, experts, k
KERNELS = {  # by op: ixformer's kernel, the user's variable and the number of arguments
    "topk_softmax": ("vllm_moe_topk_softmax", "VLLM_MOE_TOPK_SOFTMAX_KERNEL", 4),
    "moe_align_block_size": ("vllm_moe_align_block_size", "VLLM_MOE_ALIGN_BLOCK_SIZE_KERNEL", 6),
}


@pytest.fixture(autouse=True)
def no_kernel_of_the_users(monkeypatch):
    for _, variable, _ in KERNELS.values():
        monkeypatch.delenv(variable, raising=False)


def custom_ops(**ixformer):
    stand_ins = {"ixformer.functions": SimpleNamespace(**ixformer)}
    return load("vllm._custom_ops", real=["torch", "vllm._moe_kernels"], stand_ins=stand_ins)


def logits_for(rows, experts):
    """Whole numbers, so that there are ties."""
    seeded = torch.Generator().manual_seed(rows)
    return torch.randint(-8, 8, (rows, experts), generator=seeded).float()


def topk_softmax(logits, k):
    weights = logits.new_empty(len(logits), k)
    ids, sources = (torch.empty_like(weights, dtype=torch.int32) for _ in range(2))
    custom_ops().topk_softmax(weights, ids, sources, logits)
    return weights, ids, sources


def align(ids, experts, block):
    """With the buffers that vLLM's `fused_moe` makes."""
    size = ids.numel() + experts * (block - 1)
    tokens = ids.new_full((size,), ids.numel())
    owners = ids.new_full((math.ceil(size / block),), UNTOUCHED)
    total = ids.new_full((1,), UNTOUCHED)
    custom_ops().moe_align_block_size(ids, experts, block, tokens, owners, total)
    return tokens, owners, total


@pytest.mark.parametrize(("rows", "experts", "k"), SHAPES)
def test_topk_softmax(rows, experts, k):
    logits = logits_for(rows, experts)
    weights, ids, sources = (result.tolist() for result in topk_softmax(logits, k))
    for row, values in enumerate(logits.tolist()):
        best = sorted(range(experts), key=values.__getitem__, reverse=True)[:k]
        total = sum(map(math.exp, values))
        assert ids[row] == best
        assert weights[row] == pytest.approx([math.exp(values[e]) / total for e in best], rel=1e-5)
        assert sources[row] == [rank * rows + row for rank in range(k)]


@pytest.mark.parametrize("block", [1, 16, 64])
@pytest.mark.parametrize(("rows", "experts", "k"), SHAPES)
def test_moe_align_block_size(rows, experts, k, block):
    ids = logits_for(rows, experts).topk(k).indices.int()
    flat, tokens, owners = ids.flatten().tolist(), [], []
    for expert in range(experts):
        own = [position for position, chosen in enumerate(flat) if chosen == expert]
        blocks = math.ceil(len(own) / block)
        tokens += own + [len(flat)] * (blocks * block - len(own))
        owners += [expert] * blocks

    got_tokens, got_owners, total = (result.tolist() for result in align(ids, experts, block))

    assert total == [len(tokens)]
    assert got_tokens == tokens + [len(flat)] * (len(got_tokens) - len(tokens))
    assert got_owners == owners + [UNTOUCHED] * (len(got_owners) - len(owners))


def test_no_value_is_read_back():
    _, ids, _ = topk_softmax(torch.empty(5, 8, device="meta"), 2)
    assert all(result.is_meta for result in align(ids, 8, 16))


@both_sides
@pytest.mark.parametrize("op", KERNELS)
def test_ixformers_kernel_is_used_and_its_error_is_not_hidden(op):
    name, _, arity = KERNELS[op]
    kernel = StandIn(side_effect=AttributeError("inside the kernel"))
    with pytest.raises(AttributeError, match="inside the kernel"):
        getattr(custom_ops(**{name: kernel}), op)(*range(arity))
    kernel.assert_called_once_with(*range(arity))


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("named", ["mine:kernel", "mine:other", "no_such:kernel", "mine"])
def test_the_users_kernel_comes_first_if_it_exists(op, named, monkeypatch, caplog):
    name, variable, arity = KERNELS[op]
    users, vendors = StandIn(), StandIn()
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(kernel=users))
    monkeypatch.setenv(variable, named)
    run = getattr(custom_ops(**{name: vendors}), op)

    with caplog.at_level(logging.INFO):
        run(*range(arity))
        monkeypatch.delenv(variable)  # the choice has been made
        run(*range(arity))

    assert (users.call_count, vendors.call_count) == ((2, 0) if named == "mine:kernel" else (0, 2))
    (message,) = caplog.messages
    assert named in message
