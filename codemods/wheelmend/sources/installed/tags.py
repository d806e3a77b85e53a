"""Generates the WHEEL file for an install that has none, or whose tags are wrong."""

import re

from wheelmend.formats import headers
from wheelmend.sources.installed.installation import Installation, WheelEntry

_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_CPYTHON_EXTENSION = re.compile(r"\.cpython-(\d+)([a-z]*)-[^/]*\.so$")
_ELF_MACHINES = {
    3: "i686",
    21: "ppc64le",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}


def ensure_wheel_file(installation: Installation) -> None:
    """Give the installation a WHEEL file whose tags fit its compiled files.

    An existing one is kept, unless an editable install calls itself pure and has compiled files.
    """
    path = f"{installation.dist_info}/WHEEL"
    existing = installation.members.get(path)
    tags = headers.get_all(existing.read(), "Tag") if existing else []
    claims_to_be_pure = all(tag.endswith("-any") for tag in tags)
    if tags and not (installation.checkouts and claims_to_be_pure):
        return
    native_tag = _native_tag(installation)
    if tags and not native_tag:
        return
    text = (
        "Wheel-Version: 1.0\n"
        "Generator: wheelmend\n"
        f"Root-Is-Purelib: {'false' if native_tag else 'true'}\n"
        f"Tag: {native_tag or 'py3-none-any'}\n"
    )
    installation.members[path] = WheelEntry(file=None, content=text.encode())


def _native_tag(installation: Installation) -> str | None:
    """Return the tag that the compiled files need, or None if there are none."""
    libraries = [path for path in installation.members if _LIBRARY.search(path)]
    # Extension modules come first: they must fit the host, while a library may be for a device.
    extensions = [path for path in libraries if _CPYTHON_EXTENSION.search(path)]
    for path in extensions + libraries:
        machine = _machine(installation.members[path])
        if machine:
            return f"{_python_tags(extensions, installation.marker.site)}-linux_{machine}"
    return None


def _python_tags(extensions: list[str], site: str) -> str:
    """Return the Python and ABI tags that these extension modules need, such as `cp311-cp311`."""
    builds = set()
    for path in extensions:
        builds.update(_CPYTHON_EXTENSION.findall(path))
    if not builds:
        return "py3-none"
    # A checkout can hold builds for several interpreters: the site folder says which is meant.
    site = site.replace(".", "")
    for_this_site = {(version, flags) for version, flags in builds if f"/python{version}" in site}
    version, flags = min(for_this_site or builds)
    return f"cp{version}-cp{version}{flags}"


def _machine(member: WheelEntry) -> str | None:
    """Return the architecture in a file's ELF header, or None if it has no known one."""
    header = member.file.head(20) if member.file else b""
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    is_big_endian = header[5] == 2
    number = int.from_bytes(header[18:20], "big" if is_big_endian else "little")
    return _ELF_MACHINES.get(number)
