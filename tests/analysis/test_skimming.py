"""What is read from a module's text must agree with its syntax tree."""

import argparse
import ast
import inspect
import logging

import pytest

from wheelmend.analysis.skimming import defined_names, used_functions, uses_in
from wheelmend.formats.syntax import last_name

ODD_SOURCE = "größe = 1\nclass Ä: ...\nasync def é(): return a.ü(b(1))\n"
SOURCES = pytest.mark.parametrize(
    "source",
    [inspect.getsource(argparse), inspect.getsource(logging), ODD_SOURCE],
    ids=["argparse", "logging", "not ASCII"],
)


@SOURCES
def test_every_definition_is_found(source):
    tree = ast.parse(source)
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    names = [node.name for node in ast.walk(tree) if isinstance(node, kinds)]
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            names.append(statement.targets[0].id)
    assert {name.encode() for name in names} <= defined_names(source.encode())


@SOURCES
def test_every_called_name_is_found(source):
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    names = {last_name(call).encode() for call in calls} - {b""}
    assert names <= used_functions(source.encode())


@pytest.mark.parametrize("value", ["load", "a.b.load", "get().load"])
def test_a_function_that_is_passed_by_keyword_is_used(value):
    source = f"run(step={value})".encode()
    assert b"load" in used_functions(source)
    assert uses_in(source, "load") == [None]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x.load(a, g(b), c=(1, 2)).done()", ["load(a, g(b), c=(1, 2))"]),
        ("load(\n  a,  # the (first)\n  b,\n)", ["load(a, b)"]),
        ("load(load(a), b)", ["load(load(a), b)", "load(a)"]),
        ("def load(self): self.load(1); super().load(2); reload(3)", []),
        ('load(")", b)', [None]),
        ('load("(").then(")")', [None]),
        ("load(a,  # 1)\n b)", [None]),
        ("# load(a", [None]),
    ],
)
def test_a_call_is_read_whole_or_not_at_all(source, expected):
    assert [use and ast.unparse(use) for use in uses_in(source.encode(), "load")] == expected
