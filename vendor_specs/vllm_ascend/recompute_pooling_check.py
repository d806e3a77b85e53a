"""Gives the real scheduler a step's output for two pooling requests. vLLM is a stand-in."""

from wheelmend.testing import StandIn, load


def check_stop(request, max_model_len):
    raise AssertionError("vLLM 0.13.0 rejects a pooling request here")


def test_a_pooling_request_ends_once_it_has_its_output():
    module = load(
        "vllm_ascend.core.recompute_scheduler",
        stand_ins={"vllm.v1.core.sched.utils.check_stop": check_stop},
    )
    running = module.RequestStatus.RUNNING
    requests = {name: StandIn(status=running) for name in ("done", "halfway")}
    scheduler = StandIn(requests=requests, connector=None)
    step = StandIn(
        num_scheduled_tokens=dict.fromkeys(requests, 4),
        scheduled_spec_decode_tokens={},
        recomputed_reqs=None,
    )
    output = StandIn(
        req_id_to_index={"done": 0, "halfway": 1},
        pooler_output=["embedding", None],
        sampled_token_ids=[],
        prompt_logprobs_dict={},
        kv_connector_output=None,
    )

    module.RecomputeScheduler.update_from_output(scheduler, step, output)

    assert requests["done"].status is module.RequestStatus.FINISHED_STOPPED
    assert requests["halfway"].status is running
    scheduler._free_request.assert_called_once_with(requests["done"])
