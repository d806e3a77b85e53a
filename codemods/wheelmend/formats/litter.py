"""Recognise the files that tools leave in a folder, and that are no part of a package.

Paths are relative and have forward slashes. Each test includes the one above it.
"""

import re

_TOOL_FOLDER = re.compile(
    r"""(^|/) (
        __pycache__
      | \.git | \.hg | \.svn                      # version control
      | \.idea | \.vscode | \.history             # editors
      | \.ipynb_checkpoints
      | \.wheelmend-partial-\w+                   # what a killed wheelmend had staged
      | \.venv | \.tox | \.nox | \.eggs           # environments
      | \.(mypy|pytest|ruff)_cache
    ) (/|$)""",
    re.VERBOSE,
)
_LITTER = re.compile(
    r"""(^|/) [^/]+\.egg-info (/|$)
      | (^|/) (
            \.DS_Store | \._[^/]* | Thumbs\.db | \.nfs[0-9a-f]+   # operating systems
          | [Dd]esktop\.ini | [^/]+:Zone\.Identifier
          | \.\#[^/]* | \#[^/]*\# | \.[^/]+\.sw[a-p]              # Emacs and Vim
          | \.gitignore | \.gitattributes | \.coverage | nohup\.out
        ) $
      | ( ~ | \.(orig|rej|bak|sw[op]|kate-swp) ) $                # backups
    """,
    re.VERBOSE,
)
_LIKELY_LITTER = re.compile(
    r"""(^|/) ( 4913 | sed[A-Za-z0-9]{6} ) $   # temporary files of Vim and of `sed -i`
      | (^|/) \.\w+_cache /
      | \.(save|tmp) $
      | ^dist/[^/]+ $                          # a build in the same folder
    """,
    re.VERBOSE,
)


def in_tool_folder(path: str) -> bool:
    """Return whether the path is, or lies in, a tool's own folder, such as `.git`."""
    return bool(_TOOL_FOLDER.search(path))


def is_litter(path: str) -> bool:
    """Return whether a tool, an editor or the operating system left this file."""
    return in_tool_folder(path) or bool(_LITTER.search(path))


def is_likely_litter(path: str) -> bool:
    """Return whether the file is litter, or has a name that litter often has.

    A real file can have such a name too, so tell the user about each file that this skips.
    """
    return is_litter(path) or bool(_LIKELY_LITTER.search(path))
