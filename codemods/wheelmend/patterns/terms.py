"""Rule out most items of a long list without matching them, by their names and literals.

A "term" is a name, a number or a piece of a string. Code can match a pattern, or have the same
shape as other code, only if it has all of its terms.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import libcst as cst

from wheelmend.patterns.holes import Hole, run_hole
from wheelmend.patterns.nodes import is_node
from wheelmend.patterns.shape import shape_of

Terms = frozenset[Hashable]

LONG_LIST = 32  # items; a shorter list is searched as quickly as its terms are collected
_LITERALS = (cst.Integer, cst.Float, cst.Imaginary, cst.BaseString)


def terms_in(*nodes: cst.CSTNode) -> Terms:
    """Return the terms of these expressions or items. A placeholder has none."""
    terms: set[Hashable] = set()
    stack: list[tuple[object, bool]] = [(node, False) for node in nodes]
    while stack:
        part, is_in_literal = stack.pop()
        if type(part) is cst.Name:
            terms.add(part.value)
        elif isinstance(part, (list, tuple)):
            stack += [(member, is_in_literal) for member in part]
        elif not is_node(part):
            if is_in_literal:
                terms.add(part)
        elif not isinstance(part, Hole) and not run_hole(part):
            kind, parts = shape_of(part)
            stack.append((list(parts.values()), kind in _LITERALS))
    return frozenset(terms)


def indexes_with(terms: Terms, items: Sequence[cst.CSTNode]) -> Sequence[int]:
    """Return the indexes of the items that may have all of the terms, in order."""
    if len(items) < LONG_LIST or not terms:
        return range(len(items))
    return [index for index, item in enumerate(items) if terms <= _terms_of_item(item)]


# An edit keeps the other items of a list, so the next edit finds their terms here.
_terms_of_item = lru_cache(maxsize=2**15)(terms_in)
