"""The Kunlun fixes give the right numbers, with real torch and plain versions of the kernels.

Their checks cannot show this, because the default build must not need torch.
"""

from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from wheelmend.testing import StandIn, load
from wheelmend.testing.package import ROOT_VARIABLE
from wheelmend.workflows.build import build
from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendor

pytestmark = pytest.mark.vendors

SLOTS = [1, 1, -1, 0, 0]  # -1: the token has no adapter
TOKENS, HIDDEN, RANK, WIDTH = len(SLOTS), 8, 4, 6


@pytest.fixture(scope="module")
def fixed_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kunlun")
    wheel = build(load_vendor("vllm_kunlun", PACKAGED_SPECS), out=folder, test=False).wheel
    with ZipFile(wheel) as archive:
        archive.extractall(folder / "files")
    return folder / "files"


@pytest.fixture
def torch(fixed_files, monkeypatch):
    import torch

    monkeypatch.setenv(ROOT_VARIABLE, str(fixed_files))
    torch.manual_seed(0)
    return torch


@pytest.fixture
def punica(torch):
    def products(x, weights, lengths, slots):
        indices = slots.repeat_interleave(lengths)
        return torch.einsum("ti,toi->to", x.float(), weights[indices]) * (indices >= 0)[:, None]

    def shrink(x, weights, lengths, slots, out, scale):
        assert out.dtype == torch.float16
        out += scale * products(x, weights, lengths, slots)

    def expand(x, weights, lengths, slots, out, offset):
        assert x.dtype == torch.float16
        out[:, offset : offset + weights.shape[1]] += products(x, weights, lengths, slots)

    kernels = SimpleNamespace(sgmv_shrink_sdnn=shrink, sgmv_expand_sdnn=expand)
    module = load(
        "vllm_kunlun.lora.punica_wrapper.punica_kunlun",
        real=["torch", "vllm_kunlun.lora"],
        stand_ins={"torch.ops.xspeedgate_ops": kernels},
    )
    slots, lengths = torch.tensor(SLOTS).unique_consecutive(return_counts=True)
    wrapper = module.PunicaWrapperKunlun(TOKENS, TOKENS, "cpu")
    vars(wrapper).update(
        no_lora=False,
        is_prefill=True,
        prefill_metadata=(None, lengths, slots, len(slots), max(lengths), TOKENS),
        sampler_indices=torch.tensor(SLOTS),
    )
    return wrapper


@pytest.mark.parametrize("layer", ["sharded", "embedding", "logits"])
def test_each_token_gets_the_delta_of_its_own_adapter(torch, punica, layer):
    x, before = torch.randn(TOKENS, HIDDEN), torch.randn(TOKENS, WIDTH)
    lora_a, lora_b = torch.randn(2, 1, RANK, HIDDEN), torch.randn(2, 1, WIDTH, RANK)
    expected, y = before.clone(), before.clone()
    for token, slot in enumerate(SLOTS):
        if slot >= 0:
            expected[token] += lora_b[slot, 0] @ lora_a[slot, 0] @ x[token] / 2

    if layer == "sharded":
        buffers = torch.zeros(1, TOKENS, RANK)
        punica.add_shrink(buffers, x, (lora_a,), 0.5)
        punica.add_expand(y, buffers, (lora_b,), None, (WIDTH,), offset_start=0, add_input=True)
    elif layer == "embedding":
        looked_up = torch.einsum("ti,tri->tr", x, lora_a[SLOTS, 0]) / 2
        punica.add_lora_embedding(y, looked_up, lora_b, add_input=True)
    else:
        punica.add_lora_logits(y, x, lora_a, lora_b, 0.5)

    torch.testing.assert_close(y, expected, atol=0.01, rtol=0.01)


def test_the_ranks_of_expert_parallelism_add_up_to_the_whole_layer(torch):
    def gated(both):
        gate, up = both.chunk(2, dim=-1)
        return gate * gate.sigmoid() * up

    def softmax_topk(logits, weights, ids, _statistics):
        weights[:], ids[:] = logits.softmax(dim=1).topk(ids.shape[1])

    kernels = SimpleNamespace(
        moe_softmax_topk=softmax_topk, silu_and_mul=lambda out, both: out.copy_(gated(both))
    )
    module = load(
        "vllm_kunlun.ops.fused_moe.layer",
        real=["torch", "vllm_kunlun.ops._kunlun_ops"],
        stand_ins={"torch.ops._C": kernels},
    )
    x, logits = torch.randn(TOKENS, HIDDEN), torch.randn(TOKENS, 4)
    w13, w2 = torch.randn(4, 2 * WIDTH, HIDDEN), torch.randn(4, HIDDEN, WIDTH)
    expected = torch.zeros_like(x)
    for token in range(TOKENS):
        best = logits[token].topk(2)
        for share, expert in zip(best.values.softmax(dim=0), best.indices, strict=True):
            expected[token] += share * w2[expert] @ gated(w13[expert] @ x[token])

    total = torch.zeros_like(x)
    for rank in range(2):
        method = module.KunlunUnquantizedFusedMoEMethod()
        method.moe = StandIn(use_ep=True, ep_rank=rank, ep_size=2)
        layer = SimpleNamespace(w13_weight=w13.chunk(2)[rank], w2_weight=w2.chunk(2)[rank])
        total += method.apply(layer, x, logits, top_k=2, renormalize=True, global_num_experts=4)

    torch.testing.assert_close(total, expected, atol=1e-4, rtol=1e-4)
