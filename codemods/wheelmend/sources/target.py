"""The Python and the platform that a wheel is picked for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from packaging import tags

from wheelmend.errors import InputError

_PYTHON_VERSION = re.compile(r"3\.?(?P<minor>\d{1,2})(?P<micro>\.\d+)?(?P<threading>t?)")
_MACHINE = r"(?P<machine>x86_64|aarch64|i686|armv[67]l|ppc64(le)?|s390x|riscv64|loongarch64|sw_64)"
_LINUX = re.compile(rf"linux_{_MACHINE}")
_MANYLINUX = re.compile(rf"(?P<name>manylinux(1|2010|2014|_2_(?P<minor>\d{{1,2}})))_{_MACHINE}")
_MUSLLINUX = re.compile(rf"musllinux_1_(?P<minor>\d)_{_MACHINE}")
_MACOS = re.compile(r"macosx_(?P<major>\d{2})_(?P<minor>\d{1,2})_(?P<machine>\w+)")
_OTHER = re.compile(r"any|win32|win_amd64|win_arm64")

_OLD_MANYLINUX_NAMES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
_GLIBC_OF_OLD_NAME = {name: glibc for glibc, name in _OLD_MANYLINUX_NAMES.items()}
_GLIBC_MINORS = range(5, 100)


@dataclass(frozen=True)
class Target:
    """The Python and the platform on which the wheel will be installed. None means this host's."""

    python_version: str | None = None
    platform: str | None = None

    def __post_init__(self) -> None:
        if self.python_version is not None and not _PYTHON_VERSION.fullmatch(self.python_version):
            raise InputError(
                f"`{self.python_version}` is not a version of Python 3",
                where="--python-version",
                hint="Give the version that the image runs, such as 3.10.",
            )
        if self.platform is not None and not _installable_platforms(self.platform):
            machine = "aarch64" if re.search("arm|aarch", self.platform) else "x86_64"
            raise InputError(
                f"`{self.platform}` is not a wheel platform tag",
                where="--platform",
                hint=f"Give a tag such as manylinux_2_28_{machine}, or linux_{machine} for any "
                "glibc. `pip debug --verbose` in the image lists the tags that it takes.",
            )

    def __str__(self) -> str:
        python = f"Python {self.python_version}" if self.python_version else "this host's Python"
        if self.platform:
            return f"{python} on {self.platform}"
        return f"{python} on this host" if self.python_version else "this host"

    @property
    def python(self) -> tuple[int, int] | None:
        """The major and minor version of Python, if one was named."""
        named = _PYTHON_VERSION.fullmatch(self.python_version or "")
        return (3, int(named["minor"])) if named else None

    def rank(self, wheel_tags: Iterable[tags.Tag]) -> int | None:
        """Return how well a wheel suits this target, where 0 is best. None if it won't install."""
        ranks = [self._ranks[tag] for tag in wheel_tags if tag in self._ranks]
        return min(ranks, default=None)

    def marker_variables(self) -> dict[str, str]:
        """Return the variables of environment markers that this target sets."""
        variables = {}
        if python := _PYTHON_VERSION.fullmatch(self.python_version or ""):
            short = f"3.{python['minor']}"
            full = short + (python["micro"] or ".0")
            variables = {
                "python_version": short,
                "python_full_version": full,
                "implementation_version": full,
            }
        if self.platform and self.platform != "any":
            names = ("os_name", "sys_platform", "platform_system", "platform_machine")
            variables.update(zip(names, _system_of(self.platform), strict=True))
        return variables

    @cached_property
    def _ranks(self) -> dict[tags.Tag, int]:
        return {tag: rank for rank, tag in enumerate(dict.fromkeys(self._supported_tags()))}

    def _supported_tags(self) -> Iterator[tags.Tag]:
        """Yield every wheel tag that this target can install, best first."""
        platforms = _installable_platforms(self.platform) if self.platform else None
        if python := _PYTHON_VERSION.fullmatch(self.python_version or ""):
            minor = int(python["minor"])
            abi_flags = "m" if minor < 8 else python["threading"]
            abi = f"cp3{minor}{abi_flags}"
            yield from tags.cpython_tags((3, minor), [abi], platforms)
            yield from tags.compatible_tags((3, minor), f"cp3{minor}", platforms)
        elif platforms:
            yield from tags.cpython_tags(platforms=platforms)
            yield from tags.compatible_tags(None, f"cp{tags.interpreter_version()}", platforms)
        else:
            yield from tags.sys_tags()


THIS_HOST = Target()


def options_for(wheel_tags: Iterable[tags.Tag]) -> str:
    """Return the command-line options that pick a wheel with these tags."""
    tag = min(wheel_tags, key=str)
    options = [] if tag.platform == "any" else [f"--platform {tag.platform}"]
    if python := re.fullmatch(r"(cp|py)3(\d+)", tag.interpreter):
        free_threaded = "t" if tag.abi.endswith("t") else ""
        options.append(f"--python-version 3.{python[2]}{free_threaded}")
        if python[1] == "py" or tag.abi == "abi3":
            options.append("(or later)")
    return " ".join(options)


def _system_of(platform: str) -> tuple[str, str, str, str]:
    """Return `os.name`, `sys.platform`, the system and the machine for a platform tag."""
    if macos := _MACOS.fullmatch(platform):
        return "posix", "darwin", "Darwin", macos["machine"]
    if machine := re.search(f"{_MACHINE}$", platform):
        return "posix", "linux", "Linux", machine["machine"]
    return (
        "nt",
        "win32",
        "Windows",
        {"win_amd64": "AMD64", "win_arm64": "ARM64"}.get(platform, "x86"),
    )


def _installable_platforms(platform: str) -> list[str]:
    """Return every platform tag that such a system installs, best first. Empty if it is unknown."""
    if found := _LINUX.fullmatch(platform):
        # The image's glibc is unknown, so prefer the wheel that needs the oldest one.
        return [platform, *_manylinux_tags(_GLIBC_MINORS, found["machine"])]
    if found := _MANYLINUX.fullmatch(platform):
        glibc = _GLIBC_OF_OLD_NAME.get(found["name"]) or int(found["minor"])
        older = range(glibc, _GLIBC_MINORS.start - 1, -1)
        return [*_manylinux_tags(older, found["machine"]), f"linux_{found['machine']}"]
    if found := _MUSLLINUX.fullmatch(platform):
        older = range(int(found["minor"]), -1, -1)
        musl = [f"musllinux_1_{minor}_{found['machine']}" for minor in older]
        return [*musl, f"linux_{found['machine']}"]
    if found := _MACOS.fullmatch(platform):
        release = (int(found["major"]), int(found["minor"]))
        return list(tags.mac_platforms(release, found["machine"]))
    return [platform] if _OTHER.fullmatch(platform) else []


def _manylinux_tags(glibc_minors: Iterable[int], machine: str) -> Iterator[str]:
    """Yield the manylinux tags for these versions of glibc 2, with their older aliases."""
    for minor in glibc_minors:
        yield f"manylinux_2_{minor}_{machine}"
        if minor in _OLD_MANYLINUX_NAMES:
            yield f"{_OLD_MANYLINUX_NAMES[minor]}_{machine}"
