"""Installed distributions for tests, and what comes back out of them."""

import os
import subprocess
import sys
import zipfile

from tests.support.wheels import make_wheel, wheel_files

SITE = "usr/local/lib/python3.10/site-packages"
FILES = {"acme/__init__.py": "", "acme/core.py": "LIMIT = 1\n"}


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def unzip_into(site, files=FILES, **options):
    """Install a made-up wheel that has no `.data` folder, without waiting for an installer."""
    wheel = make_wheel(site, files, **options)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    wheel.unlink()
    return site


def install(tool, *arguments):
    """Run the real `pip install` or `uv pip install`, with no index."""
    command = {
        "pip": ["pip", "--isolated", "install", "--no-cache-dir", "--ignore-installed"],
        "uv": ["uv", "pip", "install", "--no-config", "--no-cache", "--python", sys.executable],
    }[tool]
    settings = {key: value for key, value in os.environ.items() if not key.startswith("UV_")}
    arguments = [*command, "--quiet", "--no-index", "--no-deps", *map(str, arguments)]
    subprocess.run([sys.executable, "-m", *arguments], env=settings, check=True)


def contents(wheel):
    """A wheel's files but for RECORD, whose order is free."""
    return {path: data for path, data in wheel_files(wheel).items() if not path.endswith("/RECORD")}


def code_in(wheel):
    return {path: data.decode() for path, data in contents(wheel).items() if "-info/" not in path}


def files_below(folder):
    """Every file's bytes and mode, by relative path."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): (p.read_bytes(), p.stat().st_mode) for p in paths}
