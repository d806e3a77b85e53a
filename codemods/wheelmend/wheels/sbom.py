"""A CycloneDX SBOM (PEP 770) whose pedigree names upstream's wheel and the applied patches."""

from urllib.parse import quote

from wheelmend.planner.result import Outcome
from wheelmend.wheels.provenance import MendRecord, PatchEntry, render_json


def render_sbom(record: MendRecord) -> bytes:
    """Return the SBOM. It has no timestamp or serial number, so that builds are identical."""
    ancestor = {
        **_component(record.name, record.upstream.version),
        "hashes": [{"alg": "SHA-256", "content": record.upstream.sha256}],
    }
    patches = [_patch(patch) for patch in record.patches if patch.outcome == Outcome.APPLIED]
    return render_json(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {
                "tools": {"components": [{"type": "application", "name": "wheelmend"}]},
                "component": {
                    **_component(record.name, record.version),
                    "pedigree": {"ancestors": [ancestor], "patches": patches},
                },
            },
        }
    )


def _component(name: str, version: str) -> dict[str, object]:
    purl = f"pkg:pypi/{name}@{quote(version, safe='')}"
    return {"type": "library", "name": name, "version": version, "purl": purl}


def _patch(patch: PatchEntry) -> dict[str, object]:
    defect: dict[str, object] = {"type": "defect", "id": patch.id, "description": patch.summary}
    if patch.upstream:
        defect["references"] = [patch.upstream]
    return {
        "type": "backport" if patch.status == "backport" else "unofficial",
        "resolves": [defect],
    }
