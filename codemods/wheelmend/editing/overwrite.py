"""Write a whole file without overwriting content that the edit does not expect."""

from collections.abc import Sequence
from hashlib import sha256

from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError


def write_whole_file(
    workspace: Workspace,
    path: str,
    content: bytes,
    *,
    replaces: Sequence[str],
    executable: bool | None,
) -> bool:
    """Write a file, and return whether that changed anything.

    Args:
        workspace: Where to write.
        path: The path inside the wheel.
        content: The new content.
        replaces: The SHA-256 of each content that may be overwritten, or "any".
        executable: The execute bit, or None to leave it as it is.

    Raises:
        PatchError: The file exists with other content, which `replaces` does not list.
    """
    if path in workspace:
        old = workspace.read(path)
        if old == content and executable in (None, workspace.is_executable(path)):
            return False
        digest = sha256(old).hexdigest()
        may_overwrite = digest in replaces or "any" in replaces
        if old != content and not may_overwrite:
            raise PatchError(
                "this release has the file, with content that the edit does not expect",
                path=path,
                hint=f'Read it. If it should be overwritten, add "{digest}" to `replaces`.',
            )
    workspace.write(path, content, executable=executable)
    return True
