"""Restore bytes that LibCST drops, such as a form feed or the space in `except E :`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

_COLON = re.compile(rb"\s*except\b[^#]*?([ \t]*):(?!=)")


def restore(lost: Mapping[int, bytes], before: Sequence[bytes], after: Sequence[bytes]) -> bytes:
    """Return the edited file with the dropped bytes put back.

    Args:
        lost: The original lines that LibCST writes differently, by index.
        before: The lines that LibCST writes for the unedited file.
        after: The lines that LibCST writes for the edited file.
    """
    lines = list(after)
    for old, new in _corresponding_rows(before, after):
        if old in lost:
            lines[new] = _restore_line(lost[old], before[old], after[new])
    return b"".join(lines)


def _corresponding_rows(
    before: Sequence[bytes], after: Sequence[bytes], *, roughly: bool = True
) -> Iterator[tuple[int, int]]:
    """Yield the index in `before` and in `after` of each line that was kept or changed.

    An exact diff is slow, so it runs only on the parts that a rough diff could not match.
    """
    matcher = SequenceMatcher(None, before, after, autojunk=roughly)
    for kind, old, old_stop, new, new_stop in matcher.get_opcodes():
        if kind == "replace" and roughly:
            rest = _corresponding_rows(before[old:old_stop], after[new:new_stop], roughly=False)
            for old_offset, new_offset in rest:
                yield old + old_offset, new + new_offset
        else:
            yield from zip(range(old, old_stop), range(new, new_stop), strict=False)


def _restore_line(original: bytes, regenerated: bytes, edited: bytes) -> bytes:
    """Return an edited line with the original's form feed and its space before the colon."""
    if edited == regenerated:
        return original
    old, new = _COLON.match(original), _COLON.match(edited)
    if old and new and not new[1]:
        edited = edited[: new.start(1)] + old[1] + edited[new.end(1) :]
    if b"\f" in edited:
        return edited
    margin = original[: len(original) - len(original.lstrip())]
    return margin[: margin.rfind(b"\f") + 1] + edited
