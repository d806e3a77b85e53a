"""Reads `released/`: what the manuals of two releases show, and files that their code wrote.

Those are promises to users. Never regenerate them to make a test pass.
"""

import json
import zipfile
from pathlib import Path

from tests.support.installs import write_files
from tests.support.wheels import make_wheel


def released(name):
    return json.loads((Path(__file__).parent / "released" / f"{name}.json").read_text())


def zip_wheel(folder, wheel):
    """Write a stored wheel. It is not compressed, so its hash is the same on every machine."""
    return make_wheel(
        folder,
        wheel["files"],
        version=wheel["version"],
        executable=wheel["executable"],
        compression=zipfile.ZIP_STORED,
    )


def restore(project, commit):
    """Write a release's vendor folder `acme`, and publish the wheels that it patches."""
    write_files(project.root / "vendor_specs/acme", released(f"{commit}/vendor"))
    for wheel in released(f"{commit}/upstream").values():
        project.server.add(zip_wheel(project.root / "upstream", wheel))


def assert_includes(current, promised):
    """Compare two JSON values, allowing new keys."""
    if isinstance(promised, dict):
        for key, value in promised.items():
            assert_includes(current[key], value)
    elif isinstance(promised, list):
        for current_item, promised_item in zip(current, promised, strict=True):
            assert_includes(current_item, promised_item)
    else:
        assert current == promised
