"""The Ascend fixes, on the releases up to LAST. A newer release turns none of these tests red."""

import pytest

from tests.support.shipped import outcomes, proven_patches
from tests.support.wheels import make_wheel
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import peek
from wheelmend.sources.target import Target
from wheelmend.workflows.survey import survey
from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendor

pytestmark = pytest.mark.vendors

RELEASES = [
    "0.9.1",
    "0.11.0rc0",
    "0.11.0rc1",
    "0.11.0rc2",
    "0.11.0rc3",
    "0.11.0",
    "0.12.0rc1",
    "0.13.0rc1",
    "0.13.0rc2",
    "0.13.0rc3",
    "0.13.0",
    "0.14.0rc1",
    "0.15.0rc1",
    "0.16.0rc1",
    "0.17.0rc1",
    "0.18.0rc1",
    "0.18.0",
    "0.19.1rc1",
    "0.20.2rc1",
    "0.21.0rc1",
    "0.22.1rc1",
    "0.23.0rc1",
    "0.23.0",
    "0.23.0.post1",
    "0.24.0rc1",
    "0.25.1rc1",
    "0.26.0rc1",
    "0.27.1rc1",
    "0.28.0rc1",
    "0.29.0rc1",
    "0.30.0rc1",
    "0.30.0rc2",
    "0.35.0rc1",
]
LAST = RELEASES[-1]

# The first and the last release with each outcome.
APPLIED = {
    "cpu_offload": ("0.13.0", "0.23.0.post1"),
    "eplb_model_families": ("0.9.1", "0.14.0rc1"),
    "eplb_unquantised": ("0.13.0rc2", "0.14.0rc1"),
    "lora_fully_sharded": ("0.13.0", "0.16.0rc1"),
    "lora_tokens_without_adapter": ("0.13.0", "0.30.0rc2"),
    "mamba_conv_keywords": ("0.13.0", "0.22.1rc1"),
    "moe_lora": ("0.22.1rc1", "0.22.1rc1"),
    "moe_lora_refusals": ("0.22.1rc1", LAST),
    "recompute_pooling": ("0.13.0", "0.14.0rc1"),
}
FIXED_UPSTREAM = {
    "eplb_model_families": ("0.15.0rc1", "0.15.0rc1"),
    "eplb_unquantised": ("0.15.0rc1", "0.15.0rc1"),
    "moe_lora": ("0.23.0rc1", "0.23.0.post1"),
}


def patches_of(version, table):
    place = RELEASES.index
    return {
        patch
        for patch, (first, last) in table.items()
        if place(first) <= place(version) <= place(last)
    }


# Between them, these releases use each set of edits that a patch has.
@pytest.mark.parametrize(
    "version",
    [
        "0.9.1",
        "0.11.0",
        "0.13.0",
        "0.14.0rc1",
        "0.15.0rc1",
        "0.16.0rc1",
        "0.20.2rc1",
        "0.22.1rc1",
        "0.23.0",
        "0.26.0rc1",
        LAST,
    ],
)
def test_the_patches_of_a_release_are_proven(version):
    assert proven_patches("vllm_ascend", "--version", version) == patches_of(version, APPLIED)


def test_the_patches_are_proven_on_the_modules_of_an_sdist(tmp_path):
    """Building it would need Huawei's toolkit."""
    version = "0.30.0rc2"
    with Index() as index, peek(index, "vllm-ascend", version, Target()) as files:
        modules = {path: files[path] for path in files if path.endswith(".py")}
    wheel = make_wheel(tmp_path, modules, "vllm-ascend", version)
    assert proven_patches("vllm_ascend", "--from", wheel) == patches_of(version, APPLIED)


def test_each_patch_is_accounted_for_on_each_release():
    expected = {
        version: dict.fromkeys(patches_of(version, APPLIED), "applied")
        | dict.fromkeys(patches_of(version, FIXED_UPSTREAM), "fixed_upstream")
        for version in RELEASES
    }
    assert outcomes("vllm_ascend", f">=0.9.1,<={LAST}") == expected


@pytest.mark.parametrize("patch", APPLIED)
def test_a_patch_needs_no_other_than_those_it_depends_on(patch):
    alone = load_vendor("vllm_ascend", PACKAGED_SPECS).only([patch])
    [release] = survey(alone, f"=={APPLIED[patch][0]}").releases
    assert release.entries[patch].outcome.value == "applied"
