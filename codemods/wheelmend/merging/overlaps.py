"""Finds changes at different places that bear on each other, and makes them conflicts.

A merge joins such changes without a word, and the result loses one or does its work twice.
The rules count what each version holds, so it does not matter how the file was merged.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from wheelmend.merging.drafts import conflict, is_in_conflict
from wheelmend.merging.entries import Entry, Import, Role, imported_names, text_of, versions_of
from wheelmend.merging.source import OUTSIDE_HEADER, code_key, spliced

_MIN_WORDS = 2  # `return None` or `i += 1` in another function is no copy


class _Fact(NamedTuple):
    """Something that a class, a function or the module holds, such as a statement or an item."""

    scope: str
    kind: str
    key: Hashable


class _Version:
    """One version of a file, without the definitions that are the same in all."""

    def __init__(self, module: Entry, untouched: set[str], renamed: Mapping[str, str]) -> None:
        self.module, self._renamed = module, renamed
        self.lines = list(_lines_in(module, untouched))

    def scope_of(self, line: Entry) -> str:
        """Return the name that a line's definition has after the merge."""
        for old, new in self._renamed.items():
            if _is_inside(line.scope, old):
                return new + line.scope.removeprefix(old)
        return line.scope

    @cached_property
    def facts(self) -> dict[_Fact, list[Entry]]:
        """The lines that hold each fact, as often as they hold it."""
        found = defaultdict(list)
        for line in self.lines:
            for kind, key in _facts_of(line):
                found[_Fact(self.scope_of(line), kind, key)].append(line)
        return found

    @cached_property
    def statements(self) -> Counter[Hashable]:
        """How often each statement stands anywhere."""
        return Counter(line.key for line in self.lines if line.role is Role.SIMPLE)

    def count(self, fact: _Fact) -> int:
        return len(self.facts.get(fact, ()))

    def holds(self, line: Entry) -> bool:
        """Return whether it has a merged line too, in the same definition."""
        return bool(self.count(_Fact(line.scope, *next(_facts_of(line)))))


