"""Writes WHEEL for an install that has none, or whose own does not know of its compiled files."""

import re

from wheelmend.formats import headers
from wheelmend.sources.installed.installation import Installation, Member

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
    path = f"{installation.dist_info}/WHEEL"
    existing = installation.members.get(path)
    tags = headers.get_all(existing.read(), "Tag") if existing else []
    claims_purity = all(tag.endswith("-any") for tag in tags)
    if tags and not (installation.checkouts and claims_purity):
        return
    native = _native_tag(installation)
    if native or not tags:
        lines = [
            "Wheel-Version: 1.0",
            "Generator: wheelmend",
            f"Root-Is-Purelib: {'false' if native else 'true'}",
            f"Tag: {native or 'py3-none-any'}",
        ]
        installation.members[path] = Member(None, "\n".join([*lines, ""]).encode())


def _native_tag(installation: Installation) -> str | None:
    """The tag that the compiled files call for. Extension modules are asked first."""
    libraries = [path for path in installation.members if _LIBRARY.search(path)]
    extensions = {path: match for path in libraries if (match := _CPYTHON_EXTENSION.search(path))}
    machines = (_machine(installation.members[path]) for path in [*extensions, *libraries])
    machine = next(filter(None, machines), None)
    if machine is None:
        return None
    # A checkout can hold builds for several interpreters: the site folder says which is meant.
    builds = sorted({(match[1], match[2]) for match in extensions.values()})
    site = installation.marker.site.replace(".", "")
    builds = [build for build in builds if f"/python{build[0]}" in site] or builds
    python = "cp{0}-cp{0}{1}".format(*builds[0]) if builds else "py3-none"
    return f"{python}-linux_{machine}"


def _machine(member: Member) -> str | None:
    header = member.file.head(20) if member.file else b""
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    return _ELF_MACHINES.get(int.from_bytes(header[18:], "big" if header[5] == 2 else "little"))
