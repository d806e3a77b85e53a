"""For the checks: a small prefix cache that is called as vLLM's is, in the release under test."""

from collections import defaultdict
from dataclasses import dataclass

from wheelmend.testing import distribution

BLOCK_SIZE = 4
MINOR = int(distribution().version.split(".")[1])  # vllm-ascend 0.N runs on vLLM 0.N


def require(given, **since):
    """Fail unless the given names are just those that vLLM has by now."""
    expected = {name for name, minor in since.items() if minor <= MINOR}
    if set(given) != expected:
        raise TypeError(f"vLLM 0.{MINOR} wants {sorted(expected)}, and got {sorted(given)}")


@dataclass
class Block:
    block_id: int
    users: int = 0


class BlockPool:
    def __init__(self, count, enable_caching, hash_block_size, enable_kv_cache_events=False):
        assert hash_block_size == BLOCK_SIZE
        self.blocks = [Block(number) for number in range(count)]
        self.unused = iter(self.blocks)
        self.by_hash = {}

    def touch(self, blocks):
        for block in blocks if MINOR >= 14 else blocks[0]:
            block.users += 1

    def free_blocks(self, blocks):
        for block in blocks:
            block.users -= 1

    def get_num_free_blocks(self):
        return sum(block.users == 0 for block in self.blocks)


class Manager:
    """It keeps each request's blocks."""

    def __init__(self, kv_cache_spec, block_pool, kv_cache_group_id, **later):
        require(
            later,
            enable_caching=14,
            max_num_batched_tokens=20,
            max_model_len=20,
            scheduler_block_size=23,
        )
        self.kv_cache_spec, self.block_pool = kv_cache_spec, block_pool
        self.held = defaultdict(list)

    def find_longest_cache_hit(self, block_hashes, max_length, alignment_tokens, **_):
        found = []
        for block_hash in block_hashes[: max_length // alignment_tokens]:
            if block_hash not in self.block_pool.by_hash:
                break
            found.append(self.block_pool.by_hash[block_hash])
        return (found,)

    def get_num_blocks_to_allocate(self, request_id, num_tokens, new_computed_blocks, **later):
        require(later, total_computed_tokens=14, num_tokens_main_model=15)
        return self._lacking(request_id, num_tokens) - len(new_computed_blocks)

    def save_new_computed_blocks(self, request_id, blocks):
        assert MINOR < 14, "vLLM has removed this method"
        self.held[request_id] += blocks

    def allocate_new_computed_blocks(
        self, request_id, blocks, num_local_computed_tokens, num_external_computed_tokens
    ):
        self.block_pool.touch(blocks)
        self.held[request_id] += blocks

    def allocate_new_blocks(self, request_id, num_tokens, *num_tokens_main_model):
        assert len(num_tokens_main_model) == (MINOR >= 15)
        new = [next(self.block_pool.unused) for _ in range(self._lacking(request_id, num_tokens))]
        for block in new:
            block.users = 1
        self.held[request_id] += new
        return new

    def cache_blocks(self, request, num_tokens):
        full = self.held[request.request_id][: num_tokens // BLOCK_SIZE]
        self.block_pool.by_hash.update(zip(request.block_hashes, full))

    def free(self, request_id):
        self.block_pool.free_blocks(self.held.pop(request_id, []))

    def _lacking(self, request_id, num_tokens):
        return -(-num_tokens // BLOCK_SIZE) - len(self.held[request_id])
