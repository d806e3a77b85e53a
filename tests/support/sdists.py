"""Small sdists for tests."""

import io
import tarfile
import zipfile
from pathlib import Path


def make_sdist(folder, files, name="acme", version="1.0", *, suffix=".tar.gz", executable=()):
    """Write an sdist of `files` (path: text or bytes) into `folder`, and return its path.

    `files` may replace PKG-INFO, or leave it out with None.
    """
    top = f"{name}-{version}"
    files = {"PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", **files}
    members = [
        (f"{top}/{path}", text.encode() if isinstance(text, str) else text, path in executable)
        for path, text in files.items()
        if text is not None
    ]
    Path(folder).mkdir(parents=True, exist_ok=True)
    target = Path(folder, top + suffix)
    if suffix == ".zip":
        with zipfile.ZipFile(target, "w") as archive:
            for path, content, is_executable in members:
                info = zipfile.ZipInfo(path)
                info.external_attr = (0o100755 if is_executable else 0o100644) << 16
                archive.writestr(info, content, zipfile.ZIP_DEFLATED)
        return target
    with tarfile.open(target, f"w:{suffix.removeprefix('.tar').lstrip('.')}") as archive:
        for path, content, is_executable in members:
            info = tarfile.TarInfo(path)
            info.size, info.mode = len(content), 0o755 if is_executable else 0o644
            archive.addfile(info, io.BytesIO(content))
    return target
