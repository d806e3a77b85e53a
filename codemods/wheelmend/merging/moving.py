"""Takes the patch's changes along with the code that upstream moved, also to other files."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from wheelmend.analysis.packages import Package
from wheelmend.formats.imports import ImportedName
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.entries import Entry, Import, module_of, text_of
from wheelmend.merging.following import Followed, Follower
from wheelmend.merging.homes import Homes, scope_of, statements_in
from wheelmend.merging.imports import imported_names
from wheelmend.merging.keys import code_key
from wheelmend.merging.markers import conflict, has_conflict
from wheelmend.merging.result import Move
from wheelmend.merging.source import spliced
from wheelmend.merging.upgrade import Upgrade, module_at, parsed

_TOP_LEVEL = "<module>"
_IMPORTED = "imported"
_DEFINITION_LINE = re.compile(rb"(?:def|class) (\w+)")
_OWN_ATTRIBUTE = re.compile(r"\b(?:self|cls)\.(\w+)")
_OWN_DEFINITION = re.compile(r"\b(?:self\.(\w+)\s*(?::[^=\n]+)?=(?!=)|def (\w+))")


@dataclass
class Arrivals:
    """What the patch's changes add to one file of the new release.

    Attributes:
        edits: The ranges of its text to replace, each with its draft.
        imports: The imports of the files that the changes come from, by the name that they bind.
        has_other_files: Whether any of them comes from another file.
    """

    edits: list[tuple[int, int, str]] = field(default_factory=list)
    imports: dict[str, ImportedName] = field(default_factory=dict)
    has_other_files: bool = False


class Mover:
    """Collects the patch's changes to moved code, by the file that has this code now.

    No change goes to the files in `closed`.
    """

    def __init__(self, upgrade: Upgrade, merger: BlockMerger, closed: Collection[str]) -> None:
        self._upgrade, self._merger, self._closed = upgrade, merger, closed
        self.arrivals: dict[str, Arrivals] = defaultdict(Arrivals)
        self.moves: list[Move] = []

    def follow(self, old_path: str, new_path: str, base: Entry, ours: Entry) -> str:
        """Carry our changes to moved code along, and return our file without them."""
        upgrade = self._upgrade
        theirs = upgrade.module(new_path) or module_of("")
        homes = Homes(base, theirs, partial(upgrade.added_near, skipped=new_path))
        taken_back = []
        for followed in Follower(base, ours, theirs, homes):
            path = upgrade.path_of(followed.moved[0])
            if path in self._closed:
                continue
            start, end = followed.moved[0].line_start, followed.moved[-1].end
            arrivals = self.arrivals[path]
            if any(start < stop and first < end for first, stop, _ in arrivals.edits):
                continue
            doubt = _attribute_doubt(followed) or _loop_doubt(followed)
            if path != new_path:
                imports = _imports_of(old_path, ours, upgrade.old_package)
                doubt = doubt or self._import_doubt(followed, imports, path)
                doubt = doubt or self._global_doubt(followed, ours, theirs, path)
                arrivals.imports |= imports
                arrivals.has_other_files = True
            arrivals.edits.append((start, end, self._draft(followed, doubt)))
            taken_back.append(_taken_back(followed))
            self._note(followed, old_path, path, is_same_file=path == new_path)
        return spliced(ours.source.text, taken_back)

    def note_renames(self, old_path: str, new_path: str, base: bytes, ours: bytes) -> None:
        """Record the renamed definitions that the line merge followed without knowing it."""
        theirs = self._upgrade.release[new_path]
        lost = set(_DEFINITION_LINE.findall(base)) - set(_DEFINITION_LINE.findall(theirs))
        if not any(block not in ours for block in _blocks_named(lost, base)):
            return
        old, edited, moved = parsed(base), parsed(ours), parsed(theirs)
        if old and edited and moved:
            for followed in Follower(old, edited, moved, Homes(old, moved)):
                self._note(followed, old_path, new_path, is_same_file=True)

    def _draft(self, followed: Followed, doubt: str) -> str:
        indent = followed.moved[0].indent
        base, theirs = text_of(followed.base, indent), text_of(followed.moved, indent)
        if not followed.edited and not followed.is_nearby:
            return conflict(base, "", theirs, "upstream moved code that the patch removes")
        draft = self._merger.merge_moved(followed.base, followed.edited, followed.moved, indent)
        if doubt and draft != theirs and not has_conflict(draft):
            return conflict(theirs, draft, theirs, doubt, live="ours")
        return draft

    def _note(self, followed: Followed, old_path: str, path: str, *, is_same_file: bool) -> None:
        old, new = (
            next(scope_of(entry) for entry in run if not entry.is_comment)
            for run in (followed.base, followed.moved)
        )
        if not old and not new:
            old = new = _TOP_LEVEL  # an empty scope would stand for the whole file
        move = Move(old_path, old, path, new)
        if old and new and (old != new or not is_same_file) and move not in self.moves:
            self.moves.append(move)

    def _import_doubt(self, followed: Followed, imports: dict[str, ImportedName], path: str) -> str:
        """Return the doubt if a name that our change brings along means something else there."""
        theirs = self._upgrade.module(path)
        there = _imports_of(path, theirs, self._upgrade.new_package) if theirs else {}
        for name in sorted(_words(followed.edited) - _words(followed.base)):
            if name in imports and name in there and imports[name][:2] != there[name][:2]:
                is_plain = imports[name].module is None and there[name].module is None
                if not is_plain or imports[name].alias:
                    return f"upstream moved this code to a file where `{name}` is another import"
        return ""

    def _global_doubt(self, followed: Followed, ours: Entry, theirs: Entry, path: str) -> str:
        """Return the doubt if our change reads a global that the new file has one of its own for.

        Args:
            followed: The change.
            ours: The file that it leaves, as the patch has it.
            theirs: That file, as upstream has it.
            path: The file that it enters.
        """
        here, left_behind = _top_level(ours), _top_level(theirs)
        there = _top_level(self._upgrade.module(path) or module_of(""))
        was_here = _top_level(_module_around(followed.base[0]))
        for name in sorted(_names_read(followed.edited) - _names_read(followed.base)):
            if name not in here or name not in there:
                is_another = hasattr(builtins, name) and (name in here or name in there)
            else:
                has_moved_too = name in was_here and left_behind.get(name, _IMPORTED) is _IMPORTED
                is_another = there[name] not in (here[name], _IMPORTED) and not has_moved_too
            if is_another:
                return f"upstream moved this code to a file where `{name}` means something else"
        return ""


def _top_level(module: Entry) -> dict[Hashable, Hashable]:
    """Return the code that defines each name at the top level, or `_IMPORTED`."""
    found: dict[Hashable, Hashable] = {}
    for entry in module.children:
        found |= {name.binding: _IMPORTED for name in imported_names([entry.node])}
        if entry.is_unordered and not isinstance(entry.node, Import):
            found[getattr(entry.node, "name", entry.head)] = entry.key
    return found


def _module_around(entry: Entry) -> Entry:
    return _module_around(entry.parent) if entry.parent else entry


def _names_read(entries: Sequence[Entry]) -> set[str]:
    nodes = [node for entry in entries if entry.node for node in ast.walk(entry.node)]
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _loop_doubt(followed: Followed) -> str:
    """Return the doubt if our change adds a `break` or a `continue` that would end another loop."""
    before, after = (_jumps_in(run) for run in (followed.base, followed.edited))
    if after <= before or _loops_around(followed.base[0]) == _loops_around(followed.moved[0]):
        return ""
    return "upstream changed the loops around the patch's `break` or `continue`"


def _jumps_in(entries: Sequence[Entry]) -> int:
    return sum(entry.kind in (ast.Break, ast.Continue) for entry in statements_in(entries))


def _loops_around(entry: Entry) -> int:
    parent = entry.parent
    if parent is None:
        return 0
    return _loops_around(parent) + (parent.kind in (ast.For, ast.AsyncFor, ast.While))


def _blocks_named(names: Collection[bytes], content: bytes) -> Iterator[bytes]:
    """Yield the text of these definitions, up to the next line of code that is not indented."""
    for name in names:
        block = rb"(?m)^([ \t]*)(?:async )?(?:def|class) %s\b.*\n(?:\1[ \t)].*\n|\r?\n)*.*" % name
        yield from (found[0] for found in re.finditer(block, content))


def _imports_of(path: str, module: Entry, package: Package) -> dict[str, ImportedName]:
    names = imported_names(module.body, module_at(path, package))
    return {name.binding: name for name in names}


def follow_our_moves(base: Entry, ours: Entry, theirs: Entry, merger: BlockMerger) -> list[Entry]:
    """Return both sides, with upstream's changes carried to where the patch put that code."""
    carried: list[tuple[int, int, str]] = []
    taken_back = []
    for followed in Follower(base, theirs, ours, Homes(base, ours)):
        start, end = followed.moved[0].line_start, followed.moved[-1].end
        indent = followed.moved[0].indent
        if any(start < stop and first < end for first, stop, _ in carried):
            continue
        if followed.edited or followed.is_nearby:
            draft = merger.merge_moved(followed.base, followed.moved, followed.edited, indent)
        else:
            texts = text_of(followed.base, indent), text_of(followed.moved, indent)
            draft = conflict(*texts, "", "upstream removed code that the patch moves", live="ours")
        carried.append((start, end, draft))
        taken_back.append(_taken_back(followed))
    if not carried:
        return [ours, theirs]
    texts = spliced(ours.source.text, carried), spliced(theirs.source.text, taken_back)
    return [module_of(text) for text in texts]


