from collections import defaultdict

import pytest

from tests.support.shipped import outcomes, proven_patches

pytestmark = pytest.mark.vendors

FAMILIES, UNQUANTISED, LORA = "eplb_model_families", "eplb_unquantised", "moe_lora"
REFUSALS, TOKENS = "moe_lora_refusals", "lora_tokens_without_adapter"
ONLY_IN_0_13_0 = {"cpu_offload", "lora_fully_sharded", "mamba_conv_keywords", "recompute_pooling"}
PROVEN = {
    "0.9.1": {FAMILIES},
    "0.11.0rc0": {FAMILIES},
    "0.11.0rc1": {FAMILIES},
    "0.11.0rc2": {FAMILIES},
    "0.11.0rc3": {FAMILIES},
    "0.11.0": {FAMILIES},
    "0.12.0rc1": {FAMILIES},
    "0.13.0rc1": {FAMILIES},
    "0.13.0rc2": {FAMILIES, UNQUANTISED},
    "0.13.0rc3": {FAMILIES, UNQUANTISED},
    "0.13.0": {FAMILIES, UNQUANTISED, TOKENS, *ONLY_IN_0_13_0},
    "0.14.0rc1": {FAMILIES, UNQUANTISED, TOKENS},
    "0.18.0": {TOKENS},
    "0.22.1rc1": {LORA, REFUSALS, TOKENS},
    "0.23.0": {REFUSALS, TOKENS},
}
APPLIED = {
    **PROVEN,
    "0.15.0rc1": {TOKENS},
    "0.16.0rc1": {TOKENS},
    "0.17.0rc1": {TOKENS},
    "0.18.0rc1": {TOKENS},
    "0.19.1rc1": {TOKENS},
    "0.20.2rc1": {TOKENS},
    "0.21.0rc1": {TOKENS},
    "0.23.0rc1": {REFUSALS, TOKENS},
    "0.23.0.post1": {REFUSALS, TOKENS},
}
FIXED_UPSTREAM = {
    "0.15.0rc1": {FAMILIES, UNQUANTISED},
    "0.23.0rc1": {LORA},
    "0.23.0": {LORA},
    "0.23.0.post1": {LORA},
}


@pytest.mark.parametrize("version", PROVEN)
def test_the_patches_of_a_release_are_proven(version):
    assert proven_patches("vllm_ascend", version) == PROVEN[version]


def test_each_patch_applies_or_has_upstreams_own_fix_throughout_its_range():
    expected = defaultdict(dict)
    for outcome, table in [("applied", APPLIED), ("fixed_upstream", FIXED_UPSTREAM)]:
        for version, patches in table.items():
            expected[version].update(dict.fromkeys(patches, outcome))
    assert outcomes("vllm_ascend", ">=0.9.1,<=0.23.0.post1") == expected
