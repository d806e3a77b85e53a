"""Decides whether the settings tie a package to one index, and refuses what cannot be followed."""

import re

from packaging.markers import Marker, UndefinedEnvironmentName

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import IndexLocation, IndexSettings, PackageSource
from wheelmend.sources.target import Target


def only_index(settings: IndexSettings, package: str, target: Target) -> IndexLocation | None:
    """Return the index that [tool.uv.sources] names for this package and target, if any."""
    sources = [one for one in settings.package_sources.get(package, ()) if _applies(one, target)]
    for source in sources:
        if source.problem:
            raise _cannot_follow(package, source.problem, source.where)
        if source.index != sources[0].index:
            problem = f"{sources[0].where} names another index for it"
            raise _cannot_follow(package, problem, source.where)
    return sources[0].index if sources else None


def require_supported(settings: IndexSettings, package: str) -> None:
    """Raise if a setting that wheelmend cannot follow changes where this package comes from."""
    for setting in settings.unsupported:
        if re.fullmatch(setting.packages, package):
            what = f"wheelmend does not support {setting.name}, which may decide {package}'s index"
            raise InputError(what, where=setting.where, hint=setting.hint)


def _applies(source: PackageSource, target: Target) -> bool:
    """Return whether an entry's marker holds on the target."""
    if not source.marker:
        return True
    hint = "Use sys_platform, platform_machine or python_version, or give the file with --from."
    if target.platform and re.search(r"platform[_.](release|version)", source.marker):
        what = f"--platform does not say whether `{source.marker}` holds"
        raise InputError(what, where=source.where, hint=hint)
    try:
        if re.search(r"\bextra\b", source.marker):
            raise UndefinedEnvironmentName("extra")
        return Marker(source.marker).evaluate(target.marker_variables())
    except (ValueError, KeyError):
        what = f"the marker `{source.marker}` cannot be evaluated"
        raise InputError(what, where=source.where, hint=hint) from None


def _cannot_follow(package: str, problem: str, where: str) -> InputError:
    return InputError(
        f"[tool.uv.sources] gives {package} no single index: {problem}",
        where=where,
        hint=f"Give its source with --from. Or set UV_NO_SOURCES_PACKAGE={package} to search "
        "your other indexes, with UV_INDEX=NAME to put one first.",
    )
