"""Runs the real cache manager and connector, on stand-ins with vLLM 0.13.0's signatures."""

import logging
from types import SimpleNamespace

from wheelmend.testing import StandIn, load

BLOCK_SIZE = 16


def block_pool(num_gpu_blocks, enable_caching, hash_block_size, enable_kv_cache_events=False):
    return StandIn(hash_block_size=hash_block_size)


def find_two_blocks(*, alignment_tokens, **_):
    assert alignment_tokens == BLOCK_SIZE
    return (["first", "second"],)


class ConnectorBase:
    """vLLM asks `has_connector_metadata` before it lets a connector load a layer."""

    def __init__(self, vllm_config, role, kv_cache_config=None):
        self._metadata = None

    def bind_connector_metadata(self, connector_metadata):
        self._metadata = connector_metadata

    def clear_connector_metadata(self):
        self._metadata = None

    def has_connector_metadata(self):
        return self._metadata is not None


def cache_manager():
    stand_ins = {
        "vllm.logger.logger": logging.getLogger("vllm"),
        "vllm.v1.core.block_pool.BlockPool": block_pool,
        "vllm.v1.core.kv_cache_utils": SimpleNamespace(BlockHash=bytes, KVCacheBlock=object),
    }
    name = "vllm_ascend.distributed.cpu_offload_manager.cpu_kv_cache_manager"
    return load(name, stand_ins=stand_ins).CPUKVCacheManager(StandIn(block_size=BLOCK_SIZE), 8)


def load_connector():
    base = "vllm.distributed.kv_transfer.kv_connector.v1.base.KVConnectorBase_V1"
    return load("vllm_ascend.distributed.cpu_offload_connector", stand_ins={base: ConnectorBase})


def test_the_pool_hashes_whole_blocks():
    assert cache_manager().block_pool.hash_block_size == BLOCK_SIZE


def test_a_cached_prefix_is_found():
    manager = cache_manager()
    manager.single_type_manager.find_longest_cache_hit = find_two_blocks
    request = StandIn(num_tokens=40, sampling_params=StandIn(prompt_logprobs=None))
    assert manager.get_matched_num_and_touch(request) == (2 * BLOCK_SIZE, False)


def test_an_unknown_request_is_logged(caplog):
    cache_manager().cache_and_free_slots("stranger")
    assert "stranger" in caplog.text


def test_vllm_sees_the_metadata_during_a_step():
    module = load_connector()
    module.CPUOffloadingConnectorWorker = StandIn()
    connector = module.CPUOffloadingConnector(StandIn(), module.KVConnectorRole.WORKER, StandIn())
    assert not connector.has_connector_metadata()
    connector.bind_connector_metadata(module.CPUOffloadingConnectorMetadata({}, set()))
    assert connector.has_connector_metadata()
    connector.clear_connector_metadata()
    assert not connector.has_connector_metadata()


def test_a_running_request_gets_a_flat_list_of_new_blocks():
    scheduler = load_connector().CPUOffloadingConnectorScheduler(StandIn())
    running = StandIn(
        req_ids=["grows", "stays"], new_block_ids=[([7, 8],), None], num_computed_tokens=[16, 3]
    )
    step = StandIn(scheduled_cached_reqs=running, num_scheduled_tokens={"grows": 32, "stays": 1})
    requests = scheduler.build_connector_meta(step).requests
    assert [request.gpu_block_ids for request in requests.values()] == [[7, 8], []]
