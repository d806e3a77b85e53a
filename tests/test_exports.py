"""Type checkers and the interpreter see the same public names."""

import ast
import inspect

import wheelmend


def test_each_export_is_imported_for_type_checkers_from_the_same_module():
    tree = ast.parse(inspect.getsource(wheelmend))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert typed == {name: getattr(wheelmend, name).__module__ for name in wheelmend.__all__}
