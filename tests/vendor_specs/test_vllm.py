import pytest

from tests.support.shipped import outcomes, proven_patches

pytestmark = pytest.mark.vendors

PATCH = "lora_warmup_subclasses"
FIRST, DEFAULT, LAST = "0.13.0", "0.25.1", "0.36.0"


@pytest.mark.parametrize("version", [FIRST, DEFAULT, LAST])
def test_the_patch_is_proven(version):
    assert proven_patches("vllm", "--version", version) == {PATCH}


def test_the_patch_applies_to_every_release_in_its_range():
    found = outcomes("vllm", f">={FIRST},<={LAST}")
    assert {FIRST, DEFAULT, LAST} < found.keys()
    assert found == {version: {PATCH: "applied"} for version in found}
