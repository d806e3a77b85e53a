"""Calls the real `apply` with each scoring function, and records the kernel that it reaches first.

Torch and the kernels are stand-ins.
"""

import pytest
from int8_moe import SIGMOID, SOFTMAX, TOP_K, first_kernel

from wheelmend.testing import both_sides

MODULE = "vllm_kunlun.ops.quantization.compressed_tensors.compressed_tensors_moe"


def route(scoring_func):
    return first_kernel(
        MODULE, "apply", {}, top_k=TOP_K, renormalize=True, scoring_func=scoring_func
    )


def test_an_unknown_scoring_function_is_refused():
    with pytest.raises(NotImplementedError, match="sqrtsoftplus"):
        route("sqrtsoftplus")


@both_sides
@pytest.mark.parametrize(("scoring_func", "kernel"), [("softmax", SOFTMAX), ("sigmoid", SIGMOID)])
def test_a_known_one_reaches_its_kernel(scoring_func, kernel):
    assert route(scoring_func)[0] == kernel
