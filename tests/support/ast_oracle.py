"""Match and edit code on CPython's `ast`, as a reference that shares no code with wheelmend.

In a pattern or a template, the name `ONE_A` stands for `$A`, and `RUN_A` for `$$$A`.
"""

import ast
import copy
import re


class _PairOperands(ast.NodeTransformer):
    """Turns `a or b or c` into `(a or b) or c`, which means the same."""

    def visit_BoolOp(self, node):
        left, *others = self.generic_visit(node).values
        for right in others:
            left = ast.BoolOp(node.op, [left, right])
        return left


def parse(source):
    return _PairOperands().visit(ast.parse(source))


def dump(node):
    """Return `ast.dump`, without the mark that says whether a name is read or assigned."""
    return re.sub(r", ctx=\w+\(\)", "", ast.dump(node))


def spec_text(node):
    """Return a pattern or a template as it is written in a spec."""
    return ast.unparse(node).replace("ONE_", "$").replace("RUN_", "$$$")


def is_value(node):
    """Return whether the node is an expression that can stand alone and is not assigned to."""
    if isinstance(node, (ast.Starred, ast.Slice, ast.FormattedValue)):
        return False
    return isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)


def matches(pattern, node):
    """Return whether a node matches a pattern that uses each placeholder once."""
    if isinstance(pattern, ast.Name) and pattern.id.startswith("ONE_"):
        return isinstance(node, ast.expr) and not isinstance(node, (ast.Starred, ast.Slice))
    if isinstance(pattern, ast.expr_context):
        return True
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, list):
        return len(pattern) == len(node) and all(map(matches, pattern, node))
    if not isinstance(pattern, ast.AST):
        return pattern == node
    if isinstance(pattern, ast.Call) and _has_only_a_run(pattern):
        return matches(pattern.func, node.func)
    return all(matches(value, getattr(node, name)) for name, value in ast.iter_fields(pattern))


def find(pattern, tree):
    return [node for node in ast.walk(tree) if matches(pattern, node)]


def render(template, captures):
    """Return a copy of a template, with the captured nodes in place of its placeholders."""

    class Renderer(ast.NodeTransformer):
        def visit_Name(self, node):
            return captures.get(node.id, node)

        def visit_Expr(self, node):
            value = self.visit(node.value)
            return value if isinstance(value, ast.stmt) else ast.Expr(value)

        def visit_Call(self, node):
            if _has_only_a_run(node):
                call = captures[node.args[0].id]
                return ast.Call(self.visit(node.func), call.args, call.keywords)
            return self.generic_visit(node)

    return Renderer().visit(copy.deepcopy(template))


def replace(tree, old, new):
    """Put `new` in the place of the node `old`."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new if node is old else self.generic_visit(node)

    Replacer().visit(tree)


def block_of(statement, tree):
    """Return the list that holds a statement."""
    for node in ast.walk(tree):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and statement in value:
                return value
    raise LookupError(statement)


def _has_only_a_run(call):
    return len(call.args) == 1 and getattr(call.args[0], "id", "").startswith("RUN_")
