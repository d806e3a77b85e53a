"""Finds what patches break in the rest of their package.

The audit's rules read the edited files, and those that use what changed. Only a finding that the
untouched release does not have counts, so upstream's own defects never stop a build.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import Binding, Scope
from wheelmend.auditing.auditor import find_broken_uses
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.text import numbered
from wheelmend.planner.result import Plan
from wheelmend.planner.series import Series
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import PatchStep

Files = Mapping[str, bytes]

_CHECKED_BY_THE_PLANNER = "undefined-name"
_ALIAS = rb"\b%s\s+as\s+(\w+)|\bclass\s+(\w+)\([^)]*\b%s\b|(?m:^(\w+) = [\w.]*\b%s$)"


def finish_whole(series: Series) -> Plan:
    """Return the plan of `series.finish()`, but fail each patch that breaks other code."""
    plan = series.finish()
    if not plan.changes:
        return plan
    results = {result.id: result for result in plan.patches}
    for step, error in on_a_deep_stack(lambda: list(_Regressions(series).errors())):
        results[step.patch.id] = results[step.patch.id].failing(error)
    if any(result.problems for result in results.values()):
        return Plan(tuple(results.values()), {})
    return plan


class _Regressions:
    def __init__(self, series: Series) -> None:
        self._series = series
        self._old = self._package(series.release.files)
        self._new = self._package(series.files)
        changed = series.changes.keys()
        self._changed = [module for module in self._old.modules.values() if module.path in changed]
        self._paths = {path for path in changed if path in series.files}

    def errors(self) -> Iterator[tuple[PatchStep, PatchError]]:
        """Yield an error for each new finding, with the step since which it is there."""
        audited = self._paths | {path for old in self._changed for path in self._users_of(old)}
        findings = self._added(self._new, audited, audited)
        if not findings:
            return
        # Another file may set the name or the module at run time.
        words = {"sys.modules", "sys.meta_path", *(_last_name(found) for found in findings)}
        read = audited | {module.path for word in words for module in self._new.mentioning(word)}
        findings = self._added(self._new, read, audited)
        steps = [step for step in self._series.steps.values() if step.result.paths]
        culprits = dict.fromkeys(findings, steps[-1])
        for step in reversed(steps[:-1]):
            if not findings:
                break
            earlier = self._added(self._package(step.after), read, audited)
            lasting = {finding.identity for finding in earlier}
            findings = [finding for finding in findings if finding.identity in lasting]
            culprits.update(dict.fromkeys(findings, step))
        for finding, step in culprits.items():
            yield step, self._error(finding, step)

    def _package(self, files: Files) -> Package:
        return Package(self._series.vendor.package, self._series.release.version, files)

    def _added(self, package: Package, read: set[str], audited: set[str]) -> list[Finding]:
        """Return the errors in the audited files that upstream lacks and nobody has accepted."""
        settings = self._series.vendor.settings.audit
        known = settings.known_in(package.version) if settings else []
        findings = [
            finding
            for finding in (*self._findings(package, read), *self._lost_members(package, audited))
            if (finding.file in audited or not finding.file.endswith(".py"))
            and not any(entry.matches(*finding.identity) for entry in known)
        ]
        if not findings:
            return []
        # A defect stays upstream's own when its code moves from one edited file to another.
        edited = self._series.changes.keys()

        def key(finding: Finding) -> tuple[str, str, str]:
            return finding.rule, "" if finding.file in edited else finding.file, finding.symbol

        had = set(map(key, self._findings(self._old, read | edited)))
        return [finding for finding in findings if key(finding) not in had]

    def _findings(self, package: Package, paths: Collection[str]) -> list[Finding]:
        return [
            finding
            for finding in find_broken_uses(package, paths)
            if finding.severity is Severity.ERROR and finding.rule != _CHECKED_BY_THE_PLANNER
        ]

    def _users_of(self, old: Module) -> Iterator[str]:
        """Yield the files that may use what the patches changed in a module, or took from it."""
        new = self._new.modules.get(old.name)
        if not new or not new.scope or not old.scope:
            yield from self._mentioning({old.name.rpartition(".")[2]})
            return
        changed = _changed_names(old.scope, new.scope)
        if changed & {"*", "__all__", "__getattr__"}:  # any name of the module may be affected
            yield from self._mentioning({old.name.rpartition(".")[2]})
        yield from self._mentioning(self._with_aliases(changed))
        new_classes = _classes(new.scope)
        for name, cls in _classes(old.scope).items():
            members = _changed_names(cls, new_classes[name]) if name in new_classes else set()
            if members:
                for path in self._mentioning(self._with_aliases({cls.name})):
                    source = self._new.files[path]
                    if any(word.startswith("__") or word.encode() in source for word in members):
                        yield path

    def _mentioning(self, words: Collection[str]) -> set[str]:
        return {
            module.path
            for word in words
            if word.isidentifier()
            for module in self._new.mentioning(word)
            if module.mentions(word)
        }

    def _with_aliases(self, names: set[str]) -> set[str]:
        """Return these names, with those of their subclasses and the names that stand for them."""
        found, pending = set(names), [name for name in names if name.isidentifier()]
        while pending:
            name = pending.pop()
            alias = re.compile(_ALIAS % ((name.encode(),) * 3))
            for module in self._new.mentioning(name):
                others = {b"".join(groups).decode() for groups in alias.findall(module.source)}
                pending += others - found
                found |= others
        return found

    def _lost_members(self, package: Package, paths: set[str]) -> Iterator[Finding]:
        """Yield each `self.name` whose class has lost that member."""
        for old in self._changed:
            new = package.modules.get(old.name)
            if not (old.scope and new and new.scope):
                continue
            classes = _classes(new.scope)
            for name, cls in _classes(old.scope).items():
                if name not in classes:
                    continue
                for member in _members(cls).keys() - _members(classes[name]).keys():
                    is_override = f"super().{member}".encode() in cls.code
                    family = self._with_aliases({cls.name})
                    if not is_override and not _may_get(member, family, package):
                        yield from _uses_on_self(member, cls.name, family, package, paths)

    def _error(self, finding: Finding, step: PatchStep) -> PatchError:
        error = PatchError(
            f"the patch breaks other code: {finding.message}",
            kind=ErrorKind.BREAKS_PACKAGE,
            path=finding.file,
            line=finding.line,
            details=numbered(self._new.files[finding.file].splitlines(), finding.line - 1, 1),
            hint=f"{finding.instead} Mend that place too. If it works all the same, say so in "
            f'vendor.toml: `[[audit.known]]` with `file = "{finding.file}"`, '
            f'`symbol = "{finding.symbol}"` and a `reason`.'.lstrip(),
        )
        edits = [edit for edit in step.edits if edit.paths]
        in_file = [edit for edit in edits if finding.file in edit.paths]
        suspects = in_file or edits
        return step.patch.locate(error, suspects[0].number if len(suspects) == 1 else None)


def _last_name(finding: Finding) -> str:
    return re.split(r"[.:]", finding.symbol)[-1]


def _classes(scope: Scope) -> dict[str, Scope]:
    """Return the classes of a module that other code can name, by their qualified name."""
    classes = {}
    for inner in scope.definitions():
        if inner.is_class:
            classes |= {inner.qualname: inner, **_classes(inner)}
    return classes


def _members(scope: Scope) -> dict[str, list[str]]:
    """Return how a module or a class binds each name, as far as other code can notice."""
    members = {
        name: [_interface(binding) for binding in bindings if binding.runs or scope.is_class]
        for name, bindings in scope.bindings.items()
    }
    if scope.is_class:
        for node, _ in scope.nodes(deep=True):
            match node:
                case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                    members.setdefault(name, [])
    return members


def _interface(binding: Binding) -> str:
    match binding.node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() if binding.name != "__getattr__":
            parts: list[ast.AST] = [binding.node.args, *binding.node.decorator_list]
        case ast.ClassDef():
            parts = [*binding.node.bases, *binding.node.decorator_list]
        case ast.alias():
            return f"{binding.module}:{binding.imported}"
        case _ if isinstance(binding.value, ast.Constant) and not binding.annotation:
            parts = []
        case _:
            parts = [binding.statement]
    return " ".join(map(ast.dump, parts))


def _changed_names(old: Scope, new: Scope) -> set[str]:
    """Return the names that are gone or bound in another way, and a class's own if it has more."""
    before, after = _members(old), _members(new)
    changed = {name for name in before if before[name] != after.get(name)}
    if old.is_class:  # a new field or method changes what its users and subclasses must pass
        added = [name for name in after.keys() - before.keys() if name in new.bindings]
        changed |= {"__init__" if new.bindings[name][0].annotation else name for name in added}
    return changed


