"""Keeps an audit's result in the cache, and uses it again while no input has changed.

Each `--patched` run also needs the findings without the patches, which stay the same.
"""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import msgspec
import packaging
from blake3 import blake3

import wheelmend
from wheelmend.analysis.packages import Package
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.run import find_defects
from wheelmend.errors import InputError
from wheelmend.sources.cache import Cache


@dataclass(frozen=True)
class Defects:
    """What one audit found.

    Attributes:
        findings: As `find_defects` returns them.
        unparsed: For the package and then each dependency, why a file does not parse, by path.
    """

    findings: list[Finding]
    unparsed: list[dict[str, str]]


class _Record(msgspec.Struct):
    """A result, the paths that were read in each package, and a hash of those files."""

    defects: Defects
    paths: list[list[str]]
    digest: str


@dataclass(eq=False)
class _WatchedFiles(Mapping[str, bytes]):
    """A package's files. `read` holds each one that has been asked for."""

    files: Mapping[str, bytes]
    read: dict[str, bytes] = field(default_factory=dict)

    def __getitem__(self, path: str) -> bytes:
        if path not in self.read:
            self.read[path] = self.files[path]
        return self.read[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


class AuditCache:
    """Runs `find_defects` with these dependencies and guards, unless the result is known."""

    def __init__(self, dependencies: Sequence[Package], guards: Mapping[str, str]) -> None:
        self._files = [_WatchedFiles(one.files) for one in dependencies]
        self._dependencies = [
            replace(one, files=files) for one, files in zip(dependencies, self._files, strict=True)
        ]
        self._guards = dict(guards)
        self._cache = Cache()

    def defects_in(self, package: Package) -> Defects:
        """Audit a package, or return the stored result if the files behind it are unchanged."""
        files = [_WatchedFiles(package.files), *self._files]
        package = replace(package, files=files[0], unparsed={})
        key = self._key_of(package)
        if stored := self._cache.recall(key):
            record = msgspec.convert(json.loads(stored), _Record)
            if record.digest == _digest_of(files, record.paths):
                return record.defects

        findings = find_defects(package, self._dependencies, self._guards)
        defects = Defects(findings, [dict(one.unparsed) for one in [package, *self._dependencies]])
        paths = [list(one.read) for one in files]
        record = _Record(defects, paths, _digest_of(files, paths))
        with suppress(InputError):  # An audit of local files works without a cache.
            self._cache.remember(key, json.dumps(msgspec.to_builtins(record)).encode())
        return defects

    def _key_of(self, package: Package) -> str:
        """Return a hash of all inputs but the files that are read on demand."""
        facts: list[object] = [_own_code(), sys.version, packaging.__version__, self._guards]
        for one in [package, *self._dependencies]:
            facts += [one.name, str(one.version), _hash(one.build_scripts), sorted(one.files)]
        facts += [_hash(module.source) for module in package.modules.values()]
        return f"audit {_hash(json.dumps(facts).encode())}"


def _digest_of(packages: Sequence[Mapping[str, bytes]], paths: Sequence[Sequence[str]]) -> str:
    """Return one hash of these files in each package."""
    pairs = zip(packages, paths, strict=True)
    return _hash("".join(_hash(files[path]) for files, read in pairs for path in read).encode())


@cache
def _own_code() -> list[str]:
    """Return the hashes of wheelmend's modules, since its rules can change within one version."""
    modules = sorted(Path(wheelmend.__file__).parent.rglob("*.py"))
    return [_hash(path.read_bytes()) for path in modules]


def _hash(content: bytes) -> str:
    return blake3(content).hexdigest()
