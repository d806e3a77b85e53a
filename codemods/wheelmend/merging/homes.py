"""Finds the new home of code that one side took away from its old place."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from posixpath import splitext
from statistics import median_high
from typing import NamedTuple

from wheelmend.analysis.alignment import similarity
from wheelmend.analysis.scopes import Definition
from wheelmend.merging.entries import Entry, Import, Role, children_in, parsed

_MIN_STATEMENT_SIMILARITY = 0.75
_MIN_COPY_SIMILARITY = 0.8
_MIN_DEFINITION_SIMILARITY = 0.75
_SAME_NAME_BONUS = 0.3
_MIN_LEAD = 0.15  # over the second best candidate
_MIN_DISTINCTIVE_WORDS = 8  # less code than this may look the same by chance
_MIN_MOVED_WORDS = 3
_SEARCHED_LINES = 3
_MIN_SEARCHED_LENGTH = 24


class Home(NamedTuple):
    """A statement that one side added. `path` is empty if it is in the file that is merged."""

    entry: Entry
    path: str = ""


class Displaced(NamedTuple):
    """A statement that one side changed or removed, and that the other side has at a new home.

    Attributes:
        edited: The first side's version. It is None if that side removed it.
    """

    base: Entry
    edited: Entry | None
    home: Home


class NewCode:
    """The statements that one side added to its files. Only files that may matter are parsed."""

    def __init__(self, base: Mapping[str, bytes], release: Mapping[str, bytes]) -> None:
        self._base, self._release = base, release
        self._sources: dict[str, dict[str, bytes]] = {}
        self._added: dict[tuple[str, str], list[Home]] = {}

    def near(self, entry: Entry, *, outside: str) -> list[Home]:
        """Return the new statements of each other file in which a piece of an entry is new."""
        wanted = [text.encode() for text in _search_texts(entry)]
        found = []
        for path, content in self._files_like(outside).items():
            held = [text for text in wanted if text in content]
            if held and path != outside:
                old = self._base.get(path, b"")
                if any(content.count(text) > old.count(text) for text in held):
                    found += self._added_in(path, path)
        return found

    def copies_of(self, entry: Entry, old_path: str, path: str) -> list[Home]:
        """Return the new near copies of a definition, unless the base had copies of it too.

        Of a function that every model has, each new model has one more.
        """
        lines = [line.encode() for line in _longest_lines(entry)]

        def count(content: bytes) -> int:
            """Return how many times a file has most of those lines."""
            return median_high(content.count(line) for line in lines)

        found = []
        for other, content in self._files_like(path).items():
            origin = old_path if other == path else other
            if (copies := count(content)) and copies > count(self._base.get(origin, b"")):
                found += [
                    home
                    for home in self._added_in(other, origin)
                    if _is_near_copy(entry, home.entry)
                ]
        old_files = (self._base[old] for old in self._base if old.endswith(splitext(path)[1]))
        return found if found and sum(map(count, old_files)) <= count(entry.text.encode()) else []

    def has_copy(self, old: Entry, home: Home, origin: str) -> bool:
        """Return whether this side has an old statement at that home too, in the file `origin`."""
        added = self._added_in(origin, origin) if origin in self._release else ()
        return any(_is_copy(new.entry, old, home.entry) for new in added)

    def _files_like(self, path: str) -> dict[str, bytes]:
        suffix = splitext(path)[1]
        if suffix not in self._sources:
            paths = [other for other in self._release if other.endswith(suffix)]
            self._sources[suffix] = {other: self._release[other] for other in paths}
        return self._sources[suffix]

    def _added_in(self, path: str, origin: str) -> list[Home]:
        if (path, origin) not in self._added:
            old, new = parsed(self._base.get(origin, b"")), parsed(self._release[path])
            added = _added_statements(old, new) if old and new else ()
            self._added[path, origin] = [Home(entry, path) for entry in added]
        return self._added[path, origin]


class Homes:
    """Finds what the side `edited` did to code that the side `moved` has at another place.

    A changed definition may have a home. Any other changed statement has none, as its meaning
    depends on what stands around it: the merge makes that a conflict where it was.

    Args:
        search: Returns the possible homes of an entry in other files.
    """

    def __init__(
        self,
        base: Entry,
        edited: Entry,
        moved: Entry,
        search: Callable[[Entry], list[Home]] = lambda _: [],
    ) -> None:
        self._base, self._edited, self._moved, self._search = base, edited, moved, search

    def displaced(self) -> Iterator[Displaced]:
        """Yield each such piece of code, from top to bottom."""
        return self._inside(self._base, self._edited, self._moved)

    def edited_in_place(self) -> Iterator[tuple[Entry, Entry]]:
        """Yield both versions of each changed function or constant that has stayed where it was."""
        return _edited_in_place(self._base, self._edited, self._moved)

    @cached_property
    def _added(self) -> list[Home]:
        return [Home(entry) for entry in _added_statements(self._base, self._moved)]

    @cached_property
    def _removed(self) -> list[Entry]:
        return list(_added_statements(self._moved, self._base))

    @cached_property
    def _added_by_editor(self) -> list[Entry]:
        return list(_added_statements(self._base, self._edited))

    def _inside(self, base: Entry, edited: Entry, moved: Entry | None) -> Iterator[Displaced]:
        if base.is_leaf or base.text == edited.text or (moved and moved.text == base.text):
            return
        if moved and _is_rewritten_alike(base, edited, moved):
            return
        edits, stayed = children_in(base, edited), children_in(base, moved) if moved else {}
        for child in base.children:
            edit = edits.get(child)
            if child in stayed:
                if edit:
                    yield from self._inside(child, edit, stayed[child])
            elif edit is None:
                if moved:  # or else what stood around it is in dispute
                    yield from self._removal(child)
            elif edit.text != child.text:
                home = self._home_of(child)
                if home and edit.is_whole_lines:
                    yield Displaced(child, edit, home)
                else:
                    yield from self._inside(child, edit, None)

    def _removal(self, entry: Entry) -> Iterator[Displaced]:
        """Yield a statement that both sides seem to remove, if one of them only moved it."""
        home = self._home_of(entry) or self._copy_of(entry)
        if home and not any(_is_copy(new, entry, home.entry) for new in self._added_by_editor):
            yield Displaced(entry, None, home)

    def _home_of(self, entry: Entry) -> Home | None:
        """Return the definition that is clearly most like this one, and like no other old one."""
        if not _is_definition(entry):
            return None
        homes = [*self._added, *self._search(entry)]
        scores = {home: _likeness(entry, home.entry) for home in homes}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or not scores[best] or not best.entry.is_whole_lines:
            return None
        rivals = [score for home, score in scores.items() if home != best]
        rivals += [_likeness(old, best.entry) for old in self._removed if old.start != entry.start]
        return best if all(score < scores[best] - _MIN_LEAD for score in rivals) else None

    def _copy_of(self, entry: Entry) -> Home | None:
        """Return a new statement that is the same as an old one, or nearly so."""
        if not _is_statement(entry):
            return None
        is_declared = entry.is_unordered and not isinstance(entry.node, Import)
        is_telling = entry.words.total() >= _MIN_MOVED_WORDS and not isinstance(entry.node, Import)
        if is_declared or is_telling:
            homes = [*self._added, *self._search(entry)]
        elif isinstance(entry.node, Import):
            homes = self._added
        else:
            homes = [home for home in self._added if home.entry.scope == entry.scope]
        for home in homes:
            new = home.entry
            if new.kind == entry.kind and new.head == entry.head and new.is_whole_lines:
                is_alike = similarity(entry.words, new.words) >= _MIN_STATEMENT_SIMILARITY
                if is_alike or new.key == entry.key:
                    return home
        return None


def _is_rewritten_alike(base: Entry, edited: Entry, moved: Entry) -> bool:
    """Return whether both sides put the same new code in place of the old, as in a backport.

    base    x = load(); run(x)
    ours    runner.run()
    theirs  runner.run()          and `Runner.run` has the old lines
    """
    if base.role is not Role.CLAUSE or base.holds_declarations or edited.key != moved.key:
        return False
    old, new = (
        {entry.key for entry in side.descendants() if entry.role is Role.SIMPLE}
        for side in (base, edited)
    )
    return bool(new - old)


def _edited_in_place(base: Entry, edited: Entry, moved: Entry) -> Iterator[tuple[Entry, Entry]]:
    stayed = children_in(base, moved)
    for old, new in children_in(base, edited).items():
        if old.text == new.text or old not in stayed:
            continue
        if old.kind is ast.ClassDef or not _is_definition(old):
            yield from _edited_in_place(old, new, stayed[old])
        elif old.key != new.key and (old.is_leaf or old.words.total() >= _MIN_DISTINCTIVE_WORDS):
            yield old, new


def _is_near_copy(old: Entry, new: Entry) -> bool:
    is_alike = old.kind == new.kind and _is_definition(new) and new.is_whole_lines
    if old.is_leaf and old.head != new.head:
        return False
    return is_alike and similarity(old.words, new.words) >= _MIN_COPY_SIMILARITY


def _added_statements(old: Entry, new: Entry) -> Iterator[Entry]:
    """Yield the statements inside `new` that are no version of one at that place in `old`."""
    if old.text == new.text:
        return
    origins = {child: origin for origin, child in children_in(old, new).items()}
    for child in new.children:
        if child in origins:
            yield from _added_statements(origins[child], child)
        else:
            yield from filter(_is_statement, (child, *child.descendants()))


def _is_statement(entry: Entry) -> bool:
    return entry.role in (Role.SIMPLE, Role.COMPOUND)


def _is_definition(entry: Entry) -> bool:
    """Return whether an entry is a class, a function, or a constant of a module."""
    if entry.kind is ast.Assign:
        return entry.is_unordered and not entry.scope
    return entry.role is Role.COMPOUND and isinstance(entry.node, Definition)


def _is_copy(entry: Entry, old: Entry, new: Entry) -> bool:
    """Return whether an entry is a statement as it was, or as it is at its new home."""
    if entry.name is not None and entry.name == new.name:
        return True
    return entry.kind == old.kind and entry.key in (old.key, new.key)


def _longest_lines(entry: Entry) -> list[str]:
    """Return the longest pieces of a statement's lines that have no quotes or comments."""
    code = entry.source.code[entry.start : entry.end]
    lines = sorted((line.strip() for line in re.split(r"""[\n\0"']""", code)), key=len)
    return [line for line in lines[-_SEARCHED_LINES:] if line]


