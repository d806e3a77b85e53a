"""A vendor's image that holds the broken vllm-kunlun, made from this machine's Python."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from uv import find_uv_bin

from tests.support.installs import write_files

ROOT = Path(__file__).parents[2]
CONTEXT = ("Dockerfile", ".dockerignore", "pyproject.toml", "README.md", "LICENSE")
PYTHON_HOME = Path(sys.base_prefix).resolve()

# The folder of wheels stands in for an index, so that the builds need no network.
BASE = f"""\
FROM scratch
COPY root /
ENV PATH=/opt/venv/bin:/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_CONSTRAINT=/pins.txt
RUN chmod 1777 /tmp && echo 'pip>=1' > /pins.txt \\
 && {PYTHON_HOME}/bin/python3.{sys.version_info.minor} -m venv /opt/venv \\
 && pip install --no-deps vllm-kunlun
WORKDIR /workspace
"""


def copy_system(root):
    """This Python, a shell and a few programs, with the libraries that they load."""
    library = Path(sysconfig.get_path("stdlib")).resolve()
    unneeded = shutil.ignore_patterns("site-packages", "test", "config-*", "__pycache__", "idlelib")
    shutil.copytree(library, f"{root}{library}", ignore=unneeded)
    python = PYTHON_HOME / f"bin/python3.{sys.version_info.minor}"
    files = {
        f"/bin/{name}": shutil.which(name)
        for name in ("sh", "chmod", "cp", "ls", "mkdir", "rm", "sed")
    }
    files |= {str(python): python, "/bin/uv": find_uv_bin()}
    programs = [*files.values(), *library.glob("lib-dynload/*.so")]
    loaded = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    files |= {path: path for path in re.findall(r"(/\S+) \(0x", loaded)}
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
        libc = next(Path(path) for path in files if path.endswith("/libc.so.6"))
        files[str(libc.with_name(name))] = libc.with_name(name)  # What manylinux wheels expect.
    for target, source in files.items():
        Path(root + target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root + target)
    Path(root, "tmp").mkdir(exist_ok=True)


def copy_context(folder):
    folder.mkdir()
    write_files(folder, {".ci/requirements.txt": (ROOT / ".ci/requirements.txt").read_bytes()})
    for name in CONTEXT:
        shutil.copy(ROOT / name, folder)
    for name in ("codemods", "vendor_specs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
    return folder


def write_base(folder):
    """Write the image's build context into `folder`/base."""
    copy_system(str(folder / "base/root"))
    wheels = folder / "base/root/wheels"
    download = [sys.executable, "-m", "pip", "download", "--quiet", "-d", wheels]
    subprocess.run([*download, copy_context(folder / "project"), "setuptools"], check=True)
    subprocess.run([*download, "--no-deps", "vllm-kunlun==0.11.1"], check=True)
    (folder / "base/Dockerfile").write_text(BASE)
