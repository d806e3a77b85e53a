"""For the checks: runs the INT8 MoE method until it has chosen its routing kernel."""

from wheelmend.testing import StandIn, load

SOFTMAX = "moe_softmax_topk_norm"
SIGMOID = "moe_sigmoid_group_topk_norm"
EXPERTS, HIDDEN, TOKENS, TOP_K = 256, 64, 4, 8


class KernelReachedError(Exception):
    """Stops the method at a kernel: what follows the routing is not in question."""


def first_kernel(module, method, settings, **arguments):
    """The kernel that `method` calls first, and its keywords, for a layer with these settings."""

    def stop_at(name):
        def kernel(*_args, **keywords):
            raise KernelReachedError(name, keywords)

        return kernel

    names = (SOFTMAX, SIGMOID, "gen_block_statistic")
    loaded = load(module, stand_ins={f"torch.ops._C.{name}": stop_at(name) for name in names})
    cls = loaded.KunlunCompressedTensorsW8A8Int8MoEMethod
    instance = cls.__new__(cls)  # its constructor differs from build to build
    instance.moe = StandIn(experts_per_token=TOP_K)
    layer = StandIn(top_k=TOP_K, **settings)
    layer.w13_weight.shape = layer.w2_weight.shape = (EXPERTS, HIDDEN, HIDDEN)
    x, router_logits = StandIn(shape=(TOKENS, HIDDEN)), StandIn(shape=(TOKENS, EXPERTS))
    try:
        getattr(instance, method)(layer, x, router_logits, **arguments)
    except KernelReachedError as reached:
        return reached.args
    return None, {}
