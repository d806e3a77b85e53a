"""Asks the real platform class for its worker and its backends. Torch and vLLM are stand-ins."""

import pytest

from wheelmend.testing import StandIn, both_sides, load

SPECULATION = pytest.mark.parametrize("speculation", [None, StandIn()], ids=["plain", "draft"])


def platform(*, use_v1):
    stand_ins = {"vllm.envs.VLLM_USE_V1": use_v1}
    return load("vllm_kunlun.platforms.kunlun", stand_ins=stand_ins).KunlunPlatform


def worker(speculation, *, use_v1):
    config = StandIn(speculative_config=speculation, model_config=None)
    config.parallel_config.worker_cls = "auto"
    platform(use_v1=use_v1).check_and_update_config(config)
    return config.parallel_config.worker_cls


def attention_backend(*, use_v1):
    return platform(use_v1=use_v1).get_attn_backend_cls(
        None, 128, StandIn(), "auto", 16, use_v1=use_v1, use_mla=False, use_sink=False
    )


@SPECULATION
def test_a_v0_worker_is_refused(speculation):
    with pytest.raises(NotImplementedError, match="VLLM_USE_V1=1"):
        worker(speculation, use_v1=False)


def test_a_v0_attention_backend_is_refused():
    with pytest.raises(NotImplementedError, match="VLLM_USE_V1=1"):
        attention_backend(use_v1=False)


def test_the_piecewise_backend_has_the_name_that_vllm_gives_it():
    assert platform(use_v1=True).get_piecewise_backend_cls().endswith(".PiecewiseBackend")


@both_sides
@SPECULATION
def test_v1_keeps_its_worker_and_its_backend(speculation):
    assert worker(speculation, use_v1=True) == "vllm.v1.worker.gpu_worker.Worker"
    assert attention_backend(use_v1=True).startswith("vllm_kunlun.v1.attention.backends.")