class _Overlaps:
    """Each rule yields some merged lines, of which one is to be marked, and the reason."""

    def __init__(self, modules: tuple[Entry, ...], renamed: Mapping[str, str]) -> None:
        untouched = set.intersection(*(set(_definitions_in(module)) for module in modules))
        self.base, self.ours, self.theirs, self.merged = (
            _Version(module, untouched, renamed) for module in modules
        )

    def __iter__(self) -> Iterator[tuple[list[Entry], str]]:
        yield from self._back_again()
        yield from self._added_twice()
        yield from self._converted_twice()
        yield from self._built_twice()
        yield from self._parted()

    @property
    def _versions(self) -> tuple[_Version, ...]:
        return self.base, self.ours, self.theirs, self.merged

    def _back_again(self) -> Iterator[tuple[list[Entry], str]]:
        """Code that one side removed or changed is there at a new place.

        base    a(); sync(); b()
        ours    a(); b()
        theirs  a(); b(); sync()
        """
        for fact, lines in self.merged.facts.items():
            if fact.kind not in ("statement", "item") or not _is_code(lines[0]):
                continue
            counts = [version.count(fact) for version in self._versions]
            reason = why_back(*counts)
            if not reason and fact.kind == "statement" and _is_distinctive(lines[0]):
                reason = why_back(*(version.statements[fact.key] for version in self._versions))
            if reason:
                yield lines, reason

    def _added_twice(self) -> Iterator[tuple[list[Entry], str]]:
        """Both sides added one statement, item, branch, `with` or option, at different places.

        base    add("--a")
        ours    add("--npu", default=1); add("--a")
        theirs  add("--a"); add("--npu", default=2)
        """
        for fact, lines in self.merged.facts.items():
            base, ours, theirs, merged = (version.count(fact) for version in self._versions)
            if base < min(ours, theirs) and merged > max(ours, theirs):
                matters = {
                    "statement": _does_something(lines[0]),
                    "item": len(set(lines)) < len(lines),  # in one list
                }
                if matters.get(fact.kind, fact.kind in ("branch", "key", "`with`")):
                    yield lines, f"upstream added the same {fact.kind} at another place"

    def _converted_twice(self) -> Iterator[tuple[list[Entry], str]]:
        """Both sides put one conversion into a function, in different statements.

        base    t = ms;        wait(t)
        ours    t = ms / 1000; wait(t)
        theirs  t = ms;        wait(t / 1000)
        """
        if not all(self._own_lines):
            return
        origins = versions_of(self.merged.module, self.base.module)
        ours, theirs = (
            {how: line for line in lines for how in _conversions(line, origins.get(line))}
            for lines in self._own_lines
        )
        for how in ours:
            if how in theirs:
                yield [ours[how]], "upstream made the same conversion at another place"

    def _built_twice(self) -> Iterator[tuple[list[Entry], str]]:
        """Both sides bring in one variable, and each has code of its own for it.

        base    x = step(x)
        ours    seen = []; seen.append(x); x = step(x)
        theirs  seen = []; x = step(x, record=seen)
        """
        our_lines, their_lines = self._own_lines
        for fact in self.merged.facts:
            if fact.kind != "variable" or fact in self.base.facts:
                continue
            name = str(fact.key)
            # An attribute belongs to the whole class.
            scope = fact.scope.rpartition(".")[0] if name.startswith("self.") else fact.scope
            users = partial(_users, scope, name)
            is_shared = all(_binds(side, scope, name) for side in (self.ours, self.theirs))
            if is_shared and not users(self.base.lines) and users(their_lines):
                yield users(our_lines), f"upstream added `{name}` too, and uses it in its own way"

    def _parted(self) -> Iterator[tuple[list[Entry], str]]:
        """A new statement ends up in another block than all those that it was written among.

        base    if a: f()         else: g()
        ours    if not a: g()     else: f()
        theirs  if a: f()         else: check(); g()
        """
        for side, lines in zip((self.ours, self.theirs), self._own_lines, strict=True):
            for line in lines:
                fact = _Fact(line.scope, "statement", line.key)
                if line.role is not Role.SIMPLE or side.count(fact) != 1 or self.base.count(fact):
                    continue
                (written,) = side.facts[fact]
                before, after = _neighbours(written), _neighbours(line)
                old = [mate for mate in before if self.base.count(fact._replace(key=mate))]
                elsewhere = [mate for mate in old if self.merged.count(fact._replace(key=mate))]
                is_parted = elsewhere and after.isdisjoint(old)
                if is_parted and written not in versions_of(side.module, self.base.module):
                    yield [line], "the code around this statement is in another block now"

    @cached_property
    def _own_lines(self) -> tuple[list[Entry], list[Entry]]:
        """The merged lines that only the patch wrote, and those that only upstream wrote."""
        new = [line for line in self.merged.lines if not self.base.holds(line)]
        return (
            [line for line in new if self.ours.holds(line) and not self.theirs.holds(line)],
            [line for line in new if self.theirs.holds(line) and not self.ours.holds(line)],
        )


def with_overlaps_marked(
    base: Entry, ours: Entry, theirs: Entry, merged: Entry, renamed: Mapping[str, str]
) -> str:
    """Return a merged draft with a conflict for each overlap.

    `renamed` gives the new name of each definition that upstream renamed.
    """
    draft = merged.source.text
    overlaps = list(_Overlaps((base, ours, theirs, merged), renamed))
    origins = [versions_of(merged, side) for side in (base, ours, theirs)] if overlaps else []
    reasons: dict[Entry, str] = {}
    for lines, reason in overlaps:
        entries = list(map(_whole_statement, lines))
        if entries and not any(is_in_conflict(draft, e.line_start, e.end) for e in entries):
            # Of several copies, the one that upstream lacks is marked, or else one that we lack.
            own = min(entries, key=lambda entry: [_is_in(entry, side) for side in origins[:0:-1]])
            reasons.setdefault(own, reason)
    marks = []
    for run in _runs(reasons):
        old, our, their = (
            "".join(text_of([side[entry]], entry.indent) for entry in run if entry in side)
            for side in origins
        )
        if our == their:  # it stands elsewhere on the side that has it
            our = text_of(run, run[0].indent)
        marks.append((run[0].line_start, run[-1].end, conflict(old, our, their, reasons[run[0]])))
    return spliced(draft, marks)