def _taken_back(followed: Followed) -> tuple[int, int, str]:
    """Return the edit that restores the base at the old place."""
    return (*followed.span, text_of(followed.base, followed.indent))


def _attribute_doubt(followed: Followed) -> str:
    """Return the doubt if our change uses an attribute of `self` that its new class may lack."""
    old, new = _class_around(followed.base[-1]), _class_around(followed.moved[-1])
    if old is None or (new and new.name == old.name):
        return ""
    if new and _bases_of(old) and _bases_of(old) == _bases_of(new):
        return ""
    before, after = text_of(followed.base, ""), text_of(followed.edited, "")
    needed = set(_OWN_ATTRIBUTE.findall(after)) - set(_OWN_ATTRIBUTE.findall(before))
    needed -= _own_definitions(followed.edited)
    missing = sorted(needed - set(new.words if new else ()))
    if not missing:
        return ""
    return f"upstream moved this code out of its class, and `self.{missing[0]}` may not be there"


def _own_definitions(entries: Sequence[Entry]) -> set[str]:
    return {"".join(names) for names in _OWN_DEFINITION.findall(text_of(entries, ""))}


def _bases_of(entry: Entry) -> Hashable:
    return code_key(getattr(entry.node, "bases", []))


def _class_around(entry: Entry | None) -> Entry | None:
    while entry and entry.kind is not ast.ClassDef:
        entry = entry.parent
    return entry


def _words(entries: Sequence[Entry]) -> set[str]:
    return {word for entry in entries if not entry.is_comment for word in entry.words}
