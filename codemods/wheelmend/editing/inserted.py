"""Tells the code that a vendor's edits inserted from code that only looks like it.

Inserted code does not part two neighbours, nor an edit's result from its anchor. A statement
is inserted if this run added it, or if it stands at the anchor of the edit that adds it.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import libcst as cst

from wheelmend.editing.edit import Edit
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns.statements import Span


def mark_inserted(workspace: Workspace, span: Span) -> None:
    """Record that this run added the statements of a span."""
    workspace.inserted |= {_identity(place.node) for place in span.places}


def are_inserted(workspace: Workspace, path: str, nodes: Iterable[cst.CSTNode]) -> bool:
    """Return whether the vendor's edits inserted all of these statements, branches or items."""
    unknown = [node for node in nodes if _identity(node) not in workspace.inserted]
    if not unknown or not workspace.edits:
        return not unknown
    one_file = Workspace({}, changes={path: workspace.document(path)}, inserted=workspace.inserted)
    edits = [edit for edit in workspace.edits if one_file.existing(edit.files)]
    # Looking for every edit's code is slow, and most nodes resemble none of it.
    if not all(any(edit.could_have_inserted(node) for edit in edits) for node in unknown):
        return False
    key = (path, workspace.document(path), workspace.edits)
    if key not in workspace.recognised:
        workspace.recognised[key] = _recognised(edits, one_file)
    return workspace.recognised[key].issuperset(map(_identity, unknown))


def holds_only_inserted(workspace: Workspace, path: str, span: Span) -> bool:
    """Return whether the two ends of a span are in order, with only inserted code between them."""
    nodes = [place.node for place in span.places]
    return span.start <= span.stop and are_inserted(workspace, path, nodes)


def _identity(node: cst.CSTNode) -> cst.CSTNode:
    """Return the part of a node that stays the same object when the comments above it change."""
    body = getattr(node, "body", None)
    return body if isinstance(body, cst.BaseSuite) else node


def _recognised(edits: Sequence[Edit], one_file: Workspace) -> frozenset[cst.CSTNode]:
    """Return the code in a file that stands at the anchor of the edit that adds it."""
    # An edit's own code can part its anchor from the anchor's neighbours.
    # So find the code by the anchors alone, and check the neighbours afterwards.
    loose = [variant for edit in edits for variant in edit.without_neighbours()]
    # Code that is found may uncover the code of another edit behind it.
    while not (found := _results(loose, one_file)) <= one_file.inserted:
        one_file = replace(one_file, inserted=one_file.inserted | found)
    return _results(edits, one_file)


def _results(edits: Sequence[Edit], workspace: Workspace) -> frozenset[cst.CSTNode]:
    """Return the code that stands at the anchors of these edits."""
    found: set[cst.CSTNode] = set()
    for edit in edits:
        with suppress(PatchError):  # it will report this in its turn
            found.update(map(_identity, edit.find_inserted(workspace)))
    return frozenset(found)
