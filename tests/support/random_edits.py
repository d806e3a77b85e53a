"""Generate edits that fit a module, and make the same edits on its `ast` tree.

Each generator takes a seeded `random` and the tree of a scope, which it changes in place.
It returns a `Case`, or None if the scope has nothing that it could edit.
"""

import ast
import copy
from typing import NamedTuple

from tests.support import ast_oracle as oracle

_EXPRESSION_TEMPLATES = [
    *("fresh({})", "{} + fresh", "fresh - {}", "{} ** fresh", "not {} or fresh", "{}.fresh"),
    *("fresh if {} else {}", "({}, fresh)", "fresh(*{}, k={})", "lambda: fresh[{}]"),
]
_STATEMENT_TEMPLATES = [
    "x = fresh({})",
    "fresh({})\ny = fresh * {}",
    "if fresh and {}:\n    fresh()",
    "try:\n    ONE_MATCH\nexcept fresh:\n    x = {}",
]


class Case(NamedTuple):
    """The keys of an edit, and how many matches its pattern has according to the oracle."""

    keys: dict
    matches: int = 1


def cut_pattern(random, node):
    """Return a copy of the node with placeholders for some parts, and what those capture."""
    captures = {}
    root = node.value if isinstance(node, ast.Expr) else node  # a lone `$A` would match anything

    def placeholder(kind, captured):
        name = f"{kind}_V{len(captures)}"
        captures[name] = captured
        return ast.Name(name, ast.Load())

    def cut(part):
        if isinstance(part, list):
            return [cut(item) for item in part]
        if not isinstance(part, ast.AST):
            return part
        if part is not root and oracle.is_value(part) and random.random() < 0.25:
            return placeholder("ONE", part)
        if isinstance(part, ast.JoinedStr):
            return part
        if isinstance(part, ast.Call) and random.random() < 0.25:
            return ast.Call(cut(part.func), [placeholder("RUN", part)], [])
        result = copy.copy(part)
        for name, value in ast.iter_fields(part):
            setattr(result, name, cut(value))
        return result

    return cut(node), captures


def replace_expression(random, scope):
    candidates = [node for node in _nodes(scope) if oracle.is_value(node)]
    candidates = [node for node in candidates if not isinstance(node, (ast.Name, ast.Constant))]
    if not candidates:
        return None
    target = random.choice(candidates)
    pattern, captures = cut_pattern(random, target)
    count = len(oracle.find(pattern, scope))
    captures["ONE_MATCH"] = target
    code = _template(random, _EXPRESSION_TEMPLATES, captures).body[0].value
    oracle.replace(scope, target, oracle.render(code, captures))
    return _case("replace", count, match=pattern, code=code)


def replace_statement(random, scope):
    anchor = _Anchor(random, scope)
    code = _template(random, _STATEMENT_TEMPLATES, anchor.captures)
    new = oracle.render(code, {**anchor.captures, "ONE_MATCH": anchor.statement})
    anchor.block[anchor.index : anchor.index + 1] = new.body
    return _case("replace", anchor.matches, match=anchor.pattern, code=code)


def insert(random, scope):
    anchor = _Anchor(random, scope)
    code = _template(random, _STATEMENT_TEMPLATES[:-1], anchor.captures)
    side = random.choice(["before", "after"])
    index = anchor.index + 1 if side == "after" else anchor.index
    anchor.block[index:index] = oracle.render(code, anchor.captures).body
    return _case("insert", anchor.matches, code=code, **{side: anchor.pattern})


def insert_at_edge(random, scope):
    code = _template(random, _STATEMENT_TEMPLATES[:-1], {})
    edge = random.choice(["start", "end"])
    index = 0 if edge == "start" else len(scope.body)
    scope.body[index:index] = code.body
    return _case("insert", 1, code=code, at=edge)


def delete(random, scope):
    anchor = _Anchor(random, scope)
    count = anchor.matches
    if isinstance(anchor.pattern, ast.Expr):  # `delete` finds an expression at any depth
        count = len(oracle.find(anchor.pattern.value, scope))
    anchor.block.remove(anchor.statement)
    if not anchor.block:
        anchor.block.append(ast.Pass())
    return _case("delete", count, match=anchor.pattern)


def move(random, scope):
    moved = _Anchor(random, scope)
    later = [node for node in moved.block[moved.index + 1 :] if _is_anchor(node)]
    if not later:
        return None
    destination = random.choice(later)
    count = max(moved.matches, len(oracle.find(destination, scope)))
    moved.block.remove(moved.statement)
    moved.block.insert(moved.block.index(destination) + 1, moved.statement)
    return _case("move", count, match=moved.pattern, after=destination)


def edit_keyword_argument(random, scope):
    calls = [node for node in _nodes(scope) if isinstance(node, ast.Call)]
    calls = [call for call in calls if call.keywords and call.keywords[0].arg == "k"]
    if not calls:
        return None
    call = random.choice(calls)
    keys = {"part": "arguments", "match": ast.unparse(call)}
    count = len(oracle.find(call, scope))
    op = random.choice(["add_item", "change_item", "remove_item"])
    new = ast.keyword("new", ast.Name("fresh", ast.Load()))
    if op == "add_item":
        call.keywords.append(new)
        return _case(op, count, code=new, **keys)
    if op == "change_item":
        call.keywords[0] = new
        return _case(op, count, item="k", code=new, **keys)
    del call.keywords[0]
    return _case(op, count, item="k", **keys)


def edit_signature(random, scope):
    if not isinstance(scope, ast.FunctionDef):
        return None
    fresh = ast.Name("fresh", ast.Load())
    choice = random.choice(["add", "rename", "remove"])
    if choice == "add":
        scope.decorator_list.insert(0, fresh)
        return _case("add_item", 1, part="decorators", code="fresh", at="start")
    if choice == "rename":
        scope.args.args[0] = ast.arg("first", fresh)
        return _case("change_item", 1, part="parameters", item="p", code="first: fresh")
    del scope.args.args[0]
    return _case("remove_item", 1, part="parameters", item="p")


class _Anchor:
    """A random statement of a scope, its position, and a pattern that was cut from it."""

    def __init__(self, random, scope):
        self.statement = random.choice([node for node in _nodes(scope) if _is_anchor(node)])
        self.block = oracle.block_of(self.statement, scope)
        self.index = self.block.index(self.statement)
        self.pattern, self.captures = cut_pattern(random, self.statement)
        self.matches = len(oracle.find(self.pattern, scope))


def _is_anchor(node):
    """Leave out definitions, and `if`, which `ast` cannot tell from `elif`."""
    kinds = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Assert, ast.Raise, ast.Expr)
    return isinstance(node, (*kinds, ast.For, ast.While, ast.With, ast.Try))


def _nodes(scope):
    for statement in scope.body:
        yield from ast.walk(statement)


def _template(random, templates, captures):
    """Return a random template whose gaps use the captures."""
    operands = [f"fresh({name})" if name.startswith("RUN_") else name for name in captures]
    first, second = random.choices(operands or ["a"], k=2)
    return oracle.parse(random.choice(templates).format(first, second))


def _case(op, matches, **keys):
    for key, value in keys.items():
        if isinstance(value, ast.AST):
            keys[key] = oracle.spec_text(value)
    return Case({"op": op, **keys}, matches)
