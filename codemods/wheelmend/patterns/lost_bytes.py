"""Giving back what LibCST drops: the space in `except E :`, a form feed before a statement."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

_COLON = re.compile(rb"\s*except\b[^#]*?([ \t]*):(?!=)")


def restore(lost: Mapping[int, bytes], before: Sequence[bytes], after: Sequence[bytes]) -> bytes:
    """`after`, with the bytes that `before` lacks. `lost` has the true lines, by row."""
    lines = list(after)
    for old, new in _counterparts(before, after):
        if old in lost:
            lines[new] = _restored(lost[old], before[old], after[new])
    return b"".join(lines)


def _counterparts(
    before: Sequence[bytes], after: Sequence[bytes], *, roughly: bool = True
) -> Iterator[tuple[int, int]]:
    """Pairs of rows. An exact diff is slow, so it only gets what a rough one leaves over."""
    matcher = SequenceMatcher(None, before, after, autojunk=roughly)
    for kind, old, old_stop, new, new_stop in matcher.get_opcodes():
        if kind == "replace" and roughly:
            rest = _counterparts(before[old:old_stop], after[new:new_stop], roughly=False)
            yield from ((old + one, new + other) for one, other in rest)
        else:
            yield from zip(range(old, old_stop), range(new, new_stop), strict=False)


def _restored(true: bytes, regenerated: bytes, edited: bytes) -> bytes:
    if edited == regenerated:
        return true
    old, new = _COLON.match(true), _COLON.match(edited)
    if old and new and not new[1]:
        edited = edited[: new.start(1)] + old[1] + edited[new.end(1) :]
    margin = true[: len(true) - len(true.lstrip())]
    return margin[: margin.rfind(b"\f") + 1] + edited if b"\f" not in edited else edited
