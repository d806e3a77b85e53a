"""Finds the files of a vendor folder that an edit uses."""

from collections.abc import Iterable

from wheelmend.editing.edit import Edit
from wheelmend.ops.transform import Transform


def payloads_of(edit: Edit, paths: Iterable[str]) -> list[str]:
    """Return those of these paths in the vendor folder that an edit reads."""
    source = getattr(edit, "source", None)
    if isinstance(edit, Transform):
        source = edit.transformer.rpartition(":")[0]
    if not source:
        return []
    folder = source.removesuffix("/") + "/"
    return [path for path in paths if path == source or path.startswith(folder)]
