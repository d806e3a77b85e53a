"""The Iluvatar fix, on a stand-in for the build that only the vendor's image has."""

from pathlib import Path

import pytest

from tests.support.wheels import make_wheel
from wheelmend.errors import InputError
from wheelmend.planner.planning import plan
from wheelmend.sources.request import Source
from wheelmend.workflows.build import build
from wheelmend.workflows.vendors import load_vendor

VENDOR = load_vendor("vllm_iluvatar", Path(__file__).parents[2] / "vendor_specs")
VERSION = "0.6.3+corex.3.2.3"
FILE = "vllm/_custom_ops.py"
OTHER_OP = b"""
def other_op(x):
    return ixf_F.other_op(x)
"""
OPS = b"""
import ixformer.functions as ixf_F

def topk_softmax(weights, ids, sources, logits):
    ixf_F.vllm_moe_topk_softmax(weights, ids, sources, logits)

def moe_align_block_size(ids, experts, block, tokens, owners, total):
    ixf_F.vllm_moe_align_block_size(ids, experts, block, tokens, owners, total)
"""
FILES = {"vllm/__init__.py": b"", FILE: OPS + OTHER_OP}


def outcome_on(version, files):
    (result,) = plan(VENDOR, version, files).patches
    return result.outcome


@pytest.mark.vendors
def test_the_fix_is_proven(tmp_path):
    wheel = make_wheel(tmp_path, FILES, "vllm", VERSION)
    (result,) = build(VENDOR, Source(origin=str(wheel)), out=tmp_path / "dist").checks
    assert (result.summary, result.warnings) == ("reproduced, fixed", ())
    assert dict(result.reproduced)["test_topk_softmax[67-256-8]"].startswith("AttributeError")


def test_other_ops_stay_and_a_second_run_changes_nothing():
    changes = plan(VENDOR, VERSION, FILES).changes
    assert sorted(changes) == [FILE, "vllm/_moe_kernels.py"]
    assert changes[FILE].endswith(OTHER_OP)
    assert outcome_on(VERSION, {**FILES, **changes}) == "already_applied"


@pytest.mark.parametrize("version", ["0.6.3", "0.6.3+cu118", "0.7.3+corex.4.2.0"])
def test_other_builds_are_out_of_range(version):
    assert outcome_on(version, FILES) == "out_of_range"


def test_a_function_that_was_edited_by_hand_is_refused():
    call = b"    ixf_F.vllm_moe_topk_softmax"
    guarded = OPS.replace(call, b"    if hasattr(ixf_F, 'vllm_moe_topk_softmax'):\n    " + call)
    assert outcome_on(VERSION, {FILE: guarded}) == "failed"


def test_without_a_source_it_says_where_to_find_one(tmp_path):
    with pytest.raises(InputError, match="/usr/local/corex/lib/python3/dist-packages"):
        build(VENDOR, out=tmp_path)
