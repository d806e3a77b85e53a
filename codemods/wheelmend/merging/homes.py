"""Finds the new place of code that one side took away from its old place."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from wheelmend.analysis.alignment import similarity
from wheelmend.analysis.scopes import Definition
from wheelmend.merging.entries import Entry, Import, Role
from wheelmend.merging.sequences import has_body_of_another, versions_in

_MIN_NEARBY_SIMILARITY = 0.7
_MIN_DISTANT_SIMILARITY = 0.85
_MIN_RENAMED_SIMILARITY = 0.75
_SAME_NAME_BONUS = 0.3
_MIN_LEAD = 0.15  # over the second best candidate
_MIN_DISTANT_WORDS = 8  # less code than this may look the same by chance
_SEARCHED_LINES = 3
_MIN_SEARCHED_LENGTH = 24


def added_statements(old: Entry, new: Entry) -> Iterator[Entry]:
    """Yield the statements inside `new` that are no version of one at that place in `old`."""
    if old.text == new.text:
        return
    versions = {j: old.children[i] for i, j in versions_in(old.children, new.children).items()}
    for index, child in enumerate(new.children):
        if index in versions:
            yield from added_statements(versions[index], child)
        else:
            yield from statements_in([child])


def statements_in(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield the statements among these entries and inside them."""
    for entry in entries:
        for one in (entry, *entry.descendants()):
            if one.role in (Role.SIMPLE, Role.COMPOUND):
                yield one


class Homes:
    """The statements that one side added, as possible new places of those that it removed.

    Args:
        base: The file as it was.
        moved: That side's version of it.
        search: Returns the statements that are new in the other files which hold one of some texts.
    """

    def __init__(
        self,
        base: Entry,
        moved: Entry,
        search: Callable[[Sequence[str]], list[Entry]] | None = None,
    ) -> None:
        self._base, self._moved, self._search = base, moved, search

    @cached_property
    def _added(self) -> list[Entry]:
        return list(added_statements(self._base, self._moved))

    @cached_property
    def _removed(self) -> list[Entry]:
        return list(added_statements(self._moved, self._base))

    def find(self, entry: Entry, removed: list[Entry], nearby: list[Entry]) -> Entry | None:
        """Return the one statement that a removed one became, or None if that is not certain.

        Args:
            entry: The removed statement.
            removed: The entries that were removed together with it.
            nearby: The entries that took their place.
        """
        if isinstance(entry.node, Definition):
            return _only_best(entry, self._everywhere(entry), self._removed, _definition_score)
        home = self._home_of_statement(entry, removed, nearby)
        is_setting = entry.is_unordered and not isinstance(entry.node, Import)
        if home and is_setting and scope_of(home) != scope_of(entry):
            return None  # a setting of another class is another setting
        return home

    def _home_of_statement(
        self, entry: Entry, removed: list[Entry], nearby: list[Entry]
    ) -> Entry | None:
        olds, news = list(statements_in(removed)), list(statements_in(nearby))
        twins = [one for one in olds if one.key == entry.key]
        copies = [one for one in news if one.key == entry.key]
        if copies:
            is_split = len(_alike(entry, news)) > len(_alike(entry, olds))
            is_certain = len(copies) == len(twins) and not is_split
            return copies[twins.index(entry)] if is_certain else None
        if any(_nearby_score(entry, one) for one in news):
            return _only_best(entry, news, olds, _nearby_score)
        if isinstance(entry.node, Import):
            return _only_best(entry, self._added, self._removed, _nearby_score)
        is_small = sum(one.words.total() for one in removed) < _MIN_DISTANT_WORDS
        if is_small and not entry.is_unordered:
            same_scope = [one for one in self._added if scope_of(one) == scope_of(entry)]
            return _only_best(entry, same_scope, self._removed, _distant_score)
        return _only_best(entry, self._everywhere(entry), self._removed, _distant_score)

    def _everywhere(self, entry: Entry) -> list[Entry]:
        elsewhere = self._search(_search_texts(entry)) if self._search else []
        return [*self._added, *elsewhere]


