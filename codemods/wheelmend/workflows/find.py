"""`find`: shows where a pattern matches in a release."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from packaging.version import Version

from wheelmend.editing.edit import UPSTREAM_CHANGED
from wheelmend.editing.search import (
    Hit,
    Region,
    find_regions,
    no_match_error,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, InputError, PatchError, concerning
from wheelmend.formats.syntax import parse_with_ast
from wheelmend.patterns.clues import Clue, clues_for
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath, qualified_name
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.workflows.release import open_release
from wheelmend.workflows.vendors import find_or_new_vendor

_FILES_FOR_NEAREST_CODE = 3


@dataclass(frozen=True)
class CodeMatch:
    """One place where a pattern matches.

    Attributes:
        file: The path of the file in the wheel.
        line: The first matched line, from 1.
        scope: The class or function, as an edit's `scope` names it. It is "" at the top level.
        code: The whole lines that hold the match.
    """

    file: str
    line: int
    scope: str
    code: str


@dataclass(frozen=True)
class Matches:
    """The result of `find`.

    Attributes:
        package: The name of the package.
        version: The release that was searched.
        matches: The matches, by file and line. There is at least one.
    """

    package: str
    version: Version
    matches: tuple[CodeMatch, ...]


def find(
    name: str,
    pattern: str,
    source: Source = Source(),
    *,
    files: Sequence[str] = (),
    scope: str = "",
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    reporter: Reporter = SILENT,
) -> Matches:
    """Return where a pattern matches in a release, with no patch applied.

    Args:
        name: The vendor or, if it has no folder, the package.
        pattern: Python code with placeholders, as in an edit's `match`.
        source: The release to search. The default is the vendor's default release.
        files: The paths or globs of the files to search. By default, all Python files.
        scope: Search only this class or function, as an edit's `scope` does.
        specs: The folder that holds the vendor folders.
        package: The package, if there is no such vendor and its name differs from `name`.
        reporter: Receives progress, and a warning for each file that cannot be searched.

    Raises:
        PatchError: Nothing matches. Its `kind` is `no_match`, `no_such_scope` or `no_such_file`,
            and its `details` show the nearest code.
        SpecError: The pattern or the scope is invalid.
        InputError: The release cannot be found or read.
    """
    with concerning("PATTERN"):
        parsed_pattern = Pattern.parse(pattern)
    with concerning("--scope"):
        parsed_scope = ScopePath.parse(scope)
    globs = [files] if isinstance(files, str) else files
    vendor = find_or_new_vendor(name, specs, package, source).vendor

    with open_release(vendor, source, reporter) as release:
        sources = _python_files(Workspace(release.files), globs)
        finder = _Finder(sources, parsed_pattern, parsed_scope, reporter)
        return Matches(release.files.name, release.version, on_a_deep_stack(finder.run))


def _python_files(workspace: Workspace, globs: Sequence[str]) -> dict[str, bytes]:
    """Return the Python files that the globs match, and any file that is named by its path."""
    for glob in globs:
        workspace.select([glob])  # raises, so that a mistyped glob is not taken for "no match"
    sources = {}
    for path in sorted(workspace.existing(globs or ["**"])):
        if path.endswith((".py", ".pyi")) or path in globs:
            sources[path] = workspace[path]
    if not sources:
        hint = "Patterns match Python code. To search other files, use `wheelmend unpack`."
        raise InputError("there is no Python file to search", where=" or ".join(globs), hint=hint)
    return sources


@dataclass(frozen=True)
class _Finder:
    """One search of some Python files, by path."""

    sources: dict[str, bytes]
    pattern: Pattern
    scope: ScopePath
    reporter: Reporter

    def run(self) -> tuple[CodeMatch, ...]:
        """Return the matches, or raise if there is none."""
        clues = [*self._scope_clues(), *clues_for(self.pattern)]
        paths = self._files_with(clues)
        matches: list[CodeMatch] = []
        with self.reporter.counted_work("Searching files", len(paths)) as advance:
            for path in paths:
                hits = search(self._regions_in(path), [self.pattern])
                matches += sorted(map(_as_code_match, hits), key=lambda match: match.line)
                advance()
        if not matches:
            raise self._no_match()
        return tuple(matches)

    def _scope_clues(self) -> list[Clue]:
        names = [name for name, _ in self.scope.steps if name.isascii() and "*" not in name]
        return [Clue.of_definition(name) for name in names]

    def _files_with(self, clues: Sequence[Clue]) -> list[str]:
        paths = list(self.sources)
        for clue in clues:
            paths = [path for path in paths if clue.is_in(self.sources[path])]
        return paths

    def _regions_in(self, path: str) -> list[Region]:
        """Return the scopes to search in one file. Warn if it cannot be searched."""
        try:
            return self._parse([path])
        except PatchError as error:
            if error.kind is not ErrorKind.NO_SUCH_SCOPE:
                self.reporter.warn(f"{path} is not searched: {error.what}. {error.hint}")
            return []

    def _parse(self, paths: Sequence[str]) -> list[Region]:
        # A workspace keeps its trees, and those of a whole release would fill the memory.
        return find_regions(Workspace(self.sources), paths, [self.scope.text])

    def _no_match(self) -> PatchError:
        """Return the error that shows the nearest code. Raise if no file has the scope."""
        with_scope = self._files_with(self._scope_clues())
        if with_scope:
            ranked = self._ranked(with_scope, clues_for(self.pattern))
        else:
            ranked = self._ranked(list(self.sources), self._scope_clues())
        valid = (path for path in ranked if _is_python(self.sources[path]))
        likeliest = list(islice(valid, _FILES_FOR_NEAREST_CODE)) or ranked[:1]
        error = no_match_error([self.pattern], self._parse(likeliest))
        advice = error.hint.removesuffix(UPSTREAM_CHANGED).strip()
        error.hint = advice or "Write `$X` for any expression, and `$$$` for any run of items."
        return error

    def _ranked(self, paths: Sequence[str], clues: Sequence[Clue]) -> list[str]:
        """Return the files, those with most clues first. A rare clue counts for more."""
        scores = Counter[str]()
        for clue in clues:
            having = [path for path in paths if clue.is_in(self.sources[path])]
            if not having:
                word = _similar_word(clue.word, [self.sources[path] for path in paths])
                having = [path for path in paths if word in self.sources[path]]
            for path in having:
                scores[path] += len(paths) // len(having)
        return sorted(paths, key=scores.__getitem__, reverse=True)


def _is_python(source: bytes) -> bool:
    try:
        parse_with_ast(source)
    except SyntaxError:
        return False
    return True


def _similar_word(word: bytes, sources: Iterable[bytes]) -> bytes:
    """Return the most similar word in the sources that starts alike, or else `word`."""
    alike = re.compile(word[:2] + rb"\w*")
    known = {found.decode() for source in sources for found in alike.findall(source)}
    closest = get_close_matches(word.decode(), known, n=1)
    return closest[0].encode() if closest else word


def _as_code_match(hit: Hit) -> CodeMatch:
    places = hit.match.places
    line, lines = hit.region.document.lines_of(places[0].node, places[-1].node)
    return CodeMatch(hit.region.path, line, qualified_name(hit.match.place), "\n".join(lines))
