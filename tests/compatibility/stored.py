"""Reads `released/`, which holds what a release offered and wrote.

Those files are promises to users. Never regenerate them to make a test pass.
"""

import json
import zipfile
from pathlib import Path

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