def scope_of(entry: Entry) -> str:
    """Return the dotted name of a definition, or of the one around a statement."""
    return ".".join(node.name for node in entry.definitions_around())


def _alike(entry: Entry, statements: Iterable[Entry]) -> list[Entry]:
    """Return the statements that could be a copy of a simple one, with small changes."""
    same_head = [one for one in statements if one.is_leaf and one.head == entry.head]
    return [
        one for one in same_head if similarity(entry.words, one.words) >= _MIN_NEARBY_SIMILARITY
    ]


def _search_texts(entry: Entry) -> list[str]:
    """Return pieces of a statement's text, of which a moved copy is likely to keep one."""
    code = entry.source.code[entry.start : entry.end]
    lines = sorted((line.strip() for line in re.split(r"""[\n\0"']""", code)), key=len)
    texts = [line for line in lines[-_SEARCHED_LINES:] if len(line) >= _MIN_SEARCHED_LENGTH]
    if isinstance(entry.node, ast.ClassDef):
        texts.append(f"class {entry.node.name}")
    elif isinstance(entry.node, Definition) and not entry.node.name.startswith("__"):
        texts.append(f"def {entry.node.name}(")
    elif isinstance(entry.head, str) and entry.is_unordered:
        texts += [f"{entry.head} =", f"{entry.head}:"]
    return texts or lines[-1:]


def _only_best(
    entry: Entry,
    candidates: Iterable[Entry],
    removed: Sequence[Entry],
    score: Callable[[Entry, Entry], float],
) -> Entry | None:
    """Return the candidate that is clearly most like the entry, and like no other removed one."""
    scores = {one: score(entry, one) for one in candidates}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or not scores[best] or has_body_of_another(entry, best, removed):
        return None
    rivals = [value for one, value in scores.items() if one is not best]
    rivals += [score(one, best) for one in removed if one.start != entry.start]
    is_exact = best.key == entry.key
    limit = scores[best] if is_exact and not best.name else scores[best] - _MIN_LEAD
    return best if all(value < limit for value in rivals) else None


def _definition_score(old: Entry, new: Entry) -> float:
    if old.kind != new.kind or not isinstance(old.node, Definition):
        return 0
    if old.name == new.name:
        score = similarity(old.words, new.words) + _SAME_NAME_BONUS
        # Of several methods with one name, the one in a class of the same name is meant.
        if scope_of(old) == scope_of(new):
            score += _SAME_NAME_BONUS if "." in scope_of(old) else 0
        elif old.node.name.startswith("__"):
            score -= _SAME_NAME_BONUS
    else:
        old_words, new_words = old.words.copy(), new.words.copy()
        del old_words[old.node.name], new_words[getattr(new.node, "name", "")]
        total = old_words.total() + new_words.total()
        score = 2 * (old_words & new_words).total() / max(total, 1)
        if old_words.total() < _MIN_DISTANT_WORDS and old_words != new_words:
            return 0
    return score if score >= _MIN_RENAMED_SIMILARITY else 0


def _nearby_score(old: Entry, new: Entry) -> float:
    if old.kind != new.kind or (new.head != old.head and not old.is_leaf):
        return 0
    score = similarity(old.words, new.words)
    if old.head is not None and old.head == new.head:
        score += _SAME_NAME_BONUS
    return score if score >= _MIN_NEARBY_SIMILARITY else 0


def _distant_score(old: Entry, new: Entry) -> float:
    if old.kind != new.kind or old.head != new.head:
        return 0
    if old.key == new.key:
        return 2
    score = similarity(old.words, new.words)
    if old.is_unordered and new.is_unordered:
        score += _SAME_NAME_BONUS
    elif old.words.total() < _MIN_DISTANT_WORDS:
        return 0
    return score if score >= _MIN_DISTANT_SIMILARITY else 0
