"""Installs the wheels for every user of an image, with whichever installer the image has."""

from __future__ import annotations

import importlib.util
import os
import pwd
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Iterator

from wheelmend.workflows.verify.script.before import site_folders
from wheelmend.workflows.verify.script.expected import UV_WITHOUT_CACHE, ExpectedInstall, Problem
from wheelmend.workflows.verify.script.lookup import installed_copies, search_path

# The image's settings for these would reject the wheel, or send it to one user's home.
IGNORED_VARIABLES = (
    *("PIP_CONSTRAINT", "PIP_REQUIREMENT", "PIP_REQUIRE_HASHES", "PIP_USER"),
    *("UV_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES"),
)


def install(wheel: ExpectedInstall) -> Iterator[Problem]:
    """Install the wheel in place of the current copy, and yield a problem if that fails."""
    folders = {info.parent for info, _ in installed_copies(wheel.name, search_path())}
    own_site = Path(site.getusersitepackages()).resolve()
    # A package that only this user has is replaced where it is. Nobody else can import it.
    is_personal = folders == {own_site}
    for folder in sorted(folders if is_personal else site_folders()):
        if not may_write(folder):
            yield needs_root(folder)
            return

    command = install_command(is_personal=is_personal)
    if command is None:
        hint = "Add one of them to the image first."
        yield Problem("no_installer", sys.executable, "there is neither pip nor uv", hint)
        return
    variables = {name: value for name, value in os.environ.items() if name not in IGNORED_VARIABLES}
    variables.update(PIP_CONFIG_FILE=os.devnull, PIP_BREAK_SYSTEM_PACKAGES="1", PYTHONUTF8="1")
    if subprocess.run([*command, str(wheel.path.absolute())], env=variables).returncode:
        hint = "Its message is above. If the wheel is for another platform, leave it out."
        yield Problem("install_failed", str(wheel.path), "the installer failed", hint)
        return

    for info, version in installed_copies(wheel.name, user_sites()):
        if not (is_personal and info.parent.resolve() == own_site):
            what = f"one user has {wheel.name} {version} here, and would import that"
            yield Problem("shadowed", str(info), what, "Uninstall it as that user first.")


def may_write(folder: Path) -> bool:
    """Return whether this user may write into a folder, which may not exist yet."""
    nearest = next(path for path in [folder, *folder.parents] if path.exists())
    return os.access(nearest, os.W_OK)


def needs_root(path: Path) -> Problem:
    """Return the problem that this user may not write to a path."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        user = f"{os.getuid()}:{os.getgid()}"
    hint = f"Install as root. The Dockerfile does with `--build-arg BASE_USER={user}`."
    return Problem("not_writable", str(path), f"the user {user} may not write here", hint)


def install_command(*, is_personal: bool) -> list[str] | None:
    """Return a command that installs the wheel that follows it, or None if there is no installer.

    It forces the install, because a `--keep-version` wheel has the version that is installed.
    """
    common = ["install", "--no-deps", "--no-index", "--force-reinstall"]
    for_pip = [*common, "--no-cache-dir", "--user" if is_personal else "--no-user"]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", *for_pip]
    if shutil.which("uv") and not is_personal:
        for_uv = [*common, *UV_WITHOUT_CACHE, "--no-config", "--break-system-packages"]
        return ["uv", "pip", *for_uv, "--python", sys.executable]
    # The pip that Python keeps for new environments runs from its wheel, and installs no pip.
    bundled = sorted(Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"))
    bundled += Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or os.devnull).glob("pip-*.whl")
    if bundled:
        return [sys.executable, str(bundled[-1] / "pip"), *for_pip]
    return None


def user_sites() -> list[Path]:
    """Return the personal site folders that this user may read. A virtual environment has none."""
    if not site.ENABLE_USER_SITE:
        return []
    homes = sorted({user.pw_dir for user in pwd.getpwall()})
    folders = []
    for home in homes:
        folder = sysconfig.get_path("purelib", "posix_user", vars={"userbase": f"{home}/.local"})
        if os.access(folder, os.R_OK):
            folders.append(Path(folder))
    return folders
