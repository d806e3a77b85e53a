"""Serves requests through the real connector and cache manager, as vLLM's engine does.

A block of the KV cache holds just the hash of its tokens, so a wrong block shows.
"""

import logging
import pickle
from types import SimpleNamespace

from prefix_cache import BLOCK_SIZE, MINOR, BlockPool, Manager

from wheelmend.testing import StandIn, load

BLOCKS, LAYERS = 32, 2
HASHES = [b"first", b"second", b"third"]
PROMPT = 2 * BLOCK_SIZE + 2
if MINOR < 14:
    CONNECTOR = "vllm_ascend.distributed.cpu_offload_connector"
    PACKAGE = "vllm_ascend.distributed.cpu_offload_manager"
else:
    PACKAGE = "vllm_ascend.distributed.kv_transfer.kv_pool.cpu_offload"
    CONNECTOR = f"{PACKAGE}.cpu_offload_connector"


class ConnectorBase:
    """vLLM asks `has_connector_metadata` before it lets a connector load a layer."""

    def __init__(self, vllm_config, role, kv_cache_config):
        self._connector_metadata = None

    def bind_connector_metadata(self, connector_metadata):
        self._connector_metadata = connector_metadata

    def clear_connector_metadata(self):
        self._connector_metadata = None

    def has_connector_metadata(self):
        return self._connector_metadata is not None


class Cell:
    value = None

    def copy_(self, other, non_blocking):
        self.value = other.value


def memory():
    return {layer: [[Cell() for _ in range(BLOCKS)]] for layer in range(LAYERS)}


def new_request(name):
    request = SimpleNamespace(
        request_id=name,
        num_tokens=PROMPT,
        num_computed_tokens=0,
        num_preemptions=0,
        block_hashes=HASHES,
        sampling_params=SimpleNamespace(prompt_logprobs=None),
    )
    hasher = "_block_hasher" if MINOR >= 16 else "get_hash_new_full_blocks"
    setattr(request, hasher, lambda: None)  # vLLM's cannot be pickled either
    return request


