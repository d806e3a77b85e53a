"""`list`: describes the vendors, their patches, and the wheels that can be built from an index."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.sources.artifact import Artifact, best_for, of_version, parse_artifact
from wheelmend.sources.target import THIS_HOST, Target
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import backport_versions, is_on_an_index

_OLDEST_HOST = 10  # wheelmend itself needs Python 3.10


@dataclass(frozen=True)
class MatrixEntry:
    """The options of one `build` in a CI matrix. An option that is not needed is empty."""

    vendor: str
    version: str
    platform: str = ""
    python_version: str = ""

    @property
    def name(self) -> str:
        """A name for this build that is safe to use for a file or a CI artifact."""
        python = f"py{self.python_version}" if self.python_version else ""
        name = "-".join(filter(None, [self.vendor, self.version, python, self.platform]))
        return re.sub(r"[^\w.+-]", "_", name)


def jobs(vendor: Vendor) -> list[MatrixEntry]:
    """Return a build for the default version, and one for each pinned wheel that a patch covers.

    No index is asked. A release that is pinned only for a backport is not built.
    """
    if not is_on_an_index(vendor):
        return []
    named = (parse_artifact(vendor.package, name) for name in sorted(vendor.pins))
    pinned = list(filter(None, named))
    entries = []
    for version in _versions_to_build(vendor, pinned):
        release = [file for file in pinned if file.version == version]
        for target in _targets(release) or [THIS_HOST]:
            entry = MatrixEntry(
                vendor=vendor.name,
                version=str(version),
                platform=target.platform or "",
                python_version=target.python_version or "",
            )
            entries.append(entry)
    return entries


def _versions_to_build(vendor: Vendor, pinned: Sequence[Artifact]) -> list[Version]:
    """Return the default version, and each version with a pinned wheel that a patch covers."""
    with_wheels = {file.version for file in pinned if file.is_wheel}
    versions = set()
    for version in with_wheels - set(backport_versions(vendor)):
        if any(patch.covers(version) for patch in vendor.patches):
            versions.add(version)
    if vendor.settings.default_version:
        default = Version(vendor.settings.default_version)
        files = of_version(vendor.package, default, pinned)  # They may have a local part.
        versions.add(files[0].version if files else default)
    return sorted(versions)


def _targets(release: Sequence[Artifact]) -> list[Target]:
    """Return one target for each wheel of the release that some target would pick."""
    several_pythons = len({tag.interpreter for file in release for tag in file.tags}) > 1
    targets = []
    for wheel in release:
        for target in _targets_for(wheel, several_pythons=several_pythons):
            if best_for(target, release) is wheel:
                targets.append(target)
                break
    return targets


def _targets_for(wheel: Artifact, *, several_pythons: bool) -> Iterator[Target]:
    """Yield a target for each of the wheel's tags.

    It names a Python only if the host's might not install the wheel, or might prefer another.
    """
    for tag in sorted(wheel.tags, key=str):
        minor = re.fullmatch(r"(?:cp|py)3(\d+)", tag.interpreter)
        python = None
        if minor and (several_pythons or tag.abi != "abi3" or int(minor[1]) > _OLDEST_HOST):
            free_threaded = "t" if tag.abi.endswith("t") else ""
            python = f"3.{minor[1]}{free_threaded}"
        try:
            yield Target(python, None if tag.platform == "any" else tag.platform)
        except InputError:  # a platform that --platform cannot name
            continue


def as_json(vendors: Sequence[Vendor]) -> dict[str, Any]:
    """Return the output of `list --json`.

    `matrix` is for GitHub Actions. `on_index` names the vendors that `survey` can reach.
    """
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
        "audit": vendor.settings.audit is not None,
        "patches": [_patch_as_json(vendor, patch) for patch in vendor.patches],
    }


def _patch_as_json(vendor: Vendor, patch: Patch) -> dict[str, Any]:
    keys = ("summary", "versions", "local", "upstream", "status")
    about = {key: getattr(patch.about, key) for key in keys}
    return {"id": patch.id, **about, "check": vendor.check_file(patch.id)}
