"""`audit --fix`: makes a patch for each cause that has one certain remedy, or limits a range."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from packaging.version import Version

from wheelmend.analysis.packages import Package
from wheelmend.auditing.auditor import Auditor
from wheelmend.auditing.finding import Finding, by_cause, difference
from wheelmend.auditing.history import History, MovedName, Releases
from wheelmend.auditing.limits import Fit, Limits, clauses_for
from wheelmend.auditing.program import Program
from wheelmend.auditing.rules.missing_module import MissingModule
from wheelmend.auditing.standard_library import is_standard
from wheelmend.capturing.patch_text import patch_text
from wheelmend.errors import WheelmendError
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor

_SEVERAL_REQUIREMENTS = (
    "The package has several requirements on it, so limit each with a `change_requirement` edit."
)


def patches_for(
    auditor: Auditor, vendor: Vendor, releases_of: Callable[[str], Releases], reporter: Reporter
) -> dict[str, bytes]:
    """Return new patch files, by name, that apply with the vendor's own and remove findings.

    An import is moved only if the older releases show that it gives the same object. If the new
    import fails on some that the package admits, a further patch raises the requirement.
    The reporter is told of each patch that is left out.
    """
    findings = auditor.defects(vendor).findings
    patches: dict[str, bytes] = {}
    causes: dict[str, list[Finding]] = {}
    program = Program(auditor.package, auditor.dependencies)

    def moves_in(cause: Sequence[Finding]) -> Iterator[tuple[History, MovedName]]:
        for moved in _moved_names(cause):
            home = program.file_of(moved.new_module)
            package = home.package if home else auditor.package
            yield History(package, releases_of(package.name)), moved

    for cause in by_cause(found for found in findings if found.remedy and not found.known):
        objections = (history.objection(moved) for history, moved in moves_in(cause))
        if objection := next(filter(None, objections), ""):
            reporter.warn(f"No patch for `{cause[0].symbol}`: {objection}.")
            continue
        word = cause[0].symbol.rpartition(".")[2].strip("_")
        name = _free_name(f"import_{word}", taken={*vendor.files, *patches})
        text = _patch_for(cause, auditor.package.version).encode()
        try:
            auditor.changes_by(vendor.with_files({**patches, name: text}))
        except WheelmendError:
            reporter.warn(f"No patch for `{cause[0].symbol}`: the edit does not apply cleanly.")
            continue
        patches[name], causes[name] = text, cause
    remaining = auditor.defects(vendor.with_files(patches)).findings
    for name, cause in causes.items():
        if objection := _objection(cause, findings, remaining):
            reporter.warn(f"No patch for `{cause[0].symbol}`: {objection}.")
            del patches[name]
    moves = {name: list(moves_in(causes[name])) for name in patches}
    for dependency in auditor.dependencies:
        patches = _with_floor(patches, moves, dependency, auditor, vendor, reporter)
    return patches


def _with_floor(
    patches: dict[str, bytes],
    moves: Mapping[str, Sequence[tuple[History, MovedName]]],
    dependency: Package,
    auditor: Auditor,
    vendor: Vendor,
    reporter: Reporter,
) -> dict[str, bytes]:
    """Return the patches, and one that raises a requirement if they need that."""
    patched = auditor.package_with(auditor.changes_by(vendor))
    limits = Limits.of(patched, dependency.name)
    floors: dict[str, Version] = {}
    for name in patches.keys() & moves.keys():
        for history, moved in moves[name]:
            first = history.first_with_new_home(moved) if history.package is dependency else None
            if first and _is_needed_before(first, history.releases, limits, auditor):
                floors[name] = max(first, floors.get(name, first))
    if not floors:
        return patches
    floor = max(floors.values()).public
    why = f"The mended imports need {dependency.name} {floor} or later."
    if limit := _limit(patched, dependency.name, [f">={floor}"], dependency.version, why):
        return {
            **patches,
            _free_name(f"require_{dependency.name}", {*vendor.files, *patches}): limit,
        }
    reporter.warn(f"No patch {', '.join(sorted(floors))}. {why} {_SEVERAL_REQUIREMENTS}")
    return {name: text for name, text in patches.items() if name not in floors}


def _is_needed_before(first: Version, releases: Releases, limits: Limits, auditor: Auditor) -> bool:
    """Return whether the package admits a release below this one.

    If it has no requirement on that project, it admits the one before if it works with it.
    """
    older = [version for version in releases.versions if version < first]
    if limits.specifiers:
        return any(map(limits.admits, older))
    before = releases.open(older[-1])
    return before is None or not auditor.errors_from(before)


def limit_for(
    package: Package, name: str, fits: Sequence[Fit], vendor: Vendor, reporter: Reporter
) -> dict[str, bytes]:
    """Return the patch file, by name, that keeps out the admitted releases which have errors."""
    good = [fit.version for fit in fits if fit.admitted and not fit.errors and not fit.unread]
    bad = [fit.version for fit in fits if fit.admitted and fit.errors]
    if not bad:
        return {}
    if not good:
        reporter.warn(f"No patch: no admitted release of {name} in this range fits. Widen it.")
        return {}
    why = f"The code fails with {name} {list_some(list(map(str, bad)))}."
    if limit := _limit(package, name, clauses_for(good, bad), max(good), why):
        return {_free_name(f"limit_{name}", set(vendor.files)): limit}
    reporter.warn(f"No patch. {why} {_SEVERAL_REQUIREMENTS}")
    return {}


def _moved_names(cause: Sequence[Finding]) -> list[MovedName]:
    """Return the packages' names whose imports a cause's remedies redirect."""
    moved = []
    for finding in cause:
        for edit in finding.remedy:
            match ast.parse(edit["code"]).body:
                case [ast.ImportFrom(str(module), [ast.alias(name)])] if not is_standard(module):
                    is_module = finding.rule == MissingModule.name
                    old = finding.symbol if is_module else finding.symbol.rpartition(".")[0]
                    moved.append(MovedName(name, old, module))
    return list(dict.fromkeys(moved))


def _limit(
    package: Package, name: str, clauses: Sequence[str], keeping: Version, summary: str
) -> bytes | None:
    """Return the patch that narrows a requirement, or None if one edit cannot do that."""
    edit = Limits.of(package, name).edit(clauses, keeping)
    about = {"summary": summary, "versions": f"=={package.version.public}"}
    return patch_text(about, [dict(edit)]).encode() if edit else None


def _objection(
    cause: Sequence[Finding], before: Sequence[Finding], after: Sequence[Finding]
) -> str:
    """Return why the audit of the patched files speaks against a cause's patch, or ""."""
    gone = {finding.identity for finding in difference(before, after)}
    if not any(finding.identity in gone for finding in cause):
        return "the finding would remain"
    # A new finding about the imported name suggests that only the name is the same.
    imported = {edit["code"].split()[-1] for finding in cause for edit in finding.remedy}
    for added in difference(after, before):
        if added.symbol.partition(".")[0] in imported:
            return f"with it, {added.message}"
    return ""


def _free_name(title: str, taken: set[str]) -> str:
    """Return a file name such as `import_logprob.toml` that no patch has yet."""
    stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", title).lower()
    name, number = f"{stem}.toml", 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}.toml"
    return name


def _patch_for(cause: Sequence[Finding], version: Version) -> str:
    """Return the text of the patch that fixes every finding of one cause."""
    about = {
        "summary": f"The code fails because {cause[0].message}.",
        "versions": f"=={version.public}",
    }
    counts = Counter(
        (finding.file, tuple(edit.items())) for finding in cause for edit in finding.remedy
    )
    edits = []
    for (file, keys), count in counts.items():
        remedy: dict[str, Any] = dict(keys)
        edit = {"op": remedy.pop("op"), "file": file, **remedy}
        if count > 1 and "match" in edit:
            edit["count"] = count
        edits.append(edit)
    return patch_text(about, edits)
