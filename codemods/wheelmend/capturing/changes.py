"""What a user changed in a release's files, and which of it is no part of a fix."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_GENERATED = re.compile(
    r"(^|/)(__pycache__|\.(git|hg|svn|idea|vscode|ipynb_checkpoints|\w+_cache))(/|$)|\.py[co]$"
    r"|^[^/]+\.dist-info/(RECORD[^/]*|WHEEL|INSTALLER|REQUESTED|direct_url\.json|wheelmend.*)$"
)
_LITTER = re.compile(
    r"(^|/)(\.DS_Store|\._[^/]*|Thumbs\.db|\.#[^/]*|#[^/]*#|\.nfs\w+|4913|sed[A-Za-z0-9]{6})$"
    r"|(~|\.(sw[a-p]|orig|rej|bak|save|tmp|kate-swp))$|^dist/[^/]+$"
)


@dataclass(frozen=True)
class Changes:
    """The new bytes of each changed path (None: deleted), and each execute bit that changed."""

    files: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)


def is_generated(path: str) -> bool:
    """Bytecode, a tool's own folder, or a file that installers and wheelmend write themselves."""
    return bool(_GENERATED.search(path))


def is_litter(path: str) -> bool:
    """What an editor, `sed -i`, `patch` or a build in the same folder leaves lying about."""
    return bool(_LITTER.search(path))
