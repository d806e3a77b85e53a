"""Real podman, on storage of its own."""

import io
import json
import subprocess
import tarfile


def isolated_podman(monkeypatch, folder):
    roots = {key: json.dumps(str(folder / key)) for key in ("graphroot", "runroot")}
    lines = ["[storage]", 'driver = "vfs"', *(f"{key} = {path}" for key, path in roots.items())]
    (folder / "storage.conf").write_text("\n".join(lines))
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
    monkeypatch.setenv("WHEELMEND_ENGINE", "podman")


def podman(*arguments, stdin=b""):
    command = ["podman", *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def make_image(name, root, *instructions, owner=(0, 0)):
    """An image that holds a folder's files and nothing else: no shell, no Python."""

    def owned(entry):
        (entry.uid, entry.gid), entry.uname, entry.gname = owner, "", ""
        return entry

    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.add(root, ".", filter=owned)
    changes = [f"--change={instruction}" for instruction in instructions]
    podman("import", "--quiet", *changes, "-", name, stdin=stream.getvalue())
