"""`audit --fix`: makes a patch for each cause that has one certain remedy."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from packaging.version import Version

from wheelmend.auditing.auditor import Auditor
from wheelmend.auditing.finding import Finding, by_cause, difference
from wheelmend.capturing.patch_text import patch_text
from wheelmend.errors import WheelmendError
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor


def patches_for(auditor: Auditor, vendor: Vendor, reporter: Reporter) -> dict[str, bytes]:
    """Return new patch files, by name, that apply with the vendor's own and remove findings.

    The reporter is told of each patch that is left out.
    """
    findings = auditor.defects(vendor).findings
    patches: dict[str, bytes] = {}
    causes: dict[str, list[Finding]] = {}
    for cause in by_cause(found for found in findings if found.remedy and not found.known):
        name = _free_name(cause[0], taken={*vendor.files, *patches})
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
    return patches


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


def _free_name(finding: Finding, taken: set[str]) -> str:
    """Return a file name such as `import_logprob.toml` that no patch has yet."""
    word = finding.symbol.rpartition(".")[2].strip("_")
    stem = "import_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", word).lower()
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
