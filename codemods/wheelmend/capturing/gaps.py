"""Find the keys that tell an `insert` where its new statements go."""

from collections.abc import Iterator

from wheelmend.capturing import outlines
from wheelmend.capturing.draft import Table
from wheelmend.capturing.locating import Locator
from wheelmend.patterns.scope import depth_in
from wheelmend.patterns.statements import (
    Span,
    Statement,
    leaves_its_block,
    preamble_length,
    statements_of,
)


def placements(locator: Locator, gap: Span, last: Statement) -> Iterator[Table]:
    """Yield each set of keys that names a gap between statements, the most robust first.

    `last` is the last of the statements that go there.
    """
    statements = statements_of(gap.block.node)
    depth = depth_in(locator.scope, gap.block)
    if not depth and gap.start == preamble_length(statements):
        yield {"at": "start"}
    for context, key, anchors in _by_neighbours(locator, gap, is_nested=depth > 0):
        if key == "after" and gap.stop == len(statements) and leaves_its_block(last):
            key, anchors = "between", [*anchors, ""]  # What upstream appends would never run.
        value = anchors if key == "between" else anchors[0]
        # Upstream may put a lone anchor into a new branch, which the code must not follow.
        yield {**context, key: value, "depth": depth}
    if not depth and gap.stop == len(statements):
        yield {"at": "end"}


def _by_neighbours(
    locator: Locator, gap: Span, *, is_nested: bool
) -> Iterator[tuple[Table, str, list[str]]]:
    """Yield a context, a key (`between`, `after` or `before`) and the anchors for that key."""
    statements = statements_of(gap.block.node)
    above, below = statements[: gap.start], statements[gap.stop :]
    uppers = outlines.anchors(above[-1]) if above else []
    lowers = outlines.anchors(below[0], lower=True) if below else []
    # Each neighbour must be unique by itself: when the other is gone, it alone names the place.
    contexts = [{}, *locator.enclosing(gap)]
    found = []
    for context in contexts:
        upper, lower = locator.first_unique(uppers, context), locator.first_unique(lowers, context)
        found.append((context, upper, lower))
        if upper and lower:
            yield context, "between", [upper, lower]
    if is_nested and not (above and below):
        found.insert(1, found.pop(0))  # at a block's edge, its header is the other neighbour
    for context, upper, lower in found:
        if upper:
            yield context, "after", [upper]
        if lower:
            yield context, "before", [lower]
    # The last resort is a neighbour that is unique only together with the code around it.
    for key, texts, at in (("after", uppers, gap.start - 1), ("before", lowers, gap.stop)):
        if texts:
            for text, context in locator.unique_anchors(texts, Span(gap.block, at, at + 1)):
                yield context, key, [text]
                break