class Engine:
    def __init__(self):
        factory = "core.single_type_kv_cache_manager.get_manager_for_kv_cache_spec"
        stand_ins = {
            f"{PACKAGE}.metadata.MetadataServer": SimpleNamespace(ZMQRPCClient=lambda: self),
            "vllm.distributed.kv_transfer.kv_connector.v1.base.KVConnectorBase_V1": ConnectorBase,
            "vllm.logger.logger": logging.getLogger("vllm"),
            "vllm.v1.core.block_pool.BlockPool": BlockPool,
            "vllm.v1.core.kv_cache_utils": SimpleNamespace(BlockHash=bytes, KVCacheBlock=object),
            "vllm_ascend.utils.vllm_version_is": lambda version: f"0.{MINOR}." in version,
            f"vllm.v1.{factory}": Manager,
            f"vllm_ascend.{factory}": Manager,
        }
        module = load(f"{PACKAGE}.cpu_kv_cache_manager", stand_ins=stand_ins)
        self.manager = module.CPUKVCacheManager(StandIn(block_size=BLOCK_SIZE), BLOCKS)
        module = load(CONNECTOR, stand_ins=stand_ins)
        config = StandIn(
            cache_config=StandIn(block_size=BLOCK_SIZE),
            model_config=StandIn(use_mla=False),
            kv_transfer_config=None,
        )
        self.scheduler, self.worker = (
            module.CPUOffloadingConnector(config, role, StandIn())
            for role in (module.KVConnectorRole.SCHEDULER, module.KVConnectorRole.WORKER)
        )
        self.device = self.worker.connector_worker.gpu_kv_caches = memory()
        self.worker.connector_worker.cpu_kv_caches = list(memory().values())
        self.unused = iter(range(BLOCKS))
        self.blocks = {}

    def call(self, method, *arguments):
        """Answer as the connector's server does."""
        if method in ("post_init", "ready"):
            return True
        return getattr(self.manager, method)(*pickle.loads(pickle.dumps(arguments)))

    def start(self, request):
        """Run a new or a preempted request's prompt. Return the number of tokens loaded."""
        name = request.request_id
        cached, _ = self.scheduler.get_num_new_matched_tokens(request, 0)
        self.blocks[name] = [next(self.unused) for _ in HASHES]
        self.scheduler.update_state_after_alloc(request, StandIn(), cached)
        request.num_computed_tokens = cached
        blocks = (list(self.blocks[name]),)
        if request.num_preemptions:
            self._run_again(request, blocks, resumed_req_ids={name})
        else:
            new = SimpleNamespace(req_id=name, block_ids=blocks, num_computed_tokens=cached)
            self._run(request, scheduled_new_reqs=[new])
        return cached

    def decode(self, request, tokens):
        for _ in range(tokens):
            new = None
            if request.num_tokens % BLOCK_SIZE == 0:
                new = ([next(self.unused)],)
                self.blocks[request.request_id] += new[0]
            request.num_tokens += 1
            self._run_again(request, new, resumed_req_ids=set())

    def preempt(self, request):
        for cell in self._cells(request.request_id):
            cell.value = b"another request's"
        request.num_computed_tokens = 0
        request.num_preemptions += 1

    def finish(self, request):
        self.scheduler.request_finished(request, [])
        self._step(num_scheduled_tokens={})
        saved = self.worker.connector_worker.save_output_queue.get(timeout=60)
        self.manager.cache_and_free_slots(saved)

    def serve(self, name, tokens=0):
        request = new_request(name)
        cached = self.start(request)
        self.decode(request, tokens)
        self.finish(request)
        return cached

    def is_right(self, name):
        return [cell.value for cell in self._cells(name)] == HASHES * LAYERS

    def _cells(self, name, start=0):
        blocks = self.blocks[name][start : len(HASHES)]
        return [layer[0][block] for layer in self.device.values() for block in blocks]

    def _run_again(self, request, new_blocks, resumed_req_ids):
        running = SimpleNamespace(
            req_ids=[request.request_id],
            resumed_req_ids=resumed_req_ids,
            new_block_ids=[new_blocks],
            num_computed_tokens=[request.num_computed_tokens],
        )
        self._run(request, scheduled_cached_reqs=running)

    def _run(self, request, **scheduled):
        name, done = request.request_id, request.num_computed_tokens
        self._step(num_scheduled_tokens={name: request.num_tokens - done}, **scheduled)
        first = done // BLOCK_SIZE
        for cell, value in zip(self._cells(name, first), HASHES[first:] * LAYERS):
            cell.value = value
        request.num_computed_tokens = request.num_tokens

    def _step(self, **scheduled):
        step = StandIn(**scheduled)
        self.worker.bind_connector_metadata(self.scheduler.build_connector_meta(step))
        self.worker.start_load_kv(StandIn())
        for layer in range(LAYERS):
            if self.worker.has_connector_metadata():
                self.worker.wait_for_layer_load(layer)
        self.worker.clear_connector_metadata()


def test_a_later_request_loads_the_blocks_that_an_earlier_one_computed():
    engine = Engine()
    assert engine.serve("earlier", tokens=2 * BLOCK_SIZE - 3) == 0
    assert engine.serve("later") == 2 * BLOCK_SIZE
    assert engine.is_right("later")


def test_a_preempted_request_goes_on_with_the_right_blocks():
    engine, request = Engine(), new_request("preempted")
    engine.start(request)
    engine.preempt(request)
    engine.serve("with the same prompt")
    engine.start(request)
    assert engine.is_right("preempted")


def test_the_lost_blocks_of_a_preempted_request_reach_no_other():
    engine, request = Engine(), new_request("preempted")
    engine.start(request)
    engine.preempt(request)
    engine.start(request)
    engine.finish(request)
    engine.serve("later")
    assert engine.is_right("later")


def test_a_block_with_a_rejected_draft_token_is_not_cached():
    engine, request = Engine(), new_request("speculative")
    engine.start(request)
    engine.decode(request, 2)
    request.num_computed_tokens -= 1
    engine.finish(request)
    longer = new_request("longer")
    longer.num_tokens = 3 * BLOCK_SIZE + 1
    assert engine.scheduler.get_num_new_matched_tokens(longer, 0)[0] == 2 * BLOCK_SIZE


def test_each_block_is_freed_once(caplog):
    engine = Engine()
    free = engine.manager.block_pool.get_num_free_blocks()
    engine.serve("earlier")
    engine.serve("later")
    engine.manager.cache_and_free_slots("later")
    assert "later not in" in caplog.text
    assert engine.manager.block_pool.get_num_free_blocks() == free
