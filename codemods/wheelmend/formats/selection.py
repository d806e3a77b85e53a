"""Decides which files go into a patch or a wheel: by their names, or else by the user's word."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelmend.errors import InputError
from wheelmend.formats.litter import is_likely_litter, is_litter
from wheelmend.formats.paths import glob_regex
from wheelmend.formats.wording import counted
from wheelmend.progress import SILENT, Reporter

_MOST_OPTIONS_SHOWN = 8
_SECRET = re.compile(
    r"(^|/)(id_(rsa|dsa|ecdsa|ed25519)|(credentials|secrets?)\.(json|ya?ml|toml|txt))$"
    r"|\.(env|pem|key|p12|pfx)$"
)
_TESTS_DOCS_OR_CI = re.compile(
    r"""(^|/) (tests?|docs?|examples?|benchmarks?|changelog\.d|\.?ci) /
      | (^|/) \.(github|gitlab|circleci|buildkite|azure-pipelines) /
      | (^|/) (test_[^/]*|[^/]*_test|conftest) \.py $
      | (^|/) (README|CHANGELOG|CHANGES|HISTORY|NEWS|AUTHORS) (\.txt)? $
      | (^|/) \.(travis|gitlab-ci|pre-commit-config|readthedocs) \.ya?ml $
      | (^|/) (tox|pytest)\.ini $
      | \.(md|rst) $
    """,
    re.VERBOSE,
)


class Objection(NamedTuple):
    """A reason not to take a file.

    Attributes:
        is_certain: Whether the file is left out with a note. Otherwise the user must decide.
        can_be_included: Whether `--include` can overrule it.
        advice: Another way on.
    """

    reason: str
    is_certain: bool = False
    can_be_included: bool = True
    advice: str = ""


def objection_to_new_file(path: str) -> Objection | None:
    """Return what the name of a file that upstream lacks says against it."""
    if is_litter(path):
        return Objection("a tool left it there", is_certain=True)
    if is_likely_litter(path):
        return Objection("it may be a tool's leftover")
    if re.search(r"(^|/)\.", path):
        return Objection("it is hidden, and may hold a secret")
    return Objection("it may hold a secret") if _SECRET.search(path) else None


def is_for_tests_docs_or_ci(path: str) -> bool:
    """Return whether this is such a file of a repository. A package may ship one all the same."""
    return bool(_TESTS_DOCS_OR_CI.search(path))


@dataclass
class Selection:
    """The user's `--include` and `--exclude`, and the files that they leave undecided.

    Attributes:
        left_out: The reason for each file that was not taken, by its path.
    """

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    reporter: Reporter = SILENT
    left_out: dict[str, str] = field(default_factory=dict)
    _included: set[str] = field(default_factory=set)
    _undecided: dict[str, Objection] = field(default_factory=dict)

    def takes(self, path: str, objection: Objection | None, *, alias: str | None = None) -> bool:
        """Return whether a file is taken. Call `require_decided` before you act on a no.

        A glob may name the file by its `path` or its `alias`, and `--exclude` wins.
        """
        names = [path, alias or path]
        if _any_match(self.exclude, names):
            objection = Objection("--exclude names it", is_certain=True)
        elif objection is None or path in self._included:
            return True
        elif objection.can_be_included and _any_match(self.include, names):
            self._included.update(names)  # it may be asked about again, by its alias alone
            return True
        if not objection.is_certain:
            self._undecided[path] = objection
        elif path not in self.left_out:
            self.left_out[path] = objection.reason
            self.reporter.note(f"Skipping {path}: {objection.reason}")
        return False

    def includes(self, path: str) -> bool:
        """Return whether `--include` names a file."""
        return _any_match(self.include, [path])

    def require_decided(self) -> None:
        """Raise if a file was neither taken nor left out for a certain reason."""
        undecided = self._undecided
        if not undecided:
            return
        shown = list(undecided)[:_MOST_OPTIONS_SHOWN]
        options = " ".join(f"--exclude {shlex.quote(path)}" for path in shown)
        more = ", and so on" if len(undecided) > len(shown) else ""
        hint = f"To go on without, add: {options}{more}. A folder or a glob may stand for many."
        if any(objection.can_be_included for objection in undecided.values()):
            hint += " To take a file, name it with --include."
        advice = dict.fromkeys(why.advice for why in undecided.values() if why.advice)
        raise InputError(
            f"you must decide on {counted(len(undecided), 'file')}, so nothing was written",
            details="\n".join(f"{path}: {why.reason}" for path, why in undecided.items()),
            hint=" ".join([hint, *advice]),
        )


def _any_match(globs: Sequence[str], paths: Sequence[str]) -> bool:
    """Return whether a glob matches one of the paths, or a folder above it."""
    tidy = [glob.removeprefix("./").rstrip("/") for glob in globs]
    patterns = [glob_regex(form) for glob in tidy for form in (glob, f"{glob}/**")]
    return any(pattern.fullmatch(path) for pattern in patterns for path in paths)
