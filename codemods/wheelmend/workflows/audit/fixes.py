"""`audit --fix`: writes a patch for each cause that has one certain remedy."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from wheelmend.auditing.finding import Finding
from wheelmend.capturing.patch_text import patch_text
from wheelmend.errors import WheelmendError
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.audit.result import by_cause, difference
from wheelmend.workflows.vendors.new import VendorFolder


def write_fixes(
    home: VendorFolder,
    version: Version,
    findings: Sequence[Finding],
    *,
    default_version: Version | None,
    plan_with: Callable[[Vendor], object],
    audit_with: Callable[[Vendor], Sequence[Finding]],
    reporter: Reporter,
) -> tuple[Vendor, tuple[Path, ...]]:
    """Write the patches that apply and remove their findings. Return the new vendor and the paths.

    Args:
        home: The vendor, and the folder to write to.
        version: The audited release.
        findings: The findings that remain with the vendor's patches.
        default_version: The default release of a vendor folder that is created for the patches.
        plan_with: Plans a vendor's patches on the release, and raises if one fails.
        audit_with: Returns the findings that remain with a vendor's patches.
        reporter: Is told of each patch that is left out.
    """
    patches: dict[str, bytes] = {}
    causes: dict[str, list[Finding]] = {}
    for cause in by_cause(one for one in findings if one.remedy and not one.known):
        name = _free_name(cause[0], taken={*home.vendor.files, *patches})
        text = _patch_for(cause, version).encode()
        try:
            plan_with(home.vendor.with_files({**patches, name: text}))
        except WheelmendError:
            reporter.warn(f"No patch for `{cause[0].symbol}`: the edit does not apply cleanly.")
            continue
        patches[name], causes[name] = text, cause
    if patches:
        remaining = audit_with(home.vendor.with_files(patches))
        for name, cause in causes.items():
            objection = _objection(cause, findings, remaining)
            if objection:
                reporter.warn(f"No patch for `{cause[0].symbol}`: {objection}.")
                del patches[name]
    if patches:
        home.write(patches, default_version=default_version)
    return home.vendor.with_files(patches), tuple(home.folder / name for name in patches)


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
    counts = Counter((one.file, tuple(edit.items())) for one in cause for edit in one.remedy)
    edits = []
    for (file, keys), count in counts.items():
        remedy: dict[str, Any] = dict(keys)
        edit = {"op": remedy.pop("op"), "file": file, **remedy}
        if count > 1 and "match" in edit:
            edit["count"] = count
        edits.append(edit)
    return patch_text(about, edits)
