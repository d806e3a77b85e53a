"""The NPU kernels on the path of an unquantised MoE layer, in plain torch, for `load`."""

from wheelmend.testing import needs

torch = needs("torch")


def init_routing(tokens, topk_ids, *, expert_num, **_):
    """A row for each (token, k), sorted by expert; where each pair went; the rows per expert."""
    experts = topk_ids.flatten()
    order = experts.argsort(stable=True)
    rows = tokens[order // topk_ids.shape[1]]
    return rows, order.argsort(), experts.bincount(minlength=expert_num), None


def grouped_matmul(x, weight, group_list, **_):
    groups = x[0].split(group_list.tolist())
    return [torch.cat([rows @ matrix for rows, matrix in zip(groups, weight[0], strict=True)])]


def swiglu(x):
    gate, up = x.chunk(2, dim=-1)
    return torch.nn.functional.silu(gate) * up


def unpermute(permuted_tokens, sorted_indices, probs):
    by_token = permuted_tokens[sorted_indices].view(*probs.shape, -1)
    return (by_token * probs[..., None]).sum(dim=1)


def bgmv_shrink(x, matrices, indices, out, scale):
    """Like `bgmv_expand`, it leaves the rows with a negative index alone."""
    for row, index in enumerate(indices):
        if index >= 0:
            out[row] = scale * matrices[index] @ x[row]


def bgmv_expand(x, matrices, indices, out, offset, size):
    for row, index in enumerate(indices):
        if index >= 0:
            out[row, offset : offset + size] += matrices[index] @ x[row]


KERNELS = {
    "vllm_ascend.device.device_op.DeviceOperator.npu_moe_init_routing": init_routing,
    "torch_npu.npu_grouped_matmul": grouped_matmul,
    "torch_npu.npu_swiglu": swiglu,
    "torch_npu.npu_moe_token_unpermute": unpermute,
    "torch.ops._C_ascend.bgmv_shrink": bgmv_shrink,
    "torch.ops._C_ascend.bgmv_expand": bgmv_expand,
}