def _search_texts(entry: Entry) -> list[str]:
    """Return pieces of a statement's text, of which a moved copy is likely to keep one."""
    lines = _longest_lines(entry)
    texts = [line for line in lines if len(line) >= _MIN_SEARCHED_LENGTH]
    if isinstance(entry.node, ast.ClassDef):
        texts.append(f"class {entry.node.name}")
    elif isinstance(entry.node, Definition) and not entry.node.name.startswith("__"):
        texts.append(f"def {entry.node.name}(")
    elif isinstance(entry.head, str) and entry.is_unordered:
        texts += [f"{entry.head} =", f"{entry.head}:"]
    return texts or lines[-1:]


def _likeness(old: Entry, new: Entry) -> float:
    """Return how likely it is that one definition became another, or 0."""
    if old.kind != new.kind or not _is_definition(old) or not _is_definition(new):
        return 0
    if not isinstance(old.node, Definition):
        score = similarity(old.words, new.words) + _SAME_NAME_BONUS if old.head == new.head else 0
    elif old.name == new.name:
        score = similarity(old.words, new.words) + _SAME_NAME_BONUS
        # Of several methods with one name, the one in a class of the same name is meant.
        if old.scope == new.scope:
            score += _SAME_NAME_BONUS if "." in old.scope else 0
        elif old.node.name.startswith("__"):
            score -= _SAME_NAME_BONUS
    else:
        old_words, new_words = old.words.copy(), new.words.copy()
        del old_words[old.node.name], new_words[getattr(new.node, "name", "")]
        if old_words.total() < _MIN_DISTINCTIVE_WORDS and old_words != new_words:
            return 0
        score = similarity(old_words, new_words)
    return score if score >= _MIN_DEFINITION_SIMILARITY else 0
