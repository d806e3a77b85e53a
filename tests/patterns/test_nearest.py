"""The code that is shown in place of a lost anchor."""

import libcst as cst
import pytest

from wheelmend.patterns.advice import nearest
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.tree import Place

MODULE = cst.parse_module(
    """
if kind == "softmax":
    scores = softmax(logits, dim=-1)
elif kind in ("sigmoid", "tanh", "softplus"):
    scores = squash(logits, bias)
for expert in sorted(experts):
    run(expert, scores)
"""
)


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [
        ('elif kind == "sigmoid":', "if kind in"),
        ("softmax(logits)", "scores = softmax("),
        ("scores = sigmoid($_, bias)", "scores = squash("),
        ("for expert in experts: $$$", "for expert in sorted"),
    ],
)
def test_nearest(pattern, shown):
    (place,) = nearest(Pattern.parse(pattern), [Place(MODULE)])
    assert code_of(place.node).startswith(shown)
