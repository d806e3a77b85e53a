"""`list`: the vendors, their patches, and the wheels that can be built from an index."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.sources.artifact import Artifact, best_for, of_version, parse_artifact
from wheelmend.sources.target import Target
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors.ranges import backport_versions, is_on_an_index

_OLDEST_HOST = 10  # wheelmend itself needs Python 3.10


@dataclass(frozen=True)
class Job:
    """The options of one `build`. One that is not needed is empty."""

    vendor: str
    version: str
    platform: str = ""
    python_version: str = ""

    @property
    def name(self) -> str:
        """Fit for a file or an artifact."""
        python = self.python_version and f"py{self.python_version}"
        name = "-".join(filter(None, [self.vendor, self.version, python, self.platform]))
        return re.sub(r"[^\w.+-]", "_", name)


def jobs(vendor: Vendor) -> list[Job]:
    """A build for the default version, and for each pinned wheel that some patch covers.

    No index is asked. A release that is pinned for a backport's sake is not built.
    """
    if not is_on_an_index(vendor):
        return []
    named = (parse_artifact(vendor.package, name) for name in sorted(vendor.pins))
    pinned = list(filter(None, named))
    return [
        Job(vendor.name, str(version), target.platform or "", target.python_version or "")
        for version in _versions_to_build(vendor, pinned)
        for target in _targets([file for file in pinned if file.version == version]) or [Target()]
    ]


def _versions_to_build(vendor: Vendor, pinned: Sequence[Artifact]) -> list[Version]:
    versions = {file.version for file in pinned if file.is_wheel} - set(backport_versions(vendor))
    versions = {each for each in versions if any(patch.covers(each) for patch in vendor.patches)}
    if vendor.settings.default_version:
        default = Version(vendor.settings.default_version)
        files = of_version(vendor.package, default, pinned)  # They may have a local part.
        versions.add(files[0].version if files else default)
    return sorted(versions)


def _targets(release: Sequence[Artifact]) -> list[Target]:
    """For each wheel that some options pick, those options."""
    has_rivals = len({tag.interpreter for file in release for tag in file.tags}) > 1
    targets = []
    for wheel in release:
        picking = [t for t in _suited_to(wheel, has_rivals) if best_for(t, release) is wheel]
        targets += picking[:1]
    return targets


def _suited_to(wheel: Artifact, has_rivals: bool) -> Iterator[Target]:
    """A Python is named only if the host's might not do, or might prefer another wheel."""
    for tag in sorted(wheel.tags, key=str):
        minor = re.fullmatch(r"(?:cp|py)3(\d+)", tag.interpreter)
        python = None
        if minor and (has_rivals or tag.abi != "abi3" or int(minor[1]) > _OLDEST_HOST):
            python = f"3.{minor[1]}{'t' * tag.abi.endswith('t')}"
        try:
            yield Target(python, None if tag.platform == "any" else tag.platform)
        except InputError:  # a platform that --platform cannot name
            continue


def as_json(vendors: Sequence[Vendor]) -> dict[str, Any]:
    """`matrix` is in the form that GitHub Actions takes; `on_index` is what `survey` can reach."""
    every_job = [job for vendor in vendors for job in jobs(vendor)]
    return {
        "vendors": [_vendor_as_json(vendor) for vendor in vendors],
        "matrix": {"include": [{"name": job.name, **asdict(job)} for job in every_job]},
        "on_index": [vendor.name for vendor in vendors if is_on_an_index(vendor)],
    }


def _vendor_as_json(vendor: Vendor) -> dict[str, Any]:
    return {
        "name": vendor.name,
        "package": vendor.package,
        "default_version": vendor.settings.default_version,
        "source_hint": vendor.settings.source_hint,
        "pins": vendor.pins,
        "patches": [_patch_as_json(vendor, patch) for patch in vendor.patches],
    }


def _patch_as_json(vendor: Vendor, patch: Patch) -> dict[str, Any]:
    keys = ("summary", "versions", "local", "upstream", "status")
    about = {key: getattr(patch.about, key) for key in keys}
    return {"id": patch.id, **about, "check": vendor.check_file(patch.id)}
