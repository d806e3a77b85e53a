import pytest

from tests.support.shipped import outcomes, proven_patches

pytestmark = pytest.mark.vendors

FAMILIES, UNQUANTISED, LORA = "eplb_model_families", "eplb_unquantised", "moe_lora"
APPLIED = {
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
    "0.13.0": {FAMILIES, UNQUANTISED},
    "0.14.0rc1": {FAMILIES, UNQUANTISED},
    "0.22.1rc1": {LORA},
}
FIXED_UPSTREAM = {
    "0.15.0rc1": {FAMILIES, UNQUANTISED},
    "0.23.0rc1": {LORA},
    "0.23.0": {LORA},
    "0.23.0.post1": {LORA},
}


@pytest.mark.parametrize("version", APPLIED)
def test_each_patch_is_proven_on_every_release_that_needs_it(version):
    assert proven_patches("vllm_ascend", version) == APPLIED[version]


def test_every_other_release_in_range_has_upstreams_own_fix():
    expected = {
        version: dict.fromkeys(patches, outcome)
        for outcome, table in [("applied", APPLIED), ("fixed_upstream", FIXED_UPSTREAM)]
        for version, patches in table.items()
    }
    assert outcomes("vllm_ascend", ">=0.9.1,<=0.23.0.post1") == expected
