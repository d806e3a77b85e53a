"""An outline, once its bodies are filled in, is the tree that a whole parse gives."""

import argparse
import ast
import inspect
import typing

import pytest

from wheelmend.analysis.skimming import Outline

ODD = b'''
def one(): ...
class A:
    def two(self, a=(1, (2, 3))) -> "x":
        text = """
def not_code():
    pass
"""
        return text
    async def three(
        self,  # a comment:
    ) -> tuple[
        int
    ]:
# a comment at the margin
        await (a,
    b)

    x = 1
def four():
    def inner():
        return 1

    return inner'''


@pytest.mark.parametrize(
    "source",
    [
        ODD,
        ODD.replace(b"\n", b"\r\n"),
        *(inspect.getsource(m).encode() for m in (argparse, typing)),
    ],
    ids=["odd", "crlf", "argparse", "typing"],
)
def test_a_completed_outline_is_the_whole_tree(source):
    outline = Outline.parse(source)
    for node in ast.walk(outline.tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            outline.complete(node)

    def statements(tree):
        found = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        return [(type(node), node.lineno) for node in found]

    assert ast.dump(outline.tree) == ast.dump(ast.parse(source))
    assert statements(outline.tree) == statements(ast.parse(source))


def test_most_of_a_real_module_is_left_out():
    source = inspect.getsource(argparse).encode()
    assert sum(map(len, Outline.parse(source).bodies.values())) > len(source) / 2
