"""The model of scopes agrees with Python's own compiler."""

import argparse
import ast
import dataclasses
import inspect
import symtable

import pytest

from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.scopes import BindingKind

EVERY_FORM = """\
def outer(a, /, b=default, *rest, c: hint = keyword_default, **more):
    import d.e, f as g
    from h import i as j
    k, [l, *m] = n = value
    o: int
    p += 1
    for q in items:
        with manager as (r, s):
            pass
    try:
        pass
    except Error as t:
        pass
    match subject:
        case [u, *v] if (w := guard):
            pass
        case {"key": Point(x=x), **y} as z:
            pass
    [(inside := item) for item in item]
    lambda own=own: (own_too := own)
    global shared
    shared = 1

    @decorate
    class Inner(Base, metaclass=Meta):
        hidden = 1

        def method(self, *, option=hidden):
            return hidden, a
"""


def functions_in(table):
    for child in table.get_children():
        yield child
        yield from functions_in(child)


@pytest.mark.parametrize(
    "source",
    [EVERY_FORM, inspect.getsource(argparse), inspect.getsource(dataclasses)],
    ids=["every form", "argparse", "dataclasses"],
)
def test_a_function_owns_the_names_that_the_compiler_makes_local(source):
    tables = functions_in(symtable.symtable(source, "module.py", "exec"))
    by_place = {(table.get_name(), table.get_lineno()): table for table in tables}
    functions = [scope for scope in top_scope(source.encode()).walk() if scope.is_function]
    assert functions
    for function in functions:
        # Since Python 3.12, a comprehension's variables are listed with its function's.
        inlined = {
            name
            for node, scope in function.nodes(deep=True)
            if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp)
            for name in scope.child(node).bindings
        }
        compiled = set(by_place[function.name, function.line].get_locals())
        assert set(filter(function.owns, function.bindings)) - inlined == compiled - inlined


def test_a_function_reads_what_its_inner_scopes_take_from_outside():
    (outer,) = top_scope(EVERY_FORM.encode()).definitions()
    in_statements = ["value", "int", "p", "items", "manager", "Error", "subject", "guard", "Point"]
    in_headers = ["item", "own", "decorate", "Base", "Meta"]
    reads = [read.id for reads in outer.reads.values() for read in reads]
    assert sorted(reads) == sorted([*in_statements, *in_headers, "hidden", "a"])


def test_a_header_is_read_by_the_scope_around_it():
    assert set(top_scope(EVERY_FORM.encode()).reads) == {"default", "hint", "keyword_default"}


def test_a_global_statement_binds_in_the_module():
    (binding,) = top_scope(EVERY_FORM.encode()).bindings["shared"]
    assert binding.kind is BindingKind.SHARED


@pytest.mark.parametrize(
    ("path", "module"),
    [("a/b/c.py", "a.b.d"), ("a/b/__init__.py", "a.b.d"), ("a/c.pyi", "a.d")],
    ids=["module", "package", "stub"],
)
def test_a_relative_import_gets_its_absolute_name(path, module):
    (binding,) = top_scope(b"from .d import e as f", path).bindings["f"]
    assert (binding.module, binding.imported) == (module, "e")


def test_a_long_chain_of_elifs_needs_no_deep_stack():
    source = "if a: x = 0\n" + "".join(f"elif a == {n}: x = {n}\n" for n in range(600))
    top = top_scope(source.encode())
    assert len(top.bindings["x"]) == len(top.reads["a"]) == 601
