"""Small projects to build, as folders and as git repositories."""

import subprocess
from pathlib import Path

PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""

# Needs no packages. Like real ones, it leaves files behind, asks git for the version, and stamps
# and orders the wheel differently each time. Its `setup.py` runs first, and may set FILES.
BACKEND = """\
import os, pathlib, random, subprocess, zipfile

def build_wheel(out, config_settings=None, metadata_directory=None):
    described = subprocess.run(["git", "describe", "--tags", "--dirty"], capture_output=True)
    version = described.stdout.decode().strip().lstrip("v").replace("-", "+", 1) or "1.0"
    state = {"SETTINGS": config_settings, "VERSION": version, "TAG": "py3-none-any", "FILES": {}}
    exec(pathlib.Path("setup.py").read_text(), state)
    pathlib.Path("litter").touch()
    stem = "acme-" + state["VERSION"].replace("-", ".")
    files = {str(p): p.read_bytes() for p in pathlib.Path("acme").rglob("*") if p.is_file()}
    files.update(state["FILES"])
    files[f"{stem}.dist-info/METADATA"] = f"Name: acme\\nVersion: {stem[5:]}\\n"
    files[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\\nTag: {state['TAG']}\\n"
    files[f"{stem}.dist-info/RECORD"] = ""
    name = f"{stem}-{state['TAG']}.whl"
    with zipfile.ZipFile(os.path.join(out, name), "w") as wheel:
        for path in random.sample(sorted(files), len(files)):
            info = zipfile.ZipInfo(path, (random.randint(1990, 2030), 1, 1, 0, 0, 0))
            wheel.writestr(info, files[path])
    return name
"""

PROJECT = {
    "pyproject.toml": PYPROJECT,
    "backend.py": BACKEND,
    "setup.py": "",
    "acme/__init__.py": "",
    "acme/core.py": "LIMIT = 1\n",
}


def write_files(folder, files):
    for path, text in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_text(text)
    return Path(folder)


def git(folder, *arguments):
    settings = ["user.name=test", "user.email=test@example.org", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    command = ["git", "-C", folder, *options, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files, *, tag=None):
    """Commit these files and all else in `folder`, which becomes a repository if it is none."""
    write_files(folder, files)
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--no-gpg-sign", "--message=A change")
    if tag:
        git(folder, "tag", tag)
    return Path(folder)


def snapshot(folder):
    """Each file's contents, to show that nothing was touched."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