def _may_get(member: str, family: set[str], package: Package) -> bool:
    """Return whether these classes or their bases have a member, or other code may set it."""
    word = member.encode()
    set_from_outside = rb"(?<!\bself)\.%s *=[^=]|[\"']%s[\"']" % (word, word)
    if any(module.matches(set_from_outside) for module in package.mentioning(member)):
        return True
    seen, pending = set(family), list(family)
    while pending:
        name = pending.pop()
        tops = filter(None, (module.scope for module in package.mentioning(f"class {name}")))
        for cls in (cls for top in tops for cls in _classes(top).values() if cls.name == name):
            if _members(cls).keys() & {member, "__getattr__"}:
                return True
            assert isinstance(cls.node, ast.ClassDef)
            bases = {
                word for base in cls.node.bases for word in re.findall(r"\w+", ast.unparse(base))
            }
            pending += bases - seen
            seen |= bases
    return member.startswith("__")


def _uses_on_self(
    member: str, owner: str, family: set[str], package: Package, paths: set[str]
) -> Iterator[Finding]:
    for module in package.mentioning(f"self.{member}"):
        if module.path not in paths or not module.scope:
            continue
        for cls in _classes(module.scope).values():
            for node, _ in cls.nodes(deep=True) if cls.name in family else ():
                match node:
                    case ast.Attribute(ast.Name("self"), name) if name == member:
                        what = f"`{owner}` no longer has `{member}`"
                        symbol = f"{owner}.{member}"
                        yield Finding(
                            "missing-attribute",
                            Severity.ERROR,
                            module.path,
                            node.lineno,
                            symbol,
                            what,
                        )