def _runs(entries: Iterable[Entry]) -> list[list[Entry]]:
    """Return the outermost of some entries, with neighbours together."""
    runs: list[list[Entry]] = []
    for entry in sorted(entries, key=lambda entry: (entry.start, -entry.end)):
        if runs and entry.previous is runs[-1][-1]:
            runs[-1].append(entry)
        elif not runs or entry.start >= runs[-1][-1].end:
            runs.append([entry])
    return runs


def why_back(base: int, ours: int, theirs: int, merged: int) -> str:
    """Return the reason for a conflict, given how often each version has some code."""
    if ours < base and merged > ours:
        if theirs <= base:
            return "upstream moved code that the patch removes or changes"
        return "" if ours else "upstream has a new copy of code that the patch removes or changes"
    if theirs < base and merged > theirs and ours <= base:
        return "upstream removed or changed code that the patch moves"
    return ""


def _is_in(entry: Entry, origins: Mapping[Entry, Entry]) -> bool:
    return entry in origins and origins[entry].key == entry.key


def _whole_statement(line: Entry) -> Entry:
    """Return the smallest entry around a line that markers can stand around."""
    while line.parent and (not line.is_whole_lines or _opens_its_statement(line)):
        line = line.parent
    return line


def _opens_its_statement(line: Entry) -> bool:
    return line.role is Role.CLAUSE and line.parent is not None and line.node is line.parent.node


def _definitions_in(entry: Entry) -> Iterator[str]:
    """Yield the text of the classes, their methods, and the functions of a module."""
    for child in entry.children:
        if child.role is Role.COMPOUND and child.name:
            yield child.text
        if child.kind in (ast.ClassDef, "class"):
            yield from _definitions_in(child)


def _lines_in(entry: Entry, skipped: set[str]) -> Iterator[Entry]:
    """Yield the simple statements, decorators and clauses inside an entry."""
    for child in entry.children:
        if child.role in (Role.SIMPLE, Role.DECORATOR, Role.CLAUSE):
            yield child
        if not child.is_leaf and child.text not in skipped:
            yield from _lines_in(child, skipped)


def _nodes_in(line: Entry) -> Iterator[ast.AST]:
    """Yield the nodes of a statement, or of a clause's header."""
    if line.node and line.is_leaf:
        yield from ast.walk(line.node)
    elif line.node:
        for field, value in ast.iter_fields(line.node):
            for node in value if isinstance(value, list) else [value]:
                if field not in OUTSIDE_HEADER and isinstance(node, ast.AST):
                    yield from ast.walk(node)


def _facts_of(line: Entry) -> Iterator[tuple[str, Hashable]]:
    """Yield the kind and the key of the line itself, and then of what it holds."""
    if line.is_leaf:
        yield "statement", line.key
    else:
        yield "header", line.head
        if _picks_a_case(line):
            yield "branch", line.head
        if isinstance(line.node, ast.With | ast.AsyncWith):
            yield from (("`with`", code_key(item.context_expr)) for item in line.node.items)
    if isinstance(line.node, Import):
        yield from (("item", name) for name in imported_names([line.node]))
    for node in _nodes_in(line):
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(items):
                yield from _items_of(node, items, line)
            case ast.Call(keywords=keywords):
                yield from _items_of(node, keywords, line)
            case ast.Expr(ast.Call(callee, [ast.Constant(str(name)), *_])) if " " not in name:
                yield "key", (code_key(callee), name)
            case ast.Assign([ast.Subscript(slice=ast.Constant(str())) as target]):
                yield "key", code_key(target)
            case ast.Assign([target]) | ast.AnnAssign(target) if not line.is_unordered:
                yield from (("variable", name) for name in _variable(target))
            case ast.arg(name):
                yield "variable", name


def _items_of(
    owner: ast.expr, items: Iterable[ast.AST | None], line: Entry
) -> Iterator[tuple[str, Hashable]]:
    if owner.lineno != owner.end_lineno:  # a merge of lines cannot mix up a single one
        yield from (("item", (line.head, code_key(item))) for item in items)


def _picks_a_case(clause: Entry) -> bool:
    """Return whether a clause handles one case of several. A plain `if verbose:` does not."""
    if clause.kind != "if" or not _opens_its_statement(clause):
        return clause.kind in ("if", "except", "case")
    is_comparison = isinstance(getattr(clause.node, "test", None), ast.Compare)
    return is_comparison and isinstance(clause.body[-1], ast.Return | ast.Raise | ast.Continue)


