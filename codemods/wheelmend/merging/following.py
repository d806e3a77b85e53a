"""Takes a side's changes along with the definitions that the other side moved.

A change is merged into the definition at its new home, and taken back at the old place, so the
merge of the whole file no longer sees it.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from wheelmend.analysis.clashes import BUILTINS
from wheelmend.analysis.names import attribute_uses, attributes_defined
from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.scopes import Binding, BindingKind
from wheelmend.formats.imports import ImportedName
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.drafts import conflict, has_conflict
from wheelmend.merging.entries import Entry, Import, module_of, parsed, text_of
from wheelmend.merging.homes import Displaced, Home, Homes, NewCode
from wheelmend.merging.result import Move
from wheelmend.merging.source import code_key, spliced

Splice = tuple[int, int, str]

_TOP_LEVEL = "<module>"  # an empty scope would stand for the whole file


@dataclass(frozen=True)
class Carried:
    """What following does to the two sides of one file.

    Attributes:
        departures: What takes changes back in the side that made them.
        arrivals: What puts their drafts into the side that moved the code.
        imports: What the arrivals need of the imports in the files that they come from.
        crosses_files: Whether a change comes from another file, or leaves for one.
    """

    departures: tuple[Splice, ...] = ()
    arrivals: tuple[Splice, ...] = ()
    imports: tuple[ImportedName, ...] = ()
    crosses_files: bool = False

    def left_in(self, edited: str) -> str:
        """Return the text of the side that made the changes, without them."""
        return spliced(edited, list(self.departures))

    def added_to(self, moved: str) -> str:
        """Return the draft of the side that moved the code, with the changes."""
        imports = [_import_splice(module_of(moved), self.imports)] if self.imports else []
        return spliced(moved, [*imports, *self.arrivals])

    def with_arrival(
        self, place: Home, draft: str, imports: Iterable[ImportedName] = ()
    ) -> "Carried | None":
        """Return this with a draft in place of an entry, or None if it does not fit there."""
        home, crosses_files = place.entry, self.crosses_files or bool(place.path)
        start, end = home.line_start, home.end
        if any(start < stop and first < end for first, stop, _ in self.arrivals):
            return None
        needed = tuple(dict.fromkeys([*self.imports, *imports]))
        more = Carried(
            self.departures, (*self.arrivals, (start, end, draft)), needed, crosses_files
        )
        return more if parsed(more.added_to(home.source.text)) else None

    def with_departure(self, displaced: Displaced) -> "Carried":
        """Return this with a change taken back. A removal stays, as both sides made it there."""
        old, edited, home = displaced
        back = [(edited.line_start, edited.end, text_of([old], edited.indent))] if edited else []
        crosses_files = self.crosses_files or bool(home.path)
        return replace(self, departures=(*self.departures, *back), crosses_files=crosses_files)


class Follower:
    """Carries the patch's changes to where upstream moved their code, also in other files.

    Args:
        can_hold: Returns whether a file of the new release can become a draft.

    Attributes:
        carried: What this does to each file, by its path in the new release.
        moves: The definitions that it followed.
    """

    def __init__(
        self,
        base: Mapping[str, bytes],
        patched: Mapping[str, bytes],
        release: Mapping[str, bytes],
        merger: BlockMerger,
        can_hold: Callable[[str, str], bool],
    ) -> None:
        self._new_code, self._merger, self._can_hold = NewCode(base, release), merger, can_hold
        self._our_code = NewCode(base, patched)
        self.carried: dict[str, Carried] = defaultdict(Carried)
        self.moves: list[Move] = []

    def follow(
        self, old_path: str, path: str, modules: tuple[Entry, Entry, Entry], *, is_clean: bool
    ) -> None:
        """Carry along the changes to one file, which is at `path` in the new release.

        With `is_clean`, the line merge has made the changes. It cannot know about a removal of code
        that went elsewhere, or about a new copy.
        """
        base, ours, theirs = modules
        homes = Homes(base, ours, theirs, partial(self._new_code.near, outside=path))

        def is_ours_too(old: Entry, home: Home) -> bool:
            """Return whether the patch puts the code there itself, as a backport does."""
            origin = old_path if home.path in ("", path) else home.path
            return self._our_code.has_copy(old, home, origin)

        for displaced in homes.displaced():
            if not displaced.edited and is_ours_too(displaced.base, displaced.home):
                continue
            if is_clean and displaced.edited:
                if not displaced.home.path:
                    self._note(displaced, old_path, path)
            elif self._arrive(displaced, old_path, path, modules):
                self.carried[path] = self.carried[path].with_departure(displaced)
                self._note(displaced, old_path, path)
        for old, edited in homes.edited_in_place():
            for copy in self._new_code.copies_of(old, old_path, path):
                if is_ours_too(old, copy):
                    continue
                what = f"upstream has a new copy of `{old.scope or old.head}` from {old_path}"
                reason = f"{what}, which the patch changes"
                self._arrive(Displaced(old, edited, copy), old_path, path, modules, reason)

    def _arrive(
        self,
        displaced: Displaced,
        old_path: str,
        path: str,
        modules: tuple[Entry, Entry, Entry],
        reason: str = "",
    ) -> bool:
        """Put a change into its new home, and return whether that could be done."""
        (base, ours, theirs), (old, edited, (home, other_path)) = modules, displaced
        target = other_path or path
        reason, imports = reason or _missing_attribute(displaced), []
        if edited and target != path:
            names = _names_in(edited) - _names_in(old)
            here, there = _globals(ours, old_path), _globals(home, target)
            gone = _defined_in(base) - _defined_in(theirs)
            reason = reason or _other_meaning(names, here, there, gone)
            imports = _imports_among(
                here[name] for name in sorted(names & here.keys() - there.keys())
            )
        draft = self._draft(displaced, reason)
        carried = self.carried[target].with_arrival(displaced.home, draft, imports)
        if not carried or not self._can_hold(target, carried.added_to(home.source.text)):
            return False
        self.carried[target] = carried
        return True

    def _draft(self, displaced: Displaced, reason: str) -> str:
        old, edited, (home, _) = displaced
        if edited is None:
            base = text_of([old], home.indent)
            return conflict(base, "", home.text, "upstream moved code that the patch removes")
        draft = self._merger.merge_entry(old, edited, home, home.indent)
        if reason and draft != home.text and not has_conflict(draft):
            return conflict(text_of([old], home.indent), draft, home.text, reason, live="ours")
        return draft

    def _note(self, displaced: Displaced, old_path: str, path: str) -> None:
        old, _, (home, other_path) = displaced
        move = Move(old_path, old.scope or _TOP_LEVEL, other_path or path, home.scope or _TOP_LEVEL)
        if (other_path or old.scope != home.scope) and move not in self.moves:
            self.moves.append(move)


def follow_our_moves(
    base: Entry, ours: Entry, theirs: Entry, merger: BlockMerger
) -> tuple[Entry, Entry]:
    """Return both sides, with upstream's changes carried to where the patch put that code."""
    carried = Carried()
    for displaced in Homes(base, theirs, ours).displaced():
        old, edited, (home, _) = displaced
        if edited:
            draft = merger.merge_entry(old, home, edited, home.indent)
        else:
            reason = "upstream removed code that the patch moves"
            draft = conflict(text_of([old], home.indent), home.text, "", reason, live="ours")
        if more := carried.with_arrival(displaced.home, draft):
            carried = more.with_departure(displaced)
    our_text, their_text = carried.added_to(ours.source.text), carried.left_in(theirs.source.text)
    return module_of(our_text), module_of(their_text)


