"""Runs the shipped fixes against the releases on the package index."""

import json
import subprocess
import sys

from wheelmend.workflows.survey import survey
from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendor

# Every release in question has a wheel for this image, whatever the host is.
IMAGE = ["--python-version", "3.11", "--platform", "linux_x86_64"]


def proven_patches(vendor, *source):
    """The patches that `wheelmend test` proves on a release. Anything less than proof fails."""
    command = [sys.executable, "-m", "wheelmend", "test", vendor, "--specs", str(PACKAGED_SPECS)]
    command += [*source, *IMAGE, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    checks = [patch["check"] for patch in json.loads(done.stdout)["patches"] if patch["check"]]
    assert all(check["verdict"] == "proven" and not check["warnings"] for check in checks), checks
    return {check["id"] for check in checks}


def outcomes(vendor, versions):
    """For each release that some patch covers, the outcomes of the patches that do.

    No release may leave a patch behind.
    """
    found = survey(load_vendor(vendor, PACKAGED_SPECS), versions)
    assert not found.unknown
    for release in found.releases:
        left_behind = [patch for patch, entry in release.entries.items() if entry.left_behind]
        assert not left_behind, f"{release.version} leaves {left_behind} behind"
    return {
        str(release.version): {
            patch: entry.outcome.value for patch, entry in release.entries.items() if entry.in_range
        }
        for release in found.releases
        if any(entry.in_range for entry in release.entries.values())
    }
