"""Calls the real punica wrapper as vLLM 0.11.0's layers do, and records what the kernels receive.

Torch, vLLM and the kernels are stand-ins.
"""

from wheelmend.testing import StandIn, both_sides, load

WIDTHS = (8, 4)


class Engine:
    """The wrapper, in a step in which some request has an adapter."""

    def __init__(self):
        module = load("vllm_kunlun.lora.punica_wrapper.punica_kunlun", real=["vllm_kunlun.lora"])
        self.torch = module.torch
        self.shrink = self.torch.ops.xspeedgate_ops.sgmv_shrink_sdnn
        self.expand = self.torch.ops.xspeedgate_ops.sgmv_expand_sdnn
        self.punica = object.__new__(module.PunicaWrapperKunlun)
        vars(self.punica).update(
            no_lora=False,
            is_prefill=True,
            prefill_metadata=[StandIn()] * 6,
            sampler_indices=StandIn(),
        )


def tensors():
    return [StandIn() for _ in WIDTHS]


def arguments(kernel, position):
    return [call.args[position] for call in kernel.call_args_list]


def test_a_sharded_layer_shrinks_into_each_slice():
    engine, buffers, lora_a = Engine(), tensors(), tensors()
    engine.punica.add_shrink(buffers, StandIn(), lora_a, 0.5)
    assert arguments(engine.shrink, 1) == [weight.squeeze(1) for weight in lora_a]
    assert arguments(engine.shrink, -1) == [0.5, 0.5]
    for buffer in buffers:
        buffer.add_.assert_called_once_with(engine.torch.zeros_like())


def test_a_sharded_layer_expands_into_its_own_columns():
    engine, lora_b = Engine(), tensors()
    engine.punica.add_expand(
        StandIn(), tensors(), lora_b, None, WIDTHS, offset_start=16, add_input=True
    )
    assert arguments(engine.expand, 1) == [weight.squeeze(1) for weight in lora_b]
    assert arguments(engine.expand, -1) == [16, 24]


def test_an_embedding_expands():
    engine, lora_b = Engine(), StandIn()
    engine.punica.add_lora_embedding(StandIn(), StandIn(), lora_b, add_input=True)
    assert arguments(engine.expand, 1) == [lora_b.squeeze(1)]
    assert arguments(engine.expand, -1) == [0]


def test_the_logits_get_a_delta_from_each_slot():
    engine, logits = Engine(), StandIn()
    stack = StandIn(size=lambda _dimension: 2)
    logits.view.return_value = logits
    logits.size.return_value = 2
    engine.punica.sampler_indices.max.return_value = 1
    engine.punica.add_lora_logits(logits, StandIn(), stack, stack, 1.0)
    assert arguments(engine.punica.sampler_indices.ne, 0) == [0, 1]
    assert logits[:].add_.call_count == 2


@both_sides
def test_a_plain_linear_layer_still_reaches_both_kernels():
    engine, lora_a = Engine(), tensors()
    engine.punica.add_lora_linear(StandIn(), StandIn(), lora_a, tensors(), None, 1.0, WIDTHS)
    assert arguments(engine.shrink, 1) == [weight.squeeze(1) for weight in lora_a]
    assert arguments(engine.expand, -1) == [0, 8]