def _other_meaning(
    names: set[str], here: Mapping[str, Binding], there: Mapping[str, Binding], gone: set[str]
) -> str:
    """Return the reason for a conflict if a name would mean something else in another file.

    Args:
        names: What our change reads.
        here: The globals of the file that it leaves.
        there: Those of the file that it enters.
        gone: The globals that upstream took out of the first file. They may have moved too.
    """
    for name in sorted(names):
        old, new = here.get(name), there.get(name)
        if old is None or new is None:
            is_another = old != new and name in BUILTINS
        elif new.kind is BindingKind.IMPORT:
            is_another = old.kind is BindingKind.IMPORT and old.meaning != new.meaning
        else:
            is_another = old.meaning != new.meaning and name not in gone
        if is_another:
            return f"upstream moved this code to a file where `{name}` means something else"
    return ""


def _globals(entry: Entry, path: str = "") -> dict[str, Binding]:
    """Return the last binding of each top-level name in an entry's file."""
    top = top_scope(entry.source.text.encode(), path)
    return {name: bindings[-1] for name, bindings in top.bindings.items()}


def _defined_in(module: Entry) -> set[str]:
    bindings = _globals(module).values()
    return {binding.name for binding in bindings if binding.kind is not BindingKind.IMPORT}


def _imports_among(bindings: Iterable[Binding]) -> list[ImportedName]:
    """Return the imports that always run, in a form that means the same in any file."""
    return [
        ImportedName(binding.imported and binding.module, alias.name, alias.asname)
        for binding in bindings
        if isinstance(alias := binding.node, ast.alias) and not binding.branches
    ]


def _missing_attribute(displaced: Displaced) -> str:
    """Return the reason for a conflict if our change uses a `self.x` that its new class lacks."""
    old, edited, (home, _) = displaced
    before, after = _class_around(old), _class_around(home)
    if not (old.node and edited and edited.node and before):
        return ""
    if after and (after.name == before.name or _bases_of(before) == _bases_of(after) != ()):
        return ""
    needed = _own_uses(edited.node) - _own_uses(old.node) - attributes_defined(edited.node)
    missing = sorted(needed - set(after.words if after else ()))
    if not missing:
        return ""
    return f"upstream moved this code out of its class, and `self.{missing[0]}` may not be there"


def _own_uses(code: ast.AST) -> set[str]:
    return {use.name for use in attribute_uses(code) if use.owner in ("self", "cls")}


def _names_in(entry: Entry) -> set[str]:
    nodes = ast.walk(entry.node) if entry.node else ()
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _bases_of(entry: Entry) -> Hashable:
    return code_key(getattr(entry.node, "bases", []))


def _class_around(entry: Entry | None) -> Entry | None:
    while entry and entry.kind is not ast.ClassDef:
        entry = entry.parent
    return entry


def _import_splice(module: Entry, names: Iterable[ImportedName]) -> Splice:
    """Return what adds imports to a module, below those that it starts with."""
    position = 0
    for entry in module.children:
        if isinstance(entry.node, Import) or entry.head == "docstring":
            position = entry.end
        elif not entry.is_comment:
            break
    lines = "".join(name.statement for name in names)
    if position == 0:
        code = next(entry for entry in module.children if not entry.is_comment)
        while code.previous and not code.gap_above and code.previous.line_start:
            code = code.previous
        position, lines = code.line_start, lines + "\n\n"
    return position, position, lines
