"""Small wheels for tests, made with the standard library alone."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from pathlib import Path


def make_wheel(
    folder,
    files,
    name="acme",
    version="1.0",
    *,
    tag="py3-none-any",
    build=None,
    requires=(),
    entry_points=None,
    executable=(),
    dist_info=None,
    record=None,
    compression=zipfile.ZIP_DEFLATED,
):
    """Write a wheel of `files` (path: text or bytes) into `folder`, and return its path.

    `files` may replace METADATA or WHEEL, or leave one out with None; a path that ends in a slash
    is a directory entry. `record` is a function that rewrites the list of RECORD's rows.
    """
    stem = f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"
    dist_info = dist_info or f"{stem}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    wheel = ["Wheel-Version: 1.0", "Generator: tests", "Root-Is-Purelib: true", f"Tag: {tag}"]
    wheel += [f"Build: {build}"] if build else []
    defaults = {
        f"{dist_info}/METADATA": "\n".join([*metadata, ""]),
        f"{dist_info}/WHEEL": "\n".join([*wheel, ""]),
        f"{dist_info}/entry_points.txt": entry_points,
    }
    members = {
        path: content.encode() if isinstance(content, str) else content
        for path, content in {**files, **defaults, **files}.items()
        if content is not None
    }
    rows = [record_row(path, data) for path, data in members.items() if not path.endswith("/")]
    rows.append([f"{dist_info}/RECORD", "", ""])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(record(rows) if record else rows)
    members.setdefault(f"{dist_info}/RECORD", text.getvalue().encode())

    Path(folder).mkdir(parents=True, exist_ok=True)
    target = Path(folder, "-".join(filter(None, [stem, build, tag])) + ".whl")
    with zipfile.ZipFile(target, "w") as archive:
        for path, data in members.items():
            info = zipfile.ZipInfo(path, (2024, 1, 1, 0, 0, 0))
            mode = 0o40755 if path.endswith("/") else 0o100755 if path in executable else 0o100644
            info.external_attr = mode << 16
            archive.writestr(info, data, compression)
    return target


def record_row(path, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return [path, f"sha256={digest}", str(len(data))]


def wheel_files(path):
    """Every file in a wheel, as path: bytes."""
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def sha256_of(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
