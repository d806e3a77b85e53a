"""Finds what the patch uses of other code, and the new release no longer has.

pyflakes finds a plain name that is gone. This finds imports and attributes.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from wheelmend.analysis.packages import Module
from wheelmend.editing.overlay import Overlay
from wheelmend.formats.imports import ImportedName
from wheelmend.formats.text import PYTHON_SUFFIXES, to_text
from wheelmend.merging.imports import imported_names, imports_in
from wheelmend.merging.source import STRING, SourceText, lines_of
from wheelmend.merging.upgrade import Upgrade, module_at, package_of

_ATTRIBUTE = re.compile(rf"{STRING}|(\b\w+|)\.([A-Za-z_]\w*)", re.DOTALL)
_IMPORT_LINE = re.compile(r"\s*(from|import)\s")
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async )?(?:def|class) (\w+)|(?:self\.)?(\w+)(?: = |: .*[^,\n]$))", re.MULTILINE
)
_OUTLINE = re.compile(r"^(?:(class (\w+)|def )|[ \t]+(?:async )?def (\w+))", re.MULTILINE)
_BASES = re.compile(r"^\s*class \w+\(([^)]*)\)", re.MULTILINE)
# An object from outside the package is likely to have these.
_COMMON_METHODS = {name for kind in (dict, list, set, str, io.TextIOBase) for name in dir(kind)}


class GoneNames:
    """Looks up names in the base, and in the new release with the merged patch.

    Args:
        upgrade: The two releases.
        changes: What the patch made of the base's files.
        merged: What it makes of the new release's.
    """

    def __init__(
        self,
        upgrade: Upgrade,
        changes: Mapping[str, bytes | None],
        merged: Mapping[str, bytes | None],
    ) -> None:
        self._upgrade, self._changes, self._merged = upgrade, changes, merged
        self._package = package_of(Overlay(upgrade.release, merged))
        self._nowhere: dict[str, bool] = {}

    @cached_property
    def _new_owners(self) -> dict[str, str]:
        """The class of each method that the patch adds, if the merge took it to another one."""
        old = _methods_in(self._upgrade.base.get(path) for path in self._changes)
        ours, merged = _methods_in(self._changes.values()), _methods_in(self._merged.values())
        left = {method for _, method in ours - old - merged}
        return {method: cls for cls, method in sorted(merged - ours) if method in left}

    @cached_property
    def _old_sources(self) -> list[bytes]:
        base = self._upgrade.base
        return [base[path] for path in base if path.endswith(PYTHON_SUFFIXES)]

    def uses_in(
        self, path: str, merged: SourceText, base: str, theirs: str
    ) -> Iterator[tuple[int, str]]:
        """Yield the line and the reason for each new use of something that is gone."""
        their_lines = {line.strip() for line in lines_of(theirs)}
        old_lines = {line.strip() for line in lines_of(base)}
        new = {n for n, line in enumerate(merged.lines, 1) if line.strip() not in old_lines}
        ours = {n for n in new if merged.lines[n - 1].strip() not in their_lines}
        yield from self._imports(path, merged, ours)
        lost = _defined_in(base) - _defined_in(merged.text)
        for (owner, name), number in _first_attribute_uses(merged, new).items():
            if owner in ("self", "cls") and name in lost:
                user_defines_it = number in ours or name in _defined_in(theirs)
                if user_defines_it and not self._may_inherit(name, path, merged, base):
                    yield number, f"one side uses `{owner}.{name}`, and the other removed it"
            elif owner == "self" and number in ours and name in self._new_owners:
                cls = self._new_owners[name]
                is_own = name in _defined_in(merged.text)
                if not is_own and not re.search(
                    rf"(?m)^\s*class (\w+\([^)]*)?\b{cls}\b", merged.code
                ):
                    yield number, f"the patch uses `self.{name}`, which has moved to `{cls}`"
            elif number in ours and name not in theirs and self._is_nowhere(name):
                yield number, f"the patch uses `{name}`, which upstream removed"

    def _imports(self, path: str, merged: SourceText, ours: set[int]) -> Iterator[tuple[int, str]]:
        module = module_at(path, self._package)
        for node in imports_in(merged):
            for alias, name in zip(node.names, imported_names([node], module), strict=True):
                if {alias.lineno, node.lineno} & ours and (gone := self._gone_import(name)):
                    yield alias.lineno, f"the patch imports `{gone}`, which upstream removed"

    def mixed_imports(
        self, path: str, merged: SourceText, written: set[ImportedName], *, trusts_others: bool
    ) -> Iterator[tuple[int, str]]:
        """Yield the line and the reason for each import that neither side wrote, and may fail.

        `written` holds the sides' imports. A module of this package shows whether it has the name.
        For a module of another package that cannot be known, and `trusts_others` decides.
        """
        names = {one.name for one in written}
        at, modules = module_at(path, self._package), self._package.modules
        for node in imports_in(merged):
            spellings = zip(imported_names([node]), imported_names([node], at), strict=True)
            for spelled, (home, name, _alias) in spellings:
                if spelled in written or name not in names or f"{home}.{name}" in modules:
                    continue
                if not (_may_have(modules[home], name) if home in modules else trusts_others):
                    what = f"one side adds `{name}` to an import, and the other changes its module"
                    yield node.lineno, f"{what}: `{home}` may not have that name"

    def _gone_import(self, imported: ImportedName) -> str:
        """Return the dotted name of what an import needs, if only the base has it."""
        old, new = self._upgrade.old_package.modules, self._package.modules
        dotted = f"{imported.module}.{imported.name}" if imported.module else imported.name
        if dotted in new:
            return ""
        if imported.module in old and imported.module not in new:
            return str(imported.module)
        if imported.module not in old:
            return dotted if dotted in old else ""
        was_there = dotted in old or old[imported.module].mentions(imported.name)
        if not was_there or _may_have(new[imported.module], imported.name):
            return ""
        return dotted if dotted in old or _may_have(old[imported.module], imported.name) else ""

    def _may_inherit(self, name: str, path: str, merged: SourceText, base: str) -> bool:
        """Return whether an attribute that a file no longer defines may come from another."""
        bases = re.findall(r"\w+", " ".join(_BASES.findall(merged.text)))
        if not bases or name in _COMMON_METHODS or f"super().{name}" in base:
            return bool(bases)
        for other, content in self._upgrade.sources.items():
            if other != path and _defines(content, name):
                is_base = any(f"class {one}".encode() in content for one in bases)
                if is_base or not _defines(self._upgrade.base.get(other, b""), name):
                    return True
        return False

    def _is_nowhere(self, name: str) -> bool:
        """Return whether the base defined an attribute that the new release does not mention."""
        if name in _COMMON_METHODS:
            return False
        if name not in self._nowhere:
            self._nowhere[name] = (
                not any(_defines(content or b"", name) for content in self._merged.values())
                and not any(_lines_with(name, one) for one in self._upgrade.sources.values())
                and any(_defines(content, name) for content in self._old_sources)
            )
        return self._nowhere[name]


def _methods_in(files: Iterable[bytes | None]) -> set[tuple[str, str]]:
    """Return the class and the name of each method of a top-level class."""
    methods = set()
    for content in files:
        cls = ""
        for top_level, name, method in _OUTLINE.findall(to_text(content or b"")):
            cls = name if top_level else cls
            if cls and method:
                methods.add((cls, method))
    return methods


def _first_attribute_uses(source: SourceText, lines: set[int]) -> dict[tuple[str, str], int]:
    """Return the first of these lines that holds each `owner.name`, outside strings."""
    uses: dict[tuple[str, str], int] = {}
    number, position = 1, 0
    for use in _ATTRIBUTE.finditer(source.code):
        number += source.code.count("\n", position, use.start())
        position = use.start()
        if use[2] and number in lines and not _IMPORT_LINE.match(source.lines[number - 1]):
            uses.setdefault((use[1], use[2]), number)
    return uses


def _may_have(module: Module, name: str) -> bool:
    """Return whether a module binds a name, or that cannot be known."""
    if re.search(rf"(?m)^(def |class )?{re.escape(name)}\b", _lines_with(name, module.source)):
        return True
    if module.matches(rb"import \*|def __getattr__|globals\(\)|sys\.modules") or not module.scope:
        return True
    return name == "*" or name in module.scope.bindings


def _defined_in(text: str) -> set[str]:
    """Return the names of the functions, classes, fields and attributes of `self` in some code."""
    return {"".join(names) for names in _DEFINITION.findall(text)}


def _defines(content: bytes, name: str) -> bool:
    return name in _defined_in(_lines_with(name, content))


def _lines_with(word: str, content: bytes) -> str:
    """Return the lines of a file that hold a whole word."""
    wanted = word.encode()
    if wanted not in content:
        return ""
    lines = to_text(b"\n".join(line for line in content.split(b"\n") if wanted in line))
    return lines if re.search(rf"\b{re.escape(word)}\b", lines) else ""