def _variable(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(name) | ast.arg(name):
            yield name
        case ast.Attribute(ast.Name("self"), name):
            yield f"self.{name}"


def _users(scope: str, name: str, lines: Iterable[Entry]) -> list[Entry]:
    inside = [line for line in lines if _is_inside(line.scope, scope)]
    return [line for line in inside if any(name in _variable(node) for node in _nodes_in(line))]


def _is_inside(scope: str, outer: str) -> bool:
    return f"{scope}.".startswith(f"{outer}.")


def _binds(version: _Version, scope: str, name: str) -> bool:
    facts = (fact for fact in version.facts if fact[1:] == ("variable", name))
    return any(_is_inside(fact.scope, scope) for fact in facts)


def _is_code(line: Entry) -> bool:
    """Return whether a line is more than a keyword or a docstring."""
    return bool(line.words) and line.head != "docstring"


def _is_distinctive(line: Entry) -> bool:
    return line.words.total() >= _MIN_WORDS and not line.is_unordered


def _does_something(line: Entry) -> bool:
    """Return whether a second copy of a statement would matter. One of `return None` would not."""
    if line.kind is ast.Return or line.kind is ast.Raise:
        return line.words.total() > _MIN_WORDS
    return _is_code(line) and not line.is_unordered


def _conversions(line: Entry, old: Entry | None) -> Iterator[Hashable]:
    """Yield what a line newly wraps around a value, or does to a variable in place.

    A change of unit is the same in any function of the file, and as `* 0.001` or `/ 1000`.
    `n += 1` is the same only as another `n + 1`, since a function may count several things.
    """
    nodes, is_count = list(_nodes_in(line)), False
    if isinstance(statement := line.node, ast.AugAssign):
        nodes.append(ast.BinOp(statement.target, statement.op, statement.value))
        is_count = isinstance(statement.op, ast.Add | ast.Sub)
    before = {code_key(node) for node in _nodes_in(old)} if old else set()
    is_assignment = line.kind in (ast.Assign, ast.AugAssign)
    for node in nodes:
        # A call that was there already, and has other arguments now, wraps nothing new.
        if code_key(node.func if isinstance(node, ast.Call) else node) in before:
            continue
        for value, how in _wrapped_by(node):
            is_in_place = is_assignment and code_key(value) == line.head
            if is_in_place or (code_key(value) in before and how not in _wrappings_in(old)):
                yield line.scope, how, code_key(value)
                if not (is_count and is_in_place):
                    yield how if isinstance(how, float) else (line.scope, how)


def _wrappings_in(line: Entry | None) -> set[Hashable]:
    return {how for node in (_nodes_in(line) if line else ()) for _, how in _wrapped_by(node)}


def _wrapped_by(node: ast.AST) -> Iterator[tuple[ast.expr, Hashable]]:
    """Yield each value that an expression converts, with the rest of the expression."""
    match node:
        case ast.BinOp(value, ast.Div() | ast.FloorDiv(), ast.Constant(int(n) | float(n))) if n:
            yield value, 1 / n
        case ast.BinOp(value, ast.Mult(), ast.Constant(int(n) | float(n))) | ast.BinOp(
            ast.Constant(int(n) | float(n)), ast.Mult(), value
        ):
            yield value, float(n)
        case ast.BinOp(left, operator, right):
            yield left, (code_key(operator), code_key(right))
            if isinstance(operator, ast.Add | ast.Mult | ast.BitOr | ast.BitAnd):
                yield right, (code_key(operator), code_key(left))
        case ast.UnaryOp(ast.USub(), value):
            yield value, ast.USub
        case ast.Call(callee, arguments):
            if isinstance(callee, ast.Attribute):
                yield callee.value, (callee.attr, code_key(arguments))
            if arguments:
                yield arguments[0], (code_key(callee), code_key(arguments[1:]))


def _neighbours(line: Entry) -> set[Hashable]:
    """Return the keys of the other simple statements in a line's block, at any depth."""
    block = line.parent.descendants() if line.parent else ()
    return {mate.key for mate in block if mate.role is Role.SIMPLE and mate is not line}
